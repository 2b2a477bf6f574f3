"""MSP-Podcast (Lotfian and Busso, 2019): turns from podcasts, rated by crowd workers.

`Labels/labels_consensus.csv` gives each file of `Audios/` its class, mean ratings from 1 to 7,
speaker and split. `labels_detailed.csv` beside it has a row per worker, whose `EmoDetail` reads
`WORKER00001; Angry; Angry,Annoyed; A:6.0; V:2.0; D:5.0;`: the primary class, then secondary ones.
Release 2.0 has the columns `WorkerID`, `EmoClass_Major`, `EmoAct`, `EmoVal` and `EmoDom` instead.
`Transcripts/` has a text file for each turn.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from emolab.corpora.annotations.columns import parse_names, select_rated_columns
from emolab.corpora.cells import parse_numbers
from emolab.corpora.classes import COMMON
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location
from emolab.corpora.recipes.common import find_corpus_folder, match_audio_files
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
    root = find_corpus_folder("msp_podcast", path, _SOURCE)
    listing = next(root.rglob(_CONSENSUS), None)
    if listing is None:
        raise UserError(f"Labels/{_CONSENSUS} is not in {root}. {_SOURCE}")
    listed = _read(listing, ["EmoClass", *DIMENSIONS, "SpkrID", "Gender", "Split_Set"])
    folds = _assign_folds(listed["Split_Set"], parse_names(test, "test"))
    labels = pd.DataFrame(
        {
            "name": listed["item"],
            "speaker": listed["SpkrID"],
            "label": listed["EmoClass"].map(CLASSES),
            "fold": folds,
            "sex": listed["Gender"].replace("Unknown", ""),
            "item": listed["item"],
        }
    ).join(select_rated_columns(listed[list(DIMENSIONS)].rename(columns=DIMENSIONS), rated))
    notes = []
    if unused := sorted(listed["Split_Set"][folds.isna()].unique()):
        notes.append(f"Left out {', '.join(unused)}; dataset.test chooses the test set.")
    labels = labels[folds.notna()]
    judgements = _read_judgements(listing.with_name("labels_detailed.csv"), labels["item"])
    if not rated and (classless := labels["label"].isna()).any():
        notes.append(f"Left out {classless.sum():,} turn(s) with another emotion or no agreement.")
        labels = labels[~classless]
    if texts := {file.stem: file for file in root.glob("**/Transcripts/**/*.txt")}:
        labels["transcript"] = [
            " ".join(texts[item].read_text("utf-8-sig", "replace").split()) if item in texts else ""
            for item in labels["item"]
        ]
    found = match_audio_files(
        "msp_podcast", root, labels.reset_index(drop=True), "[^/]+", "MSP-PODCAST_0001_0008.wav"
    )
    scales = dict.fromkeys(DIMENSIONS.values(), (1.0, 7.0))
    return replace(found, scales=scales, judgements=judgements).with_notes(*notes)


def _read(listing: Path, *layouts: list[str]) -> pd.DataFrame:
    """Read a CSV file that has the columns of one of `layouts`, which differ between releases."""
    try:
        listed = pd.read_csv(listing, dtype=str, na_filter=False)
    except ValueError as error:
        raise UserError(f"{listing} is not as MSP-Podcast publishes it: {error}") from error
    if all(lacking := [{"FileName", *layout} - {*listed} for layout in layouts]):
        names = " or ".join(", ".join(sorted(columns)) for columns in lacking)
        raise UserError(f"{listing} is not as MSP-Podcast publishes it: it lacks {names}.")
    return listed.assign(item=listed["FileName"].str.replace(r"\.\w+$", "", regex=True))


def _assign_folds(splits: pd.Series, tested: list[str]) -> pd.Series:
    """Map splits to folds. Test sets that were not chosen get NaN, so nothing trains on them."""
    roles = {"Train": "train", "Development": "dev", "Validation": "dev"}
    testable = {name.casefold(): name for name in splits.unique() if name != "Train"}
    for name in tested or [""]:
        if name.casefold() not in testable:
            raise unknown("dataset.test", name, testable.values())
        roles[testable[name.casefold()]] = "test"
    return splits.map(roles)


def _read_judgements(listing: Path, items: pd.Series) -> pd.DataFrame | None:
    if not listing.is_file():
        return None
    listed = _read(listing, ["EmoDetail"], ["WorkerID", "EmoClass_Major", *DIMENSIONS])
    listed = listed[listed["item"].isin(items)]
    if "EmoDetail" in listed:
        details = listed["EmoDetail"]
        worker = r"\s*(?P<WorkerID>[^;]*?)\s*;(?P<EmoClass_Major>[^;]*)"
        listed = listed[["item"]].join(details.str.extract(worker))
        for column in DIMENSIONS:
            listed[column] = details.str.extract(rf";\s*{column[3]}:\s*(\d+\.?\d*)")[0]
    words = listed["EmoClass_Major"].str.extract("([A-Za-z]+)")[0].fillna("")
    labels = words.replace(CLASSES | {"O": "other"}).str.lower()  # of "Other-Bored", the first word
    ratings = {name: parse_numbers(listed[column])[0] for column, name in DIMENSIONS.items()}
    judgements = listed[["item"]].assign(
        rater=listed["WorkerID"], label=labels.replace(COMMON), **ratings
    )
    return judgements.dropna(subset="rater").drop_duplicates(["item", "rater"], keep="last")
