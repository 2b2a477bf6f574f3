"""Features become a model."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers, on_cores
from emolab._runtime.progress import watched
from emolab._runtime.versions import versions
from emolab.api.evaluating import EvaluationPlan
from emolab.corpora.corpus import Corpus
from emolab.datasets.features import Features
from emolab.errors import UserError
from emolab.evaluation.learner import Predictor
from emolab.models.model import Model
from emolab.models.train_overlap import remembered


@interruptible()
def train(features: Features, *, jobs: int | Workers | None = None, **settings: Any) -> Model:
    """Fit one pipeline on all rows, exactly as a fold of `evaluate` does on its training rows.

    Parameters
    ----------
    features : Features
        From `extract`.
    jobs : int, optional
        Cores; all of them by default.
    **settings
        The steps, `augmentation`, `corpus_weights` and `seed`, as for `evaluate`.

    Returns
    -------
    Model

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> emolab.train(features, classifier="ridge", selector="none", jobs=1).classes
    ['anger', 'happiness', 'neutral', 'sadness']
    """
    if not isinstance(features, Features):
        raise UserError("train takes features, as in train(emolab.extract(corpus)).")
    design = EvaluationPlan.of(features.corpus, **settings)
    check_trainable(features.corpus, design)
    workers = Workers.of(jobs)
    return trained(design.altered(features, workers), design, workers)


def trained(features: Features, design: EvaluationPlan, workers: Workers) -> Model:
    with on_cores(workers.count), watched("Training"):
        fitted = design.recipe.fit(features.subset())
    provenance = {
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "corpus": features.corpus.name,
        "synthetic": features.corpus.synthetic,
        "data_fingerprint": features.fingerprint,
        "utterances": len(features.table),
        "speakers": features.table["speaker"].nunique(),
        "scales": dict(features.corpus.scales),
        "seed": design.recipe.seed,
        "augmentation": [copy.definition() for copy in design.augmentation],
        "steps": {name: repr(step) for name, step in design.recipe.steps()},
        "versions": versions(),
    }
    ratings = features.table[list(features.corpus.targets)]
    ranges = pd.DataFrame([ratings.min(), ratings.max()])
    return Model(
        list(features.groups),
        features.settings,
        Predictor(fitted.task, fitted.pipelines),
        np.sqrt(features.subset().blocks().moments()[1]),
        features.longest_seconds,
        provenance,
        features.bandwidth,
        remembered(features) | {"ranges": ranges.to_numpy(dtype=float)},
    )


def check_trainable(corpus: Corpus, design: EvaluationPlan) -> None:
    if corpus.features is not None:
        raise UserError("A model labels audio, so it cannot be trained on dataset=table.")
    if design.adaptation:
        raise UserError("A model adapts when it is used: give adaptation to test or predict.")
    if design.recipe.per_speaker:
        raise UserError(
            "A model labels each utterance by itself, and normalization=speaker needs many from "
            "each new speaker. Use normalization=global."
        )
