"""A run from start to end: its checks, its actors, its report and its verdict."""
