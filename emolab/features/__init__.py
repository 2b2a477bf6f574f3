"""Contours become named columns, a module per group."""
