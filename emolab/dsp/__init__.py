"""Samples become contours: pure functions of arrays."""
