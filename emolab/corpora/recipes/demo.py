"""A small synthetic corpus, so that emolab runs with no data and no network.

Its raters are simulated too: each hears how a clip was acted, through a bias and some noise.
"""

import itertools
import wave
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from emolab._runtime.files import cache_folder, write_output
from emolab.corpora.annotations.columns import claimed
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location
from emolab.corpora.recipes.synthesis import RATE, Manner, Voice, utterance
from emolab.errors import UserError

VERSION = 1  # raise it whenever the sound changes, or users keep their old files
VOICES = {
    "f1": Voice(185, 1.14),
    "f2": Voice(205, 1.18),
    "f3": Voice(170, 1.11),
    "m1": Voice(108, 1.0),
    "m2": Voice(125, 1.03),
    "m3": Voice(116, 0.96),
}
MANNERS = {
    "anger": Manner(pitch=5, movement=2.0, syllable=0.15, level=5, open_quotient=0.42),
    "happiness": Manner(pitch=6, movement=2.8, syllable=0.17, level=2, open_quotient=0.56),
    "neutral": Manner(pitch=0, movement=1.3, syllable=0.19, level=-2, open_quotient=0.64),
    "sadness": Manner(pitch=-1.5, movement=0.7, syllable=0.24, level=-6, open_quotient=0.8),
}
TAKES = 5
SCALES = {"arousal": (1.0, 5.0), "valence": (1.0, 5.0)}
RATER_BIASES = {"r1": 0.0, "r2": 0.25, "r3": -0.2}
RATER_NOISE = 0.55


def load(path: Location | None = None, *, rated: Sequence[str] = ()) -> Corpus:
    if path is not None:
        raise UserError(
            "dataset.path is set, but the dataset is still the built-in demo. Say how to read "
            "it: dataset=manifest, dataset=folder, dataset=table, or the name of a corpus."
        )
    folder = cache_folder().absolute() / f"demo-{VERSION}"
    rows = []
    for speaker, label, take in itertools.product(VOICES, MANNERS, range(1, TAKES + 1)):
        file = folder / f"{speaker}_{label}_{take}.wav"
        if not file.is_file() or not file.stat().st_size:
            _record(file, utterance(VOICES[speaker], *_acted(file.stem, label)))
        sex = "female" if speaker.startswith("f") else "male"
        rows.append({"file": str(file), "speaker": speaker, "label": label, "sex": sex})
    table = pd.DataFrame(rows)
    return _rated(table, rated) if rated else Corpus("demo", table, synthetic=True)


def _acted(name: str, label: str) -> tuple[Manner, np.random.Generator]:
    """The name is the seed, so processes that start together write the same bytes."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    manner = MANNERS[label]
    # No two takes are acted alike, which makes the classes overlap.
    acted = Manner(
        pitch=manner.pitch + rng.normal(0, 1.2),
        movement=manner.movement * rng.uniform(0.8, 1.2),
        syllable=manner.syllable * rng.uniform(0.88, 1.12),
        level=manner.level + rng.normal(0, 1.8),
        open_quotient=min(manner.open_quotient + rng.normal(0, 0.045), 0.95),
    )
    return acted, rng


def _record(file: Path, samples: np.ndarray) -> None:
    with write_output(file) as stream, wave.open(stream, "wb") as sound:
        sound.setparams((1, 2, RATE, len(samples), "NONE", ""))
        sound.writeframes(np.round(samples * 32767).astype(np.int16).tobytes())


def _rated(table: pd.DataFrame, rated: Sequence[str]) -> Corpus:
    """Offers the means `arousal` and `valence`, and for each rater `r1` and `r1_arousal`."""
    table = table.assign(item=[Path(file).stem for file in table["file"]])
    clips = zip(table["item"], table["label"], strict=True)
    judgements = pd.DataFrame([row for name, label in clips for row in _judgements(name, label)])
    wide = judgements.pivot(index="item", columns="rater")
    wide.columns = [f"{rater}_{name}".removesuffix("_label") for name, rater in wide.columns]
    offered = judgements.groupby("item")[list(SCALES)].mean().join(wide)
    return Corpus(
        "demo",
        table.join(claimed(offered, rated), on="item"),
        synthetic=True,
        scales=SCALES,
        judgements=judgements.drop(columns="label"),
    )


def _judgements(name: str, label: str) -> list[dict[str, object]]:
    acted, rng = _acted(name, label)
    rows = []
    for rater, bias in RATER_BIASES.items():
        heard = _impression(acted) + bias + rng.normal(0, RATER_NOISE, 2)
        nearest = min(MANNERS, key=lambda own: np.hypot(*_impression(MANNERS[own]) - heard))
        ratings = dict(zip(SCALES, np.clip(heard.round(), 1, 5), strict=True))
        rows.append({"item": name, "rater": rater, "label": nearest, **ratings})
    return rows


def _impression(manner: Manner) -> np.ndarray:
    """High, loud and fast is aroused. Melodious, and neither pressed nor breathy, is pleasant."""
    arousal = 3.65 + 0.15 * manner.pitch + 0.13 * manner.level - 5 * manner.syllable
    valence = 2.2 + 0.85 * manner.movement - 8 * abs(manner.open_quotient - 0.62)
    return np.array([arousal, valence])
