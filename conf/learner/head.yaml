# A small network on the frames of a frozen speech encoder, such as features=w2vbert. Needs [neural].
_target_: emolab.learners.neural.HeadLearner
pooling: attentive # the weighted mean and standard deviation over time; or mean
projection: 256 # the width of the frames before pooling
dropout: 0.3
head: null # a torch.nn.Module of your own, in place of the three settings above
frame_stride: 4 # this many 20 ms frames are averaged; 1 keeps all, in a cache four times as large
epochs: 30 # at most
batch_size: 32
learning_rate: 1e-3
weight_decay: 0.01
masking: 0.2 # the share of each training clip that is left out, in random stretches of 0.2 s
max_seconds: 10.0 # of a training clip; a longer one gives a random part. Prediction reads all
validation: 0.2 # the share of training speakers held out for early stopping and calibration; or 0
patience: 5 # epochs without a lower validation loss, after which training stops
refit: true # then train again on all training speakers, for the best number of epochs
class_weights: balanced # or none, or factors such as {anger: 2}
auxiliary: [] # also learn these columns: ratings such as arousal, or label beside dataset.targets
auxiliary_weight: 0.5 # of their loss
processes: 1 # one for each GPU; they share each batch
max_hours: 72 # a run on a CPU whose estimate is longer is refused
