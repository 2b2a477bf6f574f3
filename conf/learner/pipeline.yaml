# One feature vector per utterance, through the steps normalization, discretization, selector,
# balancing and classifier. Each of those is a config group of its own.
