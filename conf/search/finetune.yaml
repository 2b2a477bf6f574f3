# What `tune learner=finetune` searches. default.yaml explains the notation.
learner:
  finetune:
    encoder_learning_rate: {low: 1e-5, high: 5e-4, log: true}
    masking: {low: 0.0, high: 0.5, step: 0.1}
    pooling: [mean, attentive]
