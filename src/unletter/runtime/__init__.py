"""Files, threads, the terminal and Ray."""
