"""Runs in MLflow: what they log, and how they are found again."""
