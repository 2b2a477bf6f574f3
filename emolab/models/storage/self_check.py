"""Made-up input that shows whether a model's features and steps still compute what they did."""

import warnings
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from emolab.dsp.audio import RATE

# Other processors round differently, and that may tip a few features over a threshold.
TOLERANCE = 0.05  # of a feature's standard deviation in training
DIFFERING_SHARE = 0.1
OUTPUT_TOLERANCE = 1e-3  # of the range of the stored outputs
CANDIDATE_ROWS = 200

#: For each target, the names of its steps and the fitted steps.
Pipelines = dict[str, list[tuple[str, Any]]]


def probe_samples() -> np.ndarray:
    """A second and a half of a gliding, swelling vowel in noise."""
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


def agrees(now: np.ndarray, then: np.ndarray, spread: np.ndarray) -> bool:
    tolerance = TOLERANCE * spread + 1e-4 * np.abs(then)
    same = (np.abs(now - then) <= tolerance) | (np.isnan(now) & np.isnan(then))
    return bool(np.mean(~same) <= DIFFERING_SHARE)


def telling_rows(pipelines: Pipelines, spread: np.ndarray) -> np.ndarray:
    """Rows of features that give each output its highest and its most middling value.

    They are drawn at random around the training means, so they tell nothing of any one clip.
    """
    imputer = next(iter(pipelines.values()))[0][1]
    centre = imputer.transform(np.full((1, len(spread)), np.nan))
    rng = np.random.default_rng(0)
    reach = np.geomspace(0.2, 3, CANDIDATE_ROWS)[:, None]
    rows = centre + reach * spread * rng.standard_normal((CANDIDATE_ROWS, len(spread)))
    rows[0, ::3] = np.nan
    try:
        values = np.hstack(list(outputs(pipelines, rows).values()))
    except ValueError:  # a step that takes only some values, such as positive ones
        return centre
    middling = np.abs(values - (values.max(axis=0) + values.min(axis=0)) / 2).argmin(axis=0)
    return rows[np.unique([0, CANDIDATE_ROWS - 1, *values.argmax(axis=0), *middling])]


def outputs(pipelines: Pipelines, rows: np.ndarray) -> dict[str, np.ndarray]:
    """For each target, shape (rows, classes or 1)."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return {target: _output(steps, rows.copy()) for target, steps in pipelines.items()}


def same_outputs(now: np.ndarray, then: np.ndarray) -> bool:
    tolerance = OUTPUT_TOLERANCE * np.ptp(np.nan_to_num(then))
    return now.shape == then.shape and np.allclose(now, then, atol=tolerance, equal_nan=True)


def _output(steps: list[tuple[str, Any]], rows: np.ndarray) -> np.ndarray:
    *transformers, (_, last) = steps
    for _, step in transformers:
        rows = step.transform(rows)
    predicted = np.reshape(last.predict(rows), (len(rows), -1))
    if not hasattr(last, "classes_"):
        return predicted.astype(float)
    if hasattr(last, "predict_proba"):
        return np.asarray(last.predict_proba(rows), dtype=float)
    return (predicted == np.asarray(last.classes_)).astype(float)
