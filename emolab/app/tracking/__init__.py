"""Experiment tracking in MLflow: logging runs and finding them again."""
