# What `tune learner=head` searches. default.yaml explains the notation.
learner:
  head:
    pooling: [attentive, mean]
    dropout: {low: 0.0, high: 0.6, step: 0.1}
    learning_rate: {low: 2e-4, high: 5e-3, log: true}
    weight_decay: {low: 1e-3, high: 1.0, log: true}
