# A tree of classifiers, one dimension after another. Each stage fits its own selector.
_target_: emolab.learn.Cascade
estimator: null # each stage's classifier, as {_target_: ...}; null is the Gaussian
dimensions:
  activation:
    high: [anger, emphatic, excitement, fear, frustration, happiness, surprise]
    low: [boredom, calm, disgust, neutral, sadness]
  potency:
    high: [anger, boredom, disgust, emphatic, excitement, frustration, happiness, neutral]
    low: [calm, fear, sadness, surprise]
  valence:
    positive: [calm, excitement, happiness, neutral, surprise]
    negative: [anger, boredom, disgust, emphatic, fear, frustration, sadness]
