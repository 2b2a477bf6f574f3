# A Gaussian mixture model (GMM) per class.
defaults: [gaussian]
_target_: emolab.learn.GMMBayes
max_components: 4
criterion: aic # or bic
