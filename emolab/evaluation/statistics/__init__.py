"""Significance tests, subgroup analysis and calibration, from tables of predictions."""
