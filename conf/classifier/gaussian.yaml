# One full-covariance Gaussian per class.
_target_: emolab.learn.GaussianBayes
pooling: auto # 0 to 1: weight of the pooled covariance; auto chooses on held-out training speakers
shrinkage: auto # 0 to 1: how far the pooled covariance is shrunk toward its diagonal
priors: uniform # or empirical, or {class: weight, ...}
