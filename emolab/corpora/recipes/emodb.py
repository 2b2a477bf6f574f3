"""Berlin EmoDB (Burkhardt et al., Interspeech 2005): ten German actors, seven emotions.

`wav/03a01Fa.wav` names speaker, text, emotion and take. Release 2.0 adds utterances on which
listeners disagreed, and repeats every name in `laryngo/`, which is not speech.
"""

from pathlib import Path

import pandas as pd

from emolab._runtime.files import data_folder
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location
from emolab.corpora.patterns import match_names
from emolab.corpora.recipes.common import (
    check_published_size,
    drop_duplicate_files,
    find_corpus_folder,
)
from emolab.errors import UserError

EMOTIONS = {
    "A": "fear",
    "E": "disgust",
    "F": "happiness",
    "L": "boredom",
    "N": "neutral",
    "T": "sadness",
    "W": "anger",
}
SENTENCES = {
    "a01": "Der Lappen liegt auf dem Eisschrank.",
    "a02": "Das will sie am Mittwoch abgeben.",
    "a04": "Heute Abend könnte ich es ihm sagen.",
    "a05": "Das schwarze Stück Papier befindet sich da oben neben dem Holzstück.",
    "a07": "In sieben Stunden wird es soweit sein.",
    "b01": "Was sind denn das für Tüten, die da unter dem Tisch stehen?",
    "b02": "Sie haben es gerade hochgetragen und jetzt gehen sie wieder runter.",
    "b03": "An den Wochenenden bin ich jetzt immer nach Hause gefahren und habe Agnes besucht.",
    "b09": "Ich will das eben wegbringen und dann mit Karl was trinken gehen.",
    "b10": "Die wird auf dem Platz sein, wo wir sie immer hinlegen.",
}
MALE = ("03", "10", "11", "12", "15")
CLASSIC_SIZE, FULL_SIZE = 535, 816
_NAME = r"(?P<name>(?P<speaker>\d\d)(?P<text>[ab]\d\d)(?P<label>[AEFLNTW])[a-z])"
_AMBIGUOUS = "db.emotion.categories.ambiguous.csv"


def load(
    path: Location | None = None,
    *,
    ambiguous: bool = False,
    url: str | None = None,
    checksum: str = "",
) -> Corpus:
    usual = data_folder() / "emodb"
    if path is None and url and not any(usual.glob("*")):
        from emolab.corpora.recipes.download import download  # pooch is slow to import

        download(url, checksum, usual.resolve())
    root = find_corpus_folder("emodb", path, "EmoDB is at https://zenodo.org/records/7447302.")
    found = match_names("emodb", root, _NAME, "wav/03a01Fa.wav")
    found = found.take(~found.table["file"].str.contains(r"(?i)[/\\]laryngo[/\\][^/\\]*$"))
    if found.table.empty:
        raise UserError(f"{root} holds only laryngograms. EmoDB's speech is in its wav folder.")
    found = drop_duplicate_files(found, ["name"])
    if not ambiguous:
        found = _drop_ambiguous(found)
    table = found.table.assign(
        label=found.table["label"].map(EMOTIONS),
        sex=found.table["speaker"].isin(MALE).map({True: "male", False: "female"}),
        transcript=found.table["text"].map(SENTENCES),
    )
    table = table[["file", "speaker", "label", "sex", "text", "transcript"]]
    return check_published_size(found, table, FULL_SIZE if ambiguous else CLASSIC_SIZE)


def _drop_ambiguous(found: Corpus) -> Corpus:
    """Keep the classic 535 utterances, so that `emodb` is the same task with either release."""
    listing = Path(found.table["file"].iloc[0]).parent.with_name(_AMBIGUOUS)
    if listing.is_file():
        added = found.table["name"].isin([Path(file).stem for file in pd.read_csv(listing)["file"]])
        return found.take(~added).with_notes(
            f"Left out the {added.sum()} ambiguous utterances of EmoDB 2.0; "
            "dataset.ambiguous=true keeps them."
        )
    if len(found.table) > CLASSIC_SIZE:
        raise UserError(
            f"These {len(found.table)} files are EmoDB 2.0, but {listing}, which tells the "
            f"classic {CLASSIC_SIZE} from the rest, is missing. Restore it, or use all the files "
            "with dataset.ambiguous=true."
        )
    return found
