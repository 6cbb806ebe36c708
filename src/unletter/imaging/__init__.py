"""Regions, pixels and patches."""
