# Naive Bayes as in Weka: normal distributions, or smoothed counts after discretization.
_target_: emolab.learn.NaiveBayes
priors: empirical  # the class frequencies in training, as in Weka; or uniform
