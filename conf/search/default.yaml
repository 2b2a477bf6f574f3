# A list is a choice; {low, high} is a range. Only the settings of a chosen option are searched.
starts: # tried first, each with its own default settings; the first is the untuned baseline
  - {features: std+vq+int+mel+rocket, classifier: ridge, discretization: none, selector: none, balancing: none}
  - {features: std+vq+int+mel+rocket, classifier: svm, discretization: none, selector: none, balancing: none}
  - {features: std+vq+int, classifier: gaussian, discretization: none, selector: sffs, balancing: none}
features: [std, std+vq, std+vq+int, std+vq+int+tri, vogt, std+vq+int+mel+rocket]
group:
  # Lists, not ranges: each new value means extracting the group again.
  int:
    dissonance: [geometric_mean, tenney_height, euler_gradus, harmonic_mismatch]
    tolerance: [0.01, 0.02]
    q: [2, 5]
discretization:
  none: {}
  mdl: {}
  quantile:
    bins: {low: 3, high: 12}
selector:
  sffs:
    n_features: {low: 10, high: 80, step: 10}
  cfs: {}
  none: {}
balancing:
  none: {}
  smote: {}
  oversample: {}
classifier:
  gaussian:
    pooling: {low: 0.5, high: 1.0}
    shrinkage: {low: 0.02, high: 0.95}
  gmm:
    max_components: {low: 2, high: 4}
    criterion: [aic, bic]
  naive_bayes:
    priors: [empirical, uniform]
  svm:
    kernel: [linear, rbf]
    alpha: {low: 0.003, high: 100.0, log: true}
  ridge:
    kernel: [linear, rbf]
    alpha: {low: 0.003, high: 100.0, log: true}
  logistic:
    alpha: {low: 0.003, high: 100.0, log: true}
