"""FAU AIBO as in the Interspeech 2009 Emotion Challenge: German children talking to a robot dog.

`wav/Ohm_01_000_00.wav` names school, child, turn and chunk. The lines of
`chunk_labels_5cl_corpus.txt` are `chunk label confidence`. Ohm trains and Mont tests.
"""

import re

import pandas as pd

from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location
from emolab.corpora.recipes.common import (
    check_published_size,
    find_corpus_folder,
    match_audio_files,
)
from emolab.errors import UserError, unknown

CLASSES = {
    "2": {"NEG": "negative", "IDL": "idle"},
    "5": {"A": "anger", "E": "emphatic", "N": "neutral", "P": "positive", "R": "rest"},
}
_CHUNK = r"(?:Ohm|Mont)_\d+_\d+_\d+"
_SOURCE = (
    "FAU AIBO is licensed: ask the Pattern Recognition Lab of the University of "
    "Erlangen-Nuremberg (FAU) for the FAU Aibo Emotion Corpus."
)


def load(path: Location | None = None, *, classes: int = 5) -> Corpus:
    if str(classes) not in CLASSES:
        raise unknown("dataset.classes", classes, CLASSES)
    codes = CLASSES[str(classes)]
    root = find_corpus_folder("aibo", path, _SOURCE)
    name = f"chunk_labels_{classes}cl_corpus.txt"
    listing = next(root.rglob(name), None)
    if listing is None:
        raise UserError(f"{name} is not in {root}. It comes with the challenge's labels. {_SOURCE}")
    line_format = re.compile(rf"\s*({_CHUNK})(?:\.wav)?\s+({'|'.join(codes)})(?:\s.*)?")
    rows = []
    for number, line in enumerate(listing.read_text("utf-8-sig", "replace").splitlines(), 1):
        if match := line_format.fullmatch(line):
            school, child = match[1].split("_")[:2]
            fold = "train" if school == "Ohm" else "test"
            rows.append((match[1], f"{school}_{child}", codes[match[2]], fold))
        elif line.strip():
            raise UserError(f"Line {number} of {listing} is not 'chunk label confidence': {line}")
    labels = pd.DataFrame(rows, columns=["name", "speaker", "label", "fold"])
    found = match_audio_files("aibo", root, labels, _CHUNK, "wav/Ohm_01_000_00.wav")
    return check_published_size(found, found.table, 9959 + 8257)
