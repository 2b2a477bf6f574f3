# Berlin EmoDB: 10 actors, 7 emotions, 535 utterances.
_target_: emolab.corpora.emodb.load
path: null  # null: $EMOLAB_DATA/emodb, downloaded if absent
ambiguous: false  # with release 2.0, also the 281 utterances on which listeners disagreed
url: https://zenodo.org/records/7447302/files/emodb.zip  # null never downloads
checksum: md5:9d21362dbc5676ef3ab4745d83ced0db
labels: null  # classes to keep, such as [anger,sadness]
mapping: null  # then: activation, valence, common, or {old:new}, where null drops a class
