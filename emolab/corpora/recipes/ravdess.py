"""RAVDESS (Livingstone and Russo, PLoS ONE 2018): 24 North American actors, eight emotions.

`Actor_01/03-01-05-02-01-02-01.wav` names modality, speech or song, emotion, intensity, statement,
repetition and actor. The folds are the six test folds of the EmoBox benchmark.
"""

from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location
from emolab.corpora.patterns import match_names
from emolab.corpora.recipes.common import (
    check_published_size,
    drop_duplicate_files,
    find_corpus_folder,
)

EMOTIONS = ("neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise")
FOLDS = ("01 11 20 21", "04 10 12 14", "08 09 19 23", "03 05 07 24", "02 15 16 18", "06 13 17 22")
SENTENCES = {"01": "Kids are talking by the door.", "02": "Dogs are sitting by the door."}
_SPEECH = (
    r"03-01-(?P<label>0[1-8])-(?P<intensity>0[12])-(?P<text>0[12])-(?P<take>0[12])"
    r"-(?P<speaker>0[1-9]|1\d|2[0-4])"
)


def load(path: Location | None = None) -> Corpus:
    root = find_corpus_folder("ravdess", path, "RAVDESS is at https://zenodo.org/records/1188976.")
    found = match_names("ravdess", root, _SPEECH, "03-01-05-02-01-02-01.wav (speech, not song)")
    found = drop_duplicate_files(found, ["speaker", "label", "intensity", "text", "take"])
    folds = {actor: str(n) for n, actors in enumerate(FOLDS, 1) for actor in actors.split()}
    names = found.table
    table = names.assign(
        label=[EMOTIONS[int(code) - 1] for code in names["label"]],
        fold=names["speaker"].map(folds),
        sex=["male" if int(actor) % 2 else "female" for actor in names["speaker"]],
        intensity=names["intensity"].map({"01": "normal", "02": "strong"}),
        transcript=names["text"].map(SENTENCES),
    )
    return check_published_size(found, table.drop(columns="take"), 1440)
