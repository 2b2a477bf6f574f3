"""nEMO (Christop, LREC-COLING 2024): nine Polish actors, 90 sentences, six emotions.

`samples/EB0_anger_1.wav` names speaker, emotion and sentence. `data.tsv` gives each speaker's sex,
and each sentence's text.
"""

import csv

import pandas as pd

from emolab.corpora.classes import COMMON
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location
from emolab.corpora.patterns import match_names
from emolab.corpora.recipes.common import (
    check_published_size,
    drop_duplicate_files,
    find_corpus_folder,
)

_NAME = (
    r"(?P<speaker>[A-Z]{2}\d)_(?P<label>anger|fear|happiness|neutral|sadness|surprised)"
    r"_(?P<text>\d+)"
)


def load(path: Location | None = None) -> Corpus:
    root = find_corpus_folder("nemo", path, "nEMO is at https://github.com/amu-cai/nEMO.")
    found = match_names("nemo", root, _NAME, "samples/EB0_anger_1.wav")
    found = drop_duplicate_files(found, ["speaker", "label", "text"])
    table = found.table.assign(label=found.table["label"].map(COMMON))
    if listing := next(root.rglob("data.tsv"), None) or next(root.parent.glob("data.tsv"), None):
        listed = pd.read_csv(listing, sep="\t", dtype=str, quoting=csv.QUOTE_NONE)
        sexes = listed.groupby(listed["speaker_id"].str.strip())["gender"].first()
        table["sex"] = table["speaker"].map(sexes)
        if {"file_id", "raw_text"} <= set(listed):
            numbers = listed["file_id"].str.extract(_NAME)["text"]
            table["transcript"] = table["text"].map(listed["raw_text"].groupby(numbers).first())
    return check_published_size(found, table, 4481)
