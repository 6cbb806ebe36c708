"""Video files, through PyAV. Only `kinds` may be imported without the `video` extra."""
