"""Cross-validation: datasets, learners, protocols, the fold loop, and scores."""
