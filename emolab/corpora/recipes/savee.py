"""SAVEE (Haq and Jackson, University of Surrey): four British men, seven emotions.

`AudioData/DC/sa01.wav`, or flat `DC_sa01.wav`, names speaker, emotion and sentence.
"""

from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location
from emolab.corpora.patterns import match_names
from emolab.corpora.recipes.common import (
    check_published_size,
    drop_duplicate_files,
    find_corpus_folder,
)

EMOTIONS = {
    "a": "anger",
    "d": "disgust",
    "f": "fear",
    "h": "happiness",
    "n": "neutral",
    "sa": "sadness",
    "su": "surprise",
}
_NAME = rf"(?P<speaker>DC|JE|JK|KL)[/_](?P<label>{'|'.join(EMOTIONS)})(?P<take>\d\d)"


def load(path: Location | None = None) -> Corpus:
    root = find_corpus_folder(
        "savee", path, "Register for SAVEE at http://kahlan.eps.surrey.ac.uk/savee/."
    )
    found = match_names("savee", root, _NAME, "DC/sa01.wav or DC_sa01.wav")
    found = drop_duplicate_files(found, ["speaker", "label", "take"])
    table = found.table.assign(label=found.table["label"].map(EMOTIONS), sex="male")
    return check_published_size(found, table.drop(columns="take"), 480)
