"""Reports that show emolab's results beside those of the two reproduced papers."""
