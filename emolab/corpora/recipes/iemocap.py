"""IEMOCAP (Busso et al., 2008): five sessions of dialogues, each between a woman and a man.

`SessionN/dialog/EmoEvaluation/*.txt` label the files in `SessionN/sentences/wav/DIALOG/`. In
`Ses01F_impro01_M000` the speaker is the M of the last field; the F says who wore the markers.
An utterance's class and mean ratings are followed by its evaluators' lines, as `C-E2: Anger;`
and `A-E3: val 3; act 2; dom 2;`. Those of F1 and M1 are the actors' self-ratings, and are not read.
`dialog/transcriptions/*.txt` have lines such as `Ses01F_impro01_F000 [6.29-8.23]: Excuse me.`
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from emolab.corpora.annotations.columns import select_rated_columns
from emolab.corpora.classes import COMMON
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location
from emolab.corpora.recipes.common import (
    check_published_size,
    find_corpus_folder,
    match_audio_files,
)
from emolab.errors import UserError

FOUR_CLASSES = ("anger", "happiness", "neutral", "sadness")
ALL_CLASSES = COMMON | {"oth": "other", "other": "other"}
# The usual task counts excitement as happiness.
MERGED_CLASSES = {
    code: name.replace("excitement", "happiness") for code, name in ALL_CLASSES.items()
}
DIMENSIONS = {"val": "valence", "act": "arousal", "dom": "dominance"}
_CONSENSUS = re.compile(r"\[[^\]]*\]\s+(Ses0\d[FM]_\w+_[FM]\d+)\s+(\w+)\s*(?:\[(.*)\])?")
_CLASS = re.compile(r"C-(E\d+):\s*(\w+)")
_RATINGS = re.compile(r"A-(E\d+):([^(]*)")
_RATING = re.compile(r"(val|act|dom)\s+(\d+\.?\d*)")
_TRANSCRIPT = re.compile(r"^(Ses\w+) +\[[^\]]*\]: *(.*?)\s*$", re.MULTILINE)
_SOURCE = "IEMOCAP is licensed: request it at https://sail.usc.edu/iemocap/."


def load(
    path: Location | None = None, *, all_classes: bool = False, rated: Sequence[str] = ()
) -> Corpus:
    root = find_corpus_folder("iemocap", path, _SOURCE)
    listings = sorted(root.glob("**/dialog/EmoEvaluation/Ses*.txt"))
    lines = [line for listing in listings for line in listing.read_text("latin-1").splitlines()]
    consensus, judgements = _parse_evaluations(
        lines, ALL_CLASSES if all_classes else MERGED_CLASSES
    )
    if consensus.empty:
        raise UserError(f"{root} has no labels in SessionN/dialog/EmoEvaluation/*.txt. {_SOURCE}")
    if not rated:
        wanted = ALL_CLASSES.values() if all_classes else FOUR_CLASSES
        consensus = consensus[consensus["label"].isin(wanted)].reset_index(drop=True)
    dimensions = list(DIMENSIONS.values())
    ratings = select_rated_columns(consensus.reindex(columns=dimensions), rated)
    labels = consensus.drop(columns=dimensions, errors="ignore").join(ratings)
    dialogues = (file.read_text("latin-1") for file in root.glob("**/transcriptions/Ses*.txt"))
    if transcripts := dict(_TRANSCRIPT.findall("\n".join(dialogues))):
        labels["transcript"] = labels["name"].map(transcripts)
    # The pattern matches whole dialogues too, so that they are not reported as stray files.
    found = match_audio_files("iemocap", root, labels, r"Ses0\d[FM]_\w+", "Ses01F_impro01_F000.wav")
    if rated or not all_classes:
        found = check_published_size(found, found.table, 10_039 if rated else 5531)
    return replace(found, scales=dict.fromkeys(dimensions, (1.0, 5.0)), judgements=judgements)


def _parse_evaluations(
    lines: list[str], classes: dict[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the consensus and the individual judgements. Of several classes, use the first."""
    consensus: dict[str, dict] = {}
    answers: dict[tuple[str, str], dict] = {}
    name = ""
    for line in lines:
        if match := _CONSENSUS.match(line):
            name = match[1]
            means = dict(zip(DIMENSIONS.values(), (match[3] or "").split(","), strict=False))
            consensus[name] = _parse_name(name) | {"label": classes.get(match[2], "")} | means
        elif match := _CLASS.match(line):
            answers.setdefault((name, match[1]), {})["label"] = classes.get(match[2].lower(), "")
        elif match := _RATINGS.match(line):
            ratings = {DIMENSIONS[code]: float(value) for code, value in _RATING.findall(match[2])}
            answers.setdefault((name, match[1]), {}).update(ratings)
    rows = [
        {"item": item, "rater": rater, "label": ""} | answer
        for (item, rater), answer in answers.items()
    ]
    judgements = pd.DataFrame(rows, columns=["item", "rater", "label", *DIMENSIONS.values()])
    return pd.DataFrame(consensus.values()), judgements


def _parse_name(name: str) -> dict[str, str]:
    letter = name.rpartition("_")[2][0]
    return {
        "name": name,
        "speaker": name[:5] + letter,
        "sex": "female" if letter == "F" else "male",
        "session": name[4],
        "style": "improvised" if "_impro" in name else "scripted",
        "item": name,
    }
