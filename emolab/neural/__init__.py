"""Pretrained speech encoders. All use of torch is in this package."""
