"""What a model remembers of its training rows, so that a later test can tell an overlap."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emolab.api.features import Features
from emolab.api.loading import public_name
from emolab.api.model import Model
from emolab.corpora.cells import examples
from emolab.corpora.corpus import Corpus
from emolab.digest import digest
from emolab.features.inspection import Inspection, copies_of
from emolab.speakers import identified

# Beyond so many, a model knows only exact copies of its other training rows.
MOST_FINGERPRINTS = 20_000
_PRINTS = f"fingerprints_{Inspection.version}"
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


@dataclass(frozen=True)
class Overlap:
    """What a corpus shares with a model's training rows."""

    note: str
    utterances: int = 0
    #: Whether some speaker is known to be in both.
    speakers: bool = False


NOT_RECORDED = Overlap(
    "This model does not record its training rows, so an overlap would go unseen."
)


def remembered(features: Features) -> dict[str, np.ndarray]:
    """Digests of the speakers' names and of the audio."""
    prints = features.prints
    return {
        "speakers": np.array(sorted(set(_speaker_digests(features.corpus))), dtype=str),
        "identities": prints[:, 0],
        _PRINTS: prints[:: 1 + len(prints) // MOST_FINGERPRINTS],
    }


def overlap(model: Model, features: Features, *, separate_speakers: bool = False) -> Overlap:
    """With `separate_speakers`, a name that stands in both is not taken for one person."""
    rows = len(features.table)
    if "speakers" in model.memory:
        heard = int(_heard_audio(model.memory, features.prints).sum())
    elif model.provenance.get("data_fingerprint") == features.labelled:
        heard = rows  # format 1 knows its corpus only as a whole
    else:
        return NOT_RECORDED
    if heard:
        return Overlap(f"The model was trained on {heard} of these {rows} utterances.", heard, True)

    unheard = "The model was trained on none of this audio"
    ours, theirs = _speaker_digests(features.corpus), model.memory["speakers"]
    if separate_speakers:
        return Overlap(f"{unheard}, and its speakers are taken as other people.")
    if not (len(ours) and len(theirs)):
        return Overlap(f"{unheard}. Without speakers' names, shared speakers go unseen.")
    if len(shared := features.table["speaker"][ours.index[ours.isin(theirs)]].unique()):
        return Overlap(
            f"{unheard}, but on speakers named {examples(shared)}. If those were other people, "
            "set dataset.separate_speakers=true.",
            speakers=True,
        )
    return Overlap(f"{unheard}, and on no speaker of these names.")


def _heard_audio(memory: dict[str, np.ndarray], prints: np.ndarray) -> np.ndarray:
    exact = np.isin(prints[:, 0], memory["identities"])
    return exact | copies_of(memory[_PRINTS], prints) if _PRINTS in memory else exact


def _speaker_digests(corpus: Corpus) -> pd.Series:
    """For the rows that name their speaker; the same whether or not the corpus was pooled."""
    table = corpus.table
    named = table[(table["speaker"] != "") & identified(table["speaker"])]
    pairs = list(zip(named.get("corpus", [""] * len(named)), named["speaker"], strict=True))
    public = {name: public_name({"name": name}) for name in {corpus.name, *dict(pairs)}}

    def key(part: str, speaker: str) -> str:
        if public[corpus.name]:  # speaker 03 of EmoDB is no other corpus's 03
            speaker = f"{public[corpus.name]}:{speaker}"
        elif not public[part]:
            speaker = speaker.removeprefix(f"{part}:")
        return _LEADING_ZEROS.sub("", speaker.casefold())

    digests = {pair: digest(key(*pair)) for pair in set(pairs)}
    return pd.Series([digests[pair] for pair in pairs], index=named.index, dtype=str)
