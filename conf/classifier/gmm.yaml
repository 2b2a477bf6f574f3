# A Gaussian mixture per class.
_target_: emolab.learn.GMMBayes
max_components: 4
criterion: aic # or bic
pooling: auto # as for gaussian
shrinkage: auto
priors: uniform
