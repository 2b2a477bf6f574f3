"""Checks of a corpus's audio: duplicates, confounds, bandwidth and damage."""
