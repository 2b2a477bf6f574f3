"""`train`: fit a learner on all rows, and return a model."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers, on_cores
from emolab._runtime.progress import show_progress
from emolab._runtime.versions import versions
from emolab.api.evaluating import EvaluationPlan
from emolab.corpora.corpus import Corpus
from emolab.datasets.features import Features
from emolab.errors import UserError
from emolab.models.model import Model
from emolab.models.storage import self_check
from emolab.models.train_overlap import hash_training_data


@interruptible()
def train(features: Features, *, jobs: int | Workers | None = None, **settings: Any) -> Model:
    """Fit a learner on all rows, exactly as a fold of `evaluate` does on its training rows.

    Parameters
    ----------
    features : Features
        From `extract`.
    jobs : int, optional
        Cores; all of them by default.
    **settings
        `learner` or the steps, `augmentation`, `corpus_weights` and `seed`, as for `evaluate`.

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
    plan = EvaluationPlan.of(features.corpus, **settings)
    check_trainable(features.corpus, plan)
    return fit_model(features, plan, Workers.of(jobs))


def fit_model(features: Features, plan: EvaluationPlan, workers: Workers) -> Model:
    features, _ = plan.prepare(features, workers)
    rows = features.subset()
    with (
        plan.learner.running(features, workers, [rows.rows]) as (learner, _),
        on_cores(workers.count),
        show_progress("Training"),
    ):
        fitted = learner.fit(rows)
    # Rebuild it as loading would, which drops the training data that it kept for probes.
    predictor = fitted.from_state(fitted.task, fitted.state())
    provenance = {
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "corpus": features.corpus.name,
        "synthetic": features.corpus.synthetic,
        "data_fingerprint": features.fingerprint,
        "utterances": len(features.table),
        "speakers": features.table["speaker"].nunique(),
        "scales": dict(features.corpus.scales),
        "seed": plan.seed,
        "augmentation": [copy.definition() for copy in plan.augmentation],
        "steps": plan.learner.describe(),
        "versions": versions(),
    }
    ratings = features.table[list(features.corpus.targets)]
    ranges = pd.DataFrame([ratings.min(), ratings.max()])
    mean, variance = rows.blocks().moments()
    groups, spread, reads = list(features.groups), np.sqrt(variance), tuple(plan.learner.reads)
    return Model(
        groups,
        features.settings,
        predictor,
        reads,
        spread,
        self_check.probe_rows(predictor, reads, groups, mean, spread),
        features.longest_seconds,
        provenance,
        features.bandwidth,
        hash_training_data(features, reads_words=plan.reads_words(groups))
        | {"ranges": ranges.to_numpy(dtype=float)},
    )


def check_trainable(corpus: Corpus, plan: EvaluationPlan) -> None:
    if corpus.features is not None:
        raise UserError("A model takes audio, so it cannot be trained on dataset=table.")
    if plan.adaptation:
        raise UserError(
            "Adaptation is applied when a model is used: give adaptation to test or predict."
        )
    if plan.learner.tags().get("speaker_normalized"):
        raise UserError(
            "A model predicts each utterance separately, but normalization=speaker needs many "
            "utterances from each new speaker. Use normalization=global."
        )
