# Zero mean and unit variance, by the training rows.
_target_: sklearn.preprocessing.StandardScaler
