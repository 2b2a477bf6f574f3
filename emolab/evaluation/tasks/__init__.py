"""The tasks, classification and regression of ratings, with their metrics."""
