"""The model file: its format, and the checks on its content."""
