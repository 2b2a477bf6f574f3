"""Trained models: inference on audio, testing on other corpora, and the model file."""
