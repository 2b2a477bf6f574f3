"""What each column of someone's table is: a role, a feature, or neither."""
