"""The feature groups that emolab ships."""
