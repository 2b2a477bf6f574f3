"""Tables and figures, for the terminal and for files."""
