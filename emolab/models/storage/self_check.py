"""Check with synthetic input that a loaded model still computes what it did when it was saved."""

import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from emolab._runtime.progress import untracked
from emolab.datasets.features import unlabelled_features
from emolab.dsp.audio import RATE
from emolab.errors import UserError
from emolab.evaluation.learner import Predictor, checked_outputs
from emolab.features.extraction import measure_all
from emolab.features.group import (
    FeatureGroup,
    Utterance,
    column_names,
    for_prediction,
    split_by_group,
)

# Other processors round differently, which may push a few features over a threshold.
TOLERANCE = 0.05  # of a feature's standard deviation in training
MAX_DIFFERING_FRACTION = 0.1
#: Fractions of the range of the stored outputs. Rounding errors are larger for audio input.
OUTPUT_TOLERANCE, AUDIO_OUTPUT_TOLERANCE = 1e-3, 0.02
CANDIDATE_ROWS = 200
PROBE_TEXTS = ("What a wonderful day!", "Leave me alone.", "The train goes at nine.")


def probe_samples() -> np.ndarray:
    """1.5 seconds of a noisy vowel whose pitch and level vary."""
    time = np.arange(RATE * 3 // 2) / RATE
    pitch = 150 + 40 * np.sin(2 * np.pi * 1.3 * time)
    harmonics = np.arange(1, 30)[:, None]
    gains = sum(1 / (1 + ((harmonics * pitch - f) / 120) ** 2) for f in (600, 1400, 2500, 3500))
    vowel = (gains / harmonics * np.sin(2 * np.pi * harmonics * np.cumsum(pitch) / RATE)).sum(
        axis=0
    )
    envelope = np.clip(np.sin(2 * np.pi * 2 * time) + 0.5, 0, None)
    noise = np.random.default_rng(0).normal(0, 0.002, len(time))
    return (0.3 * envelope * vowel + noise).astype(np.float32)


def probe_values(
    groups: Sequence[FeatureGroup], samples: np.ndarray, text: str = PROBE_TEXTS[0]
) -> np.ndarray:
    return measure_all(for_prediction(groups), Utterance(samples, transcript=text))


def _agrees(current: np.ndarray, stored: np.ndarray, spread: np.ndarray) -> bool:
    tolerance = TOLERANCE * spread + 1e-4 * np.abs(stored)
    same = (np.abs(current - stored) <= tolerance) | (np.isnan(current) & np.isnan(stored))
    return bool(np.sum(~same) <= MAX_DIFFERING_FRACTION * len(same))


def _probe_clips() -> list[np.ndarray]:
    samples = probe_samples()
    return [samples, samples[RATE::-1].copy(), samples[::2].copy()]


def changed_groups(
    groups: Sequence[FeatureGroup], description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> list[str]:
    """The names of the feature groups whose definition or values have changed."""
    stored = zip(groups, description["groups"], description["columns"], strict=True)
    if redefined := [
        group.name
        for group, definition, columns in stored
        if json.loads(json.dumps(group.definition())) != definition
        or group.column_names() != columns
    ]:
        return redefined
    if not groups:
        return []
    current = probe_values(groups, arrays["probe"])
    blocks = split_by_group(np.array([current, arrays["probe_values"], arrays["spread"]]), groups)
    return [group.name for group, block in zip(groups, blocks, strict=True) if not _agrees(*block)]


def probe_rows(
    predictor: Predictor,
    reads: Sequence[str],
    groups: Sequence[FeatureGroup],
    mean: np.ndarray,
    spread: np.ndarray,
) -> np.ndarray:
    """Choose feature rows for which each output is highest, and closest to its mid-range.

    The rows are drawn at random around the training means, so they reveal no training clip. A
    predictor that reads more than features gets the features of a few synthetic clips instead.
    """
    if list(reads) != ["features"]:
        return np.array(
            [probe_values(groups, *one) for one in zip(_probe_clips(), PROBE_TEXTS, strict=True)]
        )
    rng = np.random.default_rng(0)
    distances = np.geomspace(0.2, 3, CANDIDATE_ROWS)[:, None]
    rows = mean + distances * spread * rng.standard_normal((CANDIDATE_ROWS, len(spread)))
    rows[0, ::3] = np.nan
    try:
        values = outputs(predictor, reads, groups, rows)
    except ValueError, UserError:  # a step accepts only, say, positive or defined values
        return mean[None]
    mid_range = np.abs(values - (values.max(axis=0) + values.min(axis=0)) / 2).argmin(axis=0)
    return rows[np.unique([0, CANDIDATE_ROWS - 1, *values.argmax(axis=0), *mid_range])]


def outputs(
    predictor: Predictor, reads: Sequence[str], groups: Sequence[FeatureGroup], rows: np.ndarray
) -> np.ndarray:
    """The probabilities or ratings for the result of `probe_rows`."""
    table, clips = pd.DataFrame(index=range(len(rows))), None
    if list(reads) != ["features"]:
        table, clips = table.assign(transcript=PROBE_TEXTS), _probe_clips()
    values = pd.DataFrame(rows, columns=column_names(groups) or None)
    subset = unlabelled_features(table, values, for_prediction(groups), samples=clips).subset()
    with threadpool_limits(1), untracked(), warnings.catch_warnings(action="ignore"):
        return checked_outputs(predictor, subset).select_dtypes("number").to_numpy()


def same_outputs(current: np.ndarray, stored: np.ndarray, reads: Sequence[str]) -> bool:
    defined = np.nan_to_num(stored)
    tolerance = OUTPUT_TOLERANCE * np.ptp(defined)
    if list(reads) != ["features"]:
        tolerance = AUDIO_OUTPUT_TOLERANCE * max(np.ptp(defined), np.abs(defined).max())
    return current.shape == stored.shape and np.allclose(
        current, stored, atol=tolerance, equal_nan=True
    )
