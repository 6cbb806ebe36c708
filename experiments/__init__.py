"""Measurements of what training gives. docs/results.md has their results."""
