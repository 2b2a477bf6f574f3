"""Our figures beside those of the two papers."""
