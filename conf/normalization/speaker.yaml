# Speaker normalization: first z-scores each speaker, test speakers too, on their unlabelled rows.
_target_: sklearn.preprocessing.StandardScaler
per_speaker: true
