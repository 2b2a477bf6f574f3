"""A loader for each public corpus, and for the demo."""
