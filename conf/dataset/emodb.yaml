# Berlin EmoDB: 10 actors, 7 emotions, 535 utterances.
_target_: emolab.corpora.recipes.emodb.load
ambiguous: false  # with release 2.0, also the 281 utterances on which listeners disagreed
url: https://zenodo.org/records/7447302/files/emodb.zip  # null never downloads
checksum: md5:9d21362dbc5676ef3ab4745d83ced0db
