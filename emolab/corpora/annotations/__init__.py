"""Ratings, votes, and the raters who gave them."""
