"""CREMA-D (Cao et al., 2014): 91 actors, twelve sentences, six emotions.

`AudioWAV/1001_DFA_ANG_XX.wav` names actor, sentence, emotion and level.
`VideoDemographics.csv` gives each actor's sex.
"""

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

# One file's level is X, not XX.
_NAME = (
    r"(?P<speaker>\d{4})_(?P<text>[A-Z]{3})_(?P<label>ANG|DIS|FEA|HAP|NEU|SAD)"
    r"_(?P<intensity>LO|MD|HI|X)X?"
)
SENTENCES = {
    "DFA": "Don't forget a jacket.",
    "IEO": "It's eleven o'clock.",
    "IOM": "I'm on my way to the meeting.",
    "ITH": "I think I have a doctor's appointment.",
    "ITS": "I think I've seen this before.",
    "IWL": "I would like a new alarm clock.",
    "IWW": "I wonder what this is about.",
    "MTI": "Maybe tomorrow it will be cold.",
    "TAI": "The airplane is almost full.",
    "TIE": "That is exactly what happened.",
    "TSI": "The surface is slick.",
    "WSI": "We'll stop in a couple of minutes.",
}
_LEVELS = {"LO": "low", "MD": "medium", "HI": "high", "X": "unspecified"}
_BLANK = "1076_MTI_SAD_XX"
_SOURCE = "Clone https://github.com/CheyneyComputerScience/CREMA-D with Git LFS installed."


def load(path: Location | None = None) -> Corpus:
    root = find_corpus_folder("cremad", path, _SOURCE)
    found = match_names("cremad", root, _NAME, "AudioWAV/1001_DFA_ANG_XX.wav")
    found = drop_duplicate_files(found, ["speaker", "text", "label", "intensity"])
    table = found.table.assign(
        label=found.table["label"].str.lower().map(COMMON),
        intensity=found.table["intensity"].map(_LEVELS),
        transcript=found.table["text"].map(SENTENCES),
    )
    for listing in (root / "VideoDemographics.csv", root.parent / "VideoDemographics.csv"):
        if listing.is_file():
            actors = pd.read_csv(listing, dtype=str).set_index("ActorID")
            table["sex"] = table["speaker"].map(actors["Sex"])
            break
    corpus = check_published_size(found, table, 7442)
    if (blank := table["file"].str.contains(_BLANK)).any():
        return corpus.take(~blank).with_notes(
            f"Left out {_BLANK}, which was published without sound."
        )
    return corpus
