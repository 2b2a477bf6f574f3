"""A short recipe per public corpus, and the demo."""
