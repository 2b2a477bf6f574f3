# Combines several experiments, each with its own features, augmentation and learner.
_target_: emolab.learners.ensemble.EnsembleLearner
members: [best, best_classic] # names of experiments, or their YAML files
combination: mean # of the calibrated outputs; stacker learns a weight for each member
folds: 3 # inner speaker folds, whose predictions fit the calibration and the stacker
