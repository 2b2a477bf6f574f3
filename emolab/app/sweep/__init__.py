"""Sweeps: a grid of evaluations under one parent run."""
