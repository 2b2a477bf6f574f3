"""What people read: tables, figures and pages, in the terminal and as files."""
