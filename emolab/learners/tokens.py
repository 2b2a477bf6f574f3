"""The tokens that a fine-tuned text encoder reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from emolab.datasets.features import Features
from emolab.features.groups.text import TextEncoder
from emolab.learners.architecture import Backbone

NO_TOKENS = np.zeros((1, 0, 1), np.int64)


@dataclass(frozen=True)
class TokenSource:
    dataset: Features
    backbone: Backbone

    def read_or_encode(self, rows: Sequence[int] | np.ndarray) -> Iterator[np.ndarray]:
        """As many of each row's tokens as the encoder can take at once, about 500."""
        encoder = cast(TextEncoder, self.backbone.encoder)
        for utterance in self.dataset.utterances(np.asarray(rows), [encoder]):
            yield next(iter(encoder.windows(encoder.transcript(utterance))), NO_TOKENS)


class TokenInputs:
    """The `Inputs` of a training job. Augmentation changes the text only through ASR."""

    def __init__(self, dataset: Features, rows: np.ndarray, backbone: Backbone) -> None:
        copies = len(dataset.copies) if "audio" in backbone.encoder.reads else 0
        variants = [dataset, *map(dataset.variant, range(copies))]
        placeholder = np.zeros((1, 1, 1), np.int64)  # for a missing text
        self.tokens = [
            [t if t.size else placeholder for t in TokenSource(one, backbone).read_or_encode(rows)]
            for one in variants
        ]

    def load(self, row: int) -> np.ndarray:
        return self.tokens[0][row]

    def draw(self, row: int, random: np.random.Generator) -> np.ndarray:
        return self.tokens[random.integers(len(self.tokens))][row]
