"""emolab beside its peers, in one run."""
