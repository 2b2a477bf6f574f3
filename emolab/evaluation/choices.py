"""Names and settings become pipeline steps, protocols and alterations."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from emolab import catalog
from emolab.catalog import STEPS, Named
from emolab.errors import UserError, unknown
from emolab.evaluation.dataset import CorpusLike, task_for
from emolab.evaluation.pipeline.learner import PipelineLearner
from emolab.evaluation.pipeline.speaker_normalization import check_speakers
from emolab.evaluation.protocols import ScikitLearnSplitter, Splitter
from emolab.speakers import identified

type Choice = Named | BaseEstimator | None
CORPUS_WEIGHTS = ("equal", "size")
#: With more speakers, leaving each one out would take a hundred fits or more to no gain.
MOST_LEFT_OUT, SPEAKER_FOLDS = 100, {"name": "speaker_kfold", "folds": 10}


def make_learner(
    corpus: CorpusLike, *, seed: int = 0, corpus_weights: str = "equal", **choices: Choice
) -> PipelineLearner:
    """The pipeline for a choice per step; those left out are the command line's defaults.

    What this corpus cannot give a sound result for is refused, before any work.
    """
    task = task_for(corpus)
    task.check(corpus.table)
    if corpus_weights not in CORPUS_WEIGHTS:
        raise unknown("corpus_weights", corpus_weights, CORPUS_WEIGHTS)
    steps: dict[str, Any] = {}
    per_speaker = False
    defaults = {step: catalog.default(step) for step in STEPS} | dict(task.default_steps)
    for step, choice in (defaults | choices).items():
        if step not in STEPS:
            raise UserError(f"Unknown step '{step}'. The steps are: {', '.join(STEPS)}.")
        if isinstance(choice, str | Mapping):
            spec = catalog.resolve(step, choice)
            per_speaker |= spec.pop("per_speaker", False)
            choice = catalog.build(spec) if spec else None
        steps[step] = choice if choice is None and step != "classifier" else task.step(step, choice)
    if per_speaker:
        check_speakers(corpus.table, corpus.targets)
    return PipelineLearner(
        **steps, per_speaker=per_speaker, equal_corpora=corpus_weights == "equal", seed=seed
    )


def default_protocol(table: pd.DataFrame) -> dict[str, Any]:
    if table["fold"].nunique() > 1:
        return {"name": "split"}
    speakers = table["speaker"][identified(table["speaker"])].nunique()
    return {"name": "loso"} if speakers <= MOST_LEFT_OUT else dict(SPEAKER_FOLDS)


def make_protocol(choice: Any, seed: int = 0) -> Splitter:
    """From a name, a name with settings, one of our splitters or one of scikit-learn's."""
    if isinstance(choice, str | Mapping):
        choice = catalog.build(catalog.resolve("protocol", choice), offered={"random_state": seed})
    if not callable(getattr(choice, "split", None)):
        raise UserError("protocol is a name such as 'loso', or a splitter such as GroupKFold(5).")
    return ScikitLearnSplitter(choice) if getattr(choice, "get_n_splits", None) else choice
