"""TESS (Pichora-Fuller and Dupuis, University of Toronto): two women, 200 words, seven emotions.

`OAF_back_angry.wav` names the older or younger (YAF) actress, the word and the emotion.
"""

from emolab.corpora.classes import COMMON
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location
from emolab.corpora.patterns import match_names
from emolab.corpora.recipes.common import (
    check_published_size,
    drop_duplicate_files,
    find_corpus_folder,
)

EMOTIONS = COMMON | {"ps": "surprise"}
# One file's speaker is OA, not OAF.
_NAME = r"(?P<speaker>[OY]A)F?_(?P<text>[^_/]+)_(?P<label>angry|disgust|fear|happy|neutral|ps|sad)"


def load(path: Location | None = None) -> Corpus:
    root = find_corpus_folder("tess", path, "TESS is at https://doi.org/10.5683/SP2/E8H2MF.")
    found = match_names("tess", root, _NAME, "OAF_back_angry.wav")
    found = drop_duplicate_files(found, ["speaker", "text", "label"])
    table = found.table.assign(
        speaker=found.table["speaker"] + "F",
        label=found.table["label"].map(EMOTIONS),
        sex="female",
        transcript="Say the word " + found.table["text"] + ".",
    )
    return check_published_size(found, table, 2800)
