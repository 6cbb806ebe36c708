"""Erasing many files: where each one goes, what is done already, and the report."""
