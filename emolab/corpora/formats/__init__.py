"""Readers and writers of table and annotation formats."""
