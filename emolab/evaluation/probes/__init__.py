"""Questions to ask of each fitted fold."""
