# One full-covariance Gaussian per class.
_target_: emolab.learn.GaussianBayes
pooling: auto # 0 to 1: toward the pooled covariance; auto chooses on held-out training speakers
shrinkage: auto # 0 to 1: the pooled covariance toward its diagonal
priors: uniform # or empirical, or {class: weight, ...}
