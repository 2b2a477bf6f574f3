"""A small synthetic corpus, so that emolab runs with no data and no network."""

import itertools
import wave
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from emolab.atomic import replacing
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location
from emolab.corpora.recipes.synthesis import RATE, Manner, Voice, utterance
from emolab.errors import UserError
from emolab.locations import cache_folder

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


def load(path: Location | None = None) -> Corpus:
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
            _record(file, VOICES[speaker], MANNERS[label])
        sex = "female" if speaker.startswith("f") else "male"
        rows.append({"file": str(file), "speaker": speaker, "label": label, "sex": sex})
    return Corpus("demo", pd.DataFrame(rows), synthetic=True)


def _record(file: Path, voice: Voice, manner: Manner) -> None:
    """The name is the seed, so processes that start together write the same bytes."""
    rng = np.random.default_rng(zlib.crc32(file.stem.encode()))
    # No two takes are acted alike, which makes the classes overlap.
    acted = Manner(
        pitch=manner.pitch + rng.normal(0, 1.2),
        movement=manner.movement * rng.uniform(0.8, 1.2),
        syllable=manner.syllable * rng.uniform(0.88, 1.12),
        level=manner.level + rng.normal(0, 1.8),
        open_quotient=min(manner.open_quotient + rng.normal(0, 0.045), 0.95),
    )
    samples = utterance(voice, acted, rng)
    with replacing(file) as stream, wave.open(stream, "wb") as sound:
        sound.setparams((1, 2, RATE, len(samples), "NONE", ""))
        sound.writeframes(np.round(samples * 32767).astype(np.int16).tobytes())
