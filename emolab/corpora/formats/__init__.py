"""Files of rows and columns, read and written."""
