"""The default learner: a pipeline of scikit-learn steps on one feature vector per utterance."""
