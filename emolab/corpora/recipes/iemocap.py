"""IEMOCAP (Busso et al., 2008): five sessions of dialogues, each between a woman and a man.

`SessionN/dialog/EmoEvaluation/*.txt` label the files in `SessionN/sentences/wav/DIALOG/`. In
`Ses01F_impro01_M000` the speaker is the M of the last field; the F says who wore the markers.
"""

import re

import pandas as pd

from emolab.corpora.classes import COMMON
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location, labelled_files, locate, published
from emolab.errors import UserError

# The usual task counts excitement as happiness.
FOUR_CLASSES = {code: COMMON[code] for code in ("ang", "hap", "neu", "sad")} | {"exc": "happiness"}
ALL_CLASSES = COMMON | {"oth": "other"}
_UTTERANCE = r"Ses0\d[FM]_\w+_[FM]\d+"
_VERDICT = re.compile(rf"^\[[^\]]*\]\s+({_UTTERANCE})\s+(\w+)", re.MULTILINE)
_SOURCE = "IEMOCAP is licensed: request it at https://sail.usc.edu/iemocap/."


def load(path: Location | None = None, *, all_classes: bool = False) -> Corpus:
    root = locate("iemocap", path, _SOURCE)
    verdicts: dict[str, str] = {}
    for listing in sorted(root.glob("**/dialog/EmoEvaluation/Ses*.txt")):
        verdicts.update(_VERDICT.findall(listing.read_text("latin-1")))
    if not verdicts:
        raise UserError(f"{root} has no labels in SessionN/dialog/EmoEvaluation/*.txt. {_SOURCE}")
    classes = ALL_CLASSES if all_classes else FOUR_CLASSES
    rows = [_row(name, classes[code]) for name, code in verdicts.items() if code in classes]
    labels = pd.DataFrame(rows, columns=["name", "label", "speaker", "sex", "session", "style"])
    # Whole dialogues lie beside the utterances, and need no remark.
    found = labelled_files("iemocap", root, labels, r"Ses0\d[FM]_\w+", "Ses01F_impro01_F000.wav")
    return found if all_classes else published(found, found.table, 5531)


def _row(name: str, label: str) -> tuple[str, ...]:
    letter = name.rpartition("_")[2][0]
    sex = "female" if letter == "F" else "male"
    style = "improvised" if "_impro" in name else "scripted"
    return name, label, name[:5] + letter, sex, name[4], style
