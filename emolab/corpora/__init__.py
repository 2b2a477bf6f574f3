"""A corpus on disk becomes one table: file, start, end, speaker, label, fold."""
