"""The estimators' arithmetic. Nothing outside `emolab.learn` names these modules."""
