"""Hyperparameter search with Optuna, as a learner that the usual fold loop can evaluate."""
