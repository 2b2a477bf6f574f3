"""The numerical algorithms of the estimators. They are internal to `emolab.learn`."""
