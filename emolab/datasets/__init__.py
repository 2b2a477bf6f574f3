"""A corpus with its features: what learners are given."""
