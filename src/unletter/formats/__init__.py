"""Giving a file back as it came, less its text: same format, depth, colours and metadata."""
