# The training rows stay as they are.
