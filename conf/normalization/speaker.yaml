# First standardises each speaker by their own rows, the test speaker's unlabelled ones included.
_target_: sklearn.preprocessing.StandardScaler
per_speaker: true
