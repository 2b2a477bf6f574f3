"""Trained models: labelling audio, and the model file."""
