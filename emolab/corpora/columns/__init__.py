"""Deciding what each column of a user's table is: a role, a feature, or neither."""
