"""Giving a file back as it came, less its text: same format, depth, colours and metadata.

`registry.open_document` gives a `Document`, which yields each `Frame` and takes them back.
"""
