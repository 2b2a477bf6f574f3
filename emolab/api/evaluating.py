"""Features become an evaluation."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from emolab.api.choices import Choice, default_protocol, make_protocol, make_recipe
from emolab.api.features import Features
from emolab.errors import UserError, unknown
from emolab.evaluation.loop import FoldLoop
from emolab.evaluation.pipeline import Recipe
from emolab.evaluation.protocols import Fold, Splitter
from emolab.evaluation.result import Evaluation
from emolab.evaluation.speaker_normalization import check_speakers
from emolab.parallel import Workers


def evaluate(
    features: Features,
    *,
    protocol: str | Mapping[str, Any] | Splitter | None = None,
    seed: int = 0,
    jobs: int | Workers | None = None,
    **steps: Choice,
) -> Evaluation:
    """Cross-validate one pipeline, with every step fitted inside each training fold.

    `steps` are `normalization`, `discretization`, `selector`, `balancing` and `classifier`: each a
    name, a dict such as {"name": "sffs", "n_features": 20}, or a scikit-learn estimator. The
    protocol defaults to the corpus's own folds if it has any, else to leave-one-speaker-out.
    """
    recipe = make_recipe(seed=seed, **steps)
    check_corpus(features.table, recipe)
    folds = make_protocol(protocol or default_protocol(features.table), seed).split(features.table)
    loop = FoldLoop.over(features.values, features.table, recipe)
    return run_folds(features, loop, folds, Workers.of(jobs))


def run_folds(
    features: Features, loop: FoldLoop, folds: list[Fold], workers: Workers
) -> Evaluation:
    results = list(loop.run(features.kept_apart(folds), workers))
    results.sort(key=lambda result: (len(result.fold.name), result.fold.name))
    return Evaluation(features.table, list(features.values.columns), results)


def check_corpus(table: pd.DataFrame, recipe: Recipe) -> None:
    """Refuse, before any work, what this corpus cannot give a sound result for."""
    classes = sorted(set(table["label"]))
    if len(classes) < 2:
        raise UserError(f"The corpus has only the class {classes[0]}; two or more are needed.")
    if len(classes) > max(20, len(table) / 2):
        raise UserError(
            f"The corpus has {len(classes)} classes for {len(table)} utterances. The labels must "
            "be categories, not ratings or names of files."
        )
    if recipe.per_speaker:
        check_speakers(table)
    for label in getattr(recipe.balancing, "factors", None) or ():
        if str(label) not in classes:
            raise unknown("class in balancing.factors", label, classes)
