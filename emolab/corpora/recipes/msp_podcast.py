"""MSP-Podcast (Lotfian and Busso, 2019): turns from podcasts, rated by crowd workers.

`Labels/labels_consensus.csv` gives each file of `Audios/` its class, mean ratings from 1 to 7,
speaker and split. `labels_detailed.csv` beside it has a row per worker, whose `EmoDetail` reads
`WORKER00001; Angry; Angry,Annoyed; A:6.0; V:2.0; D:5.0;`: the primary class, then secondary ones.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from emolab.corpora.classes import COMMON
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location, labelled_files, locate
from emolab.corpora.judgements.claims import claimed, names_in
from emolab.errors import UserError, unknown

# O is another emotion, and X no agreement.
CLASSES = {
    "A": "anger",
    "C": "contempt",
    "D": "disgust",
    "F": "fear",
    "H": "happiness",
    "N": "neutral",
    "S": "sadness",
    "U": "surprise",
}
DIMENSIONS = {"EmoAct": "arousal", "EmoVal": "valence", "EmoDom": "dominance"}
_CONSENSUS = "labels_consensus.csv"
_SOURCE = "MSP-Podcast is licensed: request it from the Multimodal Signal Processing laboratory."


def load(
    path: Location | None = None, *, test: str | Sequence[str] = "Test1", rated: Sequence[str] = ()
) -> Corpus:
    root = locate("msp_podcast", path, _SOURCE)
    listing = next(root.rglob(_CONSENSUS), None)
    if listing is None:
        raise UserError(f"Labels/{_CONSENSUS} is not in {root}. {_SOURCE}")
    listed = _read(listing, ["EmoClass", *DIMENSIONS, "SpkrID", "Gender", "Split_Set"])
    folds = _folds(listed["Split_Set"], names_in(test, "test"))
    labels = pd.DataFrame(
        {
            "name": listed["item"],
            "speaker": listed["SpkrID"],
            "label": listed["EmoClass"].map(CLASSES),
            "fold": folds,
            "sex": listed["Gender"].replace("Unknown", ""),
            "item": listed["item"],
        }
    ).join(claimed(listed[list(DIMENSIONS)].rename(columns=DIMENSIONS), rated))
    notes = []
    if unused := sorted(listed["Split_Set"][folds.isna()].unique()):
        notes.append(f"Left out {', '.join(unused)}; dataset.test chooses the test set.")
    labels = labels[folds.notna()]
    judgements = _judgements(listing.with_name("labels_detailed.csv"), labels["item"])
    if not rated and (classless := labels["label"].isna()).any():
        notes.append(f"Left out {classless.sum():,} turn(s) with another emotion or no agreement.")
        labels = labels[~classless]
    found = labelled_files(
        "msp_podcast", root, labels.reset_index(drop=True), "[^/]+", "MSP-PODCAST_0001_0008.wav"
    )
    scales = dict.fromkeys(DIMENSIONS.values(), (1.0, 7.0))
    return replace(found, scales=scales, judgements=judgements).noting(*notes)


def _read(listing: Path, columns: list[str]) -> pd.DataFrame:
    try:
        listed = pd.read_csv(listing, usecols=["FileName", *columns], dtype=str, na_filter=False)
    except ValueError as error:
        raise UserError(f"{listing} is not as MSP-Podcast publishes it: {error}") from error
    return listed.assign(item=listed["FileName"].str.replace(r"\.\w+$", "", regex=True))


def _folds(splits: pd.Series, tested: list[str]) -> pd.Series:
    """NaN for the test sets that were not chosen, so that nothing trains on them."""
    roles = {"Train": "train", "Development": "dev", "Validation": "dev"}
    testable = {name.casefold(): name for name in splits.unique() if name != "Train"}
    for name in tested or [""]:
        if name.casefold() not in testable:
            raise unknown("dataset.test", name, testable.values())
        roles[testable[name.casefold()]] = "test"
    return splits.map(roles)


def _judgements(listing: Path, items: pd.Series) -> pd.DataFrame | None:
    if not listing.is_file():
        return None
    listed = _read(listing, ["EmoDetail"])
    listed = listed[listed["item"].isin(items)]
    details = listed["EmoDetail"]
    fields = details.str.extract(r"\s*(?P<rater>[^;]*?)\s*;\s*(?P<label>[A-Za-z]*)")
    labels = fields["label"].str.lower()  # of "Other-Bored", the first word
    ratings = {
        name: details.str.extract(rf";\s*{name[0].upper()}:\s*(\d+\.?\d*)")[0].astype(float)
        for name in DIMENSIONS.values()
    }
    judgements = listed[["item"]].assign(
        rater=fields["rater"], label=labels.map(COMMON).fillna(labels), **ratings
    )
    return judgements.dropna(subset="rater").drop_duplicates(["item", "rater"], keep="last")
