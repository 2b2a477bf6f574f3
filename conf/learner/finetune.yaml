# Fine-tunes the top layers of the encoder with a head. head.yaml explains the settings they share.
_target_: emolab.learners.neural.FineTuningLearner
layers: 6 # trained, from the encoder group's last layer down; or all. The front end stays frozen
lora_rank: null # such as 8: train low-rank adapters (LoRA) in place of the layers' weights
encoder_learning_rate: 1e-4
pooling: mean
projection: 256
dropout: 0.1
head: null
epochs: 15
batch_size: 16
learning_rate: 1e-3
weight_decay: 0.01
masking: 0.2
max_seconds: 10.0
validation: 0.2
patience: 4
refit: true
class_weights: balanced
auxiliary: []
auxiliary_weight: 0.5
processes: 1
max_hours: 72
