"""Pretrained models and their training. All use of torch is in this package."""
