"""Probes: further measurements that are made on each fitted fold, and pooled into tables."""
