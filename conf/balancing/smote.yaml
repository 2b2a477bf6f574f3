# Synthetic training rows for the smaller classes; by a vote of neighbours after discretization.
_target_: emolab.learn.SMOTE
factors: null  # null makes the classes equal; {A: 2, P: 2, R: 2} doubles these three
k_neighbors: 5  # a smaller class uses all its rows
