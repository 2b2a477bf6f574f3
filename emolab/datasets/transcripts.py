"""Adding the transcripts of automatic speech recognition to a dataset's table."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from emolab._runtime.parallel import Workers
from emolab._runtime.progress import show_progress
from emolab.datasets.features import Features
from emolab.features.extraction import workers_for
from emolab.features.group import FeatureGroup
from emolab.features.groups.text import TextEncoder

#: The corpus's own transcripts move to this column.
GIVEN = "given_transcript"


def with_transcripts(
    features: Features, groups: Sequence[FeatureGroup], workers: Workers
) -> Features:
    """If one of the groups transcribes, its transcripts become the column `transcript`."""
    group = next((one for one in groups if isinstance(one, TextEncoder) and one.asr), None)
    if group is None or group.prefers_given or GIVEN in features.table:
        return features
    transcriber, is_plain = group.transcriber, not (features.bandwidth or features.alteration)
    texts = [transcriber.cached(int(key)) if is_plain else None for key in features.prints[:, 0]]
    missing = [row for row, text in enumerate(texts) if text is None]

    def transcribe(row: int) -> str:
        return transcriber(next(features.read("audio", np.array([row]))))

    with show_progress(f"Transcribing {len(missing):,} utterances"):
        # The first loads the model, which the forked workers then share.
        for rows, pool in ((missing[:1], Workers(1)), (missing[1:], workers_for([group], workers))):
            for row, text in zip(rows, pool.map(transcribe, rows), strict=True):
                texts[row] = text
    table = features.table.rename(columns={"transcript": GIVEN}).assign(transcript=texts)
    return dataclasses.replace(features, corpus=dataclasses.replace(features.corpus, table=table))
