"""Corpora of text alone, and a feature group that reads them."""

import dataclasses
import zlib

import numpy as np
import pandas as pd

from emolab import Column, FeatureGroup

CUES = {"anger": "furious", "happiness": "delighted", "sadness": "gloomy"}


@dataclasses.dataclass(frozen=True)
class Words(FeatureGroup):
    """A hashed bag of words."""

    name = "words"
    reads = ("transcript",)
    size: int = 64

    def columns(self):
        return [Column(f"bin{n}", "1", "a count of words") for n in range(self.size)]

    def __call__(self, utterance):
        bins = [zlib.crc32(word.encode()) % self.size for word in utterance.transcript.split()]
        return np.bincount(bins, minlength=self.size) if bins else np.full(self.size, np.nan)


def babble(rng, words=6):
    return " ".join("".join(rng.choice(list("abcdeghiklmnoprstu"), 6)) for _ in range(words))


def conversation(speakers=4, takes=6):
    """No sentence repeats, and one word of each gives its class."""
    rng = np.random.default_rng(0)
    rows = [
        (f"{babble(rng, 3)} {cue} {cue}", label, f"s{speaker}")
        for speaker in range(speakers)
        for label, cue in CUES.items()
        for _ in range(takes)
    ]
    return pd.DataFrame(rows, columns=["text", "label", "speaker"])
