# What `tune learner=ensemble` searches. default.yaml explains the notation.
learner:
  ensemble:
    combination: [mean, stacker]
