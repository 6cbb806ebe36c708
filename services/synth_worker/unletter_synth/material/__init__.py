"""The images that a run learns from, and what is studied in them."""
