# The training rows alone.
