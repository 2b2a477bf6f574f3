"""A grid of evaluations under one parent run."""
