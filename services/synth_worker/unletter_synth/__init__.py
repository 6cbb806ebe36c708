"""Synthesis: study images, then put new text on them to make training samples."""
