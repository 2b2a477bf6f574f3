# Zero mean and unit variance, estimated on the training rows.
_target_: sklearn.preprocessing.StandardScaler
