"""What a model remembers of its training rows, so that a later test can tell an overlap."""

import numpy as np
import pandas as pd

from emolab.api.features import Features
from emolab.api.loading import public_name
from emolab.digest import digest
from emolab.features.inspection import Inspection, copies_of

# Beyond so many, a model knows only exact copies of its other training rows.
MOST_FINGERPRINTS = 20_000
_PRINTS = f"fingerprints_{Inspection.version}"


def remembered(features: Features) -> dict[str, np.ndarray]:
    """Digests of the speakers' names and of the audio; neither can be turned back."""
    prints = features.prints
    return {
        "speakers": np.unique(_speaker_digests(features)),
        "identities": prints[:, 0],
        _PRINTS: prints[:: 1 + len(prints) // MOST_FINGERPRINTS],
    }


def heard_audio(memory: dict[str, np.ndarray], features: Features) -> np.ndarray:
    exact = np.isin(features.prints[:, 0], memory["identities"])
    return exact | copies_of(memory[_PRINTS], features.prints) if _PRINTS in memory else exact


def heard_names(memory: dict[str, np.ndarray], features: Features) -> pd.Series:
    named = features.table["speaker"] != ""
    return named & np.isin(_speaker_digests(features), memory["speakers"])


def _speaker_digests(features: Features) -> np.ndarray:
    """Speaker 03 of EmoDB is no other corpus's 03."""
    recipe = public_name({"name": features.corpus.name})
    numbers, names = pd.factorize((f"{recipe}:" if recipe else "") + features.table["speaker"])
    return np.array([digest(name) for name in names])[numbers]
