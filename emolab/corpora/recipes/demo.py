"""A small synthetic corpus, so that emolab runs with no data and no network.

Its raters are simulated too: each rates the synthesis parameters, with a bias and some noise.
"""

import itertools
import wave
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from emolab._runtime.files import cache_folder, write_output
from emolab.corpora.annotations.columns import select_rated_columns
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location
from emolab.corpora.recipes.synthesis import RATE, Manner, Voice, utterance
from emolab.errors import UserError

VERSION = 1  # increase it when the audio changes, to invalidate the cached files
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
            _write_wav(file, utterance(VOICES[speaker], *_draw_manner(file.stem, label)))
        sex = "female" if speaker.startswith("f") else "male"
        rows.append({"file": str(file), "speaker": speaker, "label": label, "sex": sex})
    table = pd.DataFrame(rows)
    return _add_ratings(table, rated) if rated else Corpus("demo", table, synthetic=True)


def _draw_manner(name: str, label: str) -> tuple[Manner, np.random.Generator]:
    """Draw a clip's parameters. Its name is the seed, so all processes write the same bytes."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    manner = MANNERS[label]
    # Random variation between takes makes the classes overlap.
    acted = Manner(
        pitch=manner.pitch + rng.normal(0, 1.2),
        movement=manner.movement * rng.uniform(0.8, 1.2),
        syllable=manner.syllable * rng.uniform(0.88, 1.12),
        level=manner.level + rng.normal(0, 1.8),
        open_quotient=min(manner.open_quotient + rng.normal(0, 0.045), 0.95),
    )
    return acted, rng


def _write_wav(file: Path, samples: np.ndarray) -> None:
    with write_output(file) as stream, wave.open(stream, "wb") as sound:
        sound.setparams((1, 2, RATE, len(samples), "NONE", ""))
        sound.writeframes(np.round(samples * 32767).astype(np.int16).tobytes())


def _add_ratings(table: pd.DataFrame, rated: Sequence[str]) -> Corpus:
    """Add the requested ones of `arousal`, `valence` and per-rater columns like `r1_arousal`."""
    table = table.assign(item=[Path(file).stem for file in table["file"]])
    clips = zip(table["item"], table["label"], strict=True)
    judgements = pd.DataFrame(
        [row for name, label in clips for row in _simulate_judgements(name, label)]
    )
    wide = judgements.pivot(index="item", columns="rater")
    wide.columns = [f"{rater}_{name}".removesuffix("_label") for name, rater in wide.columns]
    available = judgements.groupby("item")[list(SCALES)].mean().join(wide)
    return Corpus(
        "demo",
        table.join(select_rated_columns(available, rated), on="item"),
        synthetic=True,
        scales=SCALES,
        judgements=judgements.drop(columns="label"),
    )


def _simulate_judgements(name: str, label: str) -> list[dict[str, object]]:
    acted, rng = _draw_manner(name, label)
    rows = []
    for rater, bias in RATER_BIASES.items():
        perceived = _perceived_ratings(acted) + bias + rng.normal(0, RATER_NOISE, 2)
        nearest = min(
            MANNERS, key=lambda emotion: np.hypot(*_perceived_ratings(MANNERS[emotion]) - perceived)
        )
        ratings = dict(zip(SCALES, np.clip(perceived.round(), 1, 5), strict=True))
        rows.append({"item": name, "rater": rater, "label": nearest, **ratings})
    return rows


def _perceived_ratings(manner: Manner) -> np.ndarray:
    """Arousal rises with pitch, level and tempo; valence with pitch movement and modal voice."""
    arousal = 3.65 + 0.15 * manner.pitch + 0.13 * manner.level - 5 * manner.syllable
    valence = 2.2 + 0.85 * manner.movement - 8 * abs(manner.open_quotient - 0.62)
    return np.array([arousal, valence])
