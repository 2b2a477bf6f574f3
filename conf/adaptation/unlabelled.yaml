# Unsupervised domain adaptation. It uses the test audio and the stated class proportions, no labels.
_target_: emolab.evaluation.adaptation.Unlabelled
shares: null # class proportions: even, or as in {neutral: 0.7}; null adapts nothing
rounds: 2 # of self-training
rows_per_class: 12 # with fewer utterances per class, nothing is adapted
