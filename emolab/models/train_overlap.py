"""What a model remembers of its training rows, so that a later test can tell an overlap."""

import re
from dataclasses import dataclass

import numpy as np

from emolab import catalog
from emolab._runtime.digests import digest
from emolab.corpora.cells import examples
from emolab.corpora.corpus import Corpus
from emolab.corpora.loading import public_name
from emolab.datasets.features import Features
from emolab.diagnostics.duplicates import duplicates_of
from emolab.diagnostics.inspection import Inspection
from emolab.models.model import Model
from emolab.speakers import identified

# Beyond so many, a model knows only exact copies of its other training rows.
MOST_FINGERPRINTS = 20_000
_PRINTS = f"fingerprints_{Inspection.version}"
#: Spreadsheets turn the speaker 03 into 3 or 3.0.
_IDLE_ZEROS = re.compile(r"(?<!\d)0+(?=\d)|(?<=\d)[.,]0+$")


@dataclass(frozen=True)
class Overlap:
    """What a corpus shares with a model's training rows."""

    note: str
    utterances: int = 0
    #: Whether some speaker is in both; None where that is unknown.
    speakers: bool | None = None


NOT_RECORDED = Overlap(
    "This model does not record its training rows, so an overlap would go unseen."
)


def remembered(features: Features) -> dict[str, np.ndarray]:
    """Digests of the speakers' names and of the audio."""
    prints = features.prints
    return {
        "speakers": np.array(
            sorted({_digest(*key) for key in _speaker_keys(features.corpus).values()}), dtype=str
        ),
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
    keys, trained = _speaker_keys(features.corpus), set(model.memory["speakers"])
    if separate_speakers:
        return Overlap(f"{unheard}, and its speakers are taken as other people.", speakers=False)
    public = {public_name({"name": name}) for name in catalog.choices("dataset")}
    shared = [
        speaker
        for speaker, (corpus, name) in keys.items()
        # A manifest may list a public corpus's files, but 03 of EmoDB is not 03 of RAVDESS.
        if any(_digest(own, name) in trained for own in ({corpus, None} if corpus else public))
    ]
    if shared:
        return Overlap(
            f"{unheard}, but on speakers named {examples(shared)}. If those were other people, "
            "set dataset.separate_speakers=true.",
            speakers=True,
        )
    if not trained or not features.table["speaker"].isin(keys).all():
        return Overlap(f"{unheard}. Some speakers have no name, so it may have heard their voices.")
    return Overlap(f"{unheard}, and on no speaker of these names.", speakers=False)


def _heard_audio(memory: dict[str, np.ndarray], prints: np.ndarray) -> np.ndarray:
    exact = np.isin(prints[:, 0], memory["identities"])
    return exact | duplicates_of(memory[_PRINTS], prints) if _PRINTS in memory else exact


def _speaker_keys(corpus: Corpus) -> dict[str, tuple[str | None, str]]:
    """Each named speaker's public corpus, if any, and their name within their corpus."""
    table = corpus.table
    named = table[(table["speaker"] != "") & identified(table["speaker"])]
    parts = dict(zip(named["speaker"], named.get("corpus", [""] * len(named)), strict=True))
    public = {name: public_name({"name": name}) for name in {corpus.name, *parts.values()}}
    return {
        speaker: (public[corpus.name] or public[part], speaker.removeprefix(f"{part}:"))
        for speaker, part in parts.items()
    }


def _digest(public_corpus: str | None, speaker: str) -> str:
    key = f"{public_corpus}:{speaker}" if public_corpus else speaker
    return digest(_IDLE_ZEROS.sub("", key.casefold()))
