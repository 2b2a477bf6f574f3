"""The model file: its format, and the checks on what it may hold."""
