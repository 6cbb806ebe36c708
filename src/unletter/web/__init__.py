"""`unletter serve`: one page, and the HTTP endpoints behind it."""
