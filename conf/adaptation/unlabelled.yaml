# Adapts the predictions to the test corpus by its audio, and never by its labels.
_target_: emolab.evaluation.adaptation.Unlabelled
rounds: 4  # of self-training
rows_per_class: 12  # with fewer utterances than this for each class, nothing is done
