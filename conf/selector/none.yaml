# All features are kept.
