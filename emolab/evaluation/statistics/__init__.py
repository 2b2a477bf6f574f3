"""Confidence intervals, significance tests and calibration, from tables of predictions."""
