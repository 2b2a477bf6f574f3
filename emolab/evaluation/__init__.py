"""Folds become one predictions table, and that becomes every score."""
