# Adapts the predictions to the test corpus by its audio and its classes' shares, never by its labels.
_target_: emolab.evaluation.adaptation.Unlabelled
shares: null  # even, or fractions such as {neutral: 0.7}; without them, nothing is done
rounds: 2  # of self-training
rows_per_class: 12  # with fewer utterances than this for each class, nothing is done
