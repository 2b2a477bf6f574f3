"""Searching the choices with Optuna, as a learner that the one fold loop can test."""
