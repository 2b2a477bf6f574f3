# The model's outputs stay as they are.
