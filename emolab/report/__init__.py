"""Tables, figures and HTML pages of results, for the terminal and as files."""
