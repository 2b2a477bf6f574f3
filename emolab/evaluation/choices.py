"""Build a learner and a protocol from their names and settings."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from emolab import catalog
from emolab.catalog import PIPELINE, STEPS, Named, is_pipeline
from emolab.errors import UserError, unknown
from emolab.evaluation.dataset import CorpusLike, make_task
from emolab.evaluation.learner import INPUTS, Learner
from emolab.evaluation.pipeline.learner import PipelineLearner
from emolab.evaluation.protocols import ScikitLearnSplitter, Splitter
from emolab.evaluation.tasks.task import Task
from emolab.speakers import identified

type Choice = Named | BaseEstimator | None
CORPUS_WEIGHTS = ("equal", "size")
#: With more speakers, leave-one-speaker-out would need over a hundred fits and gain nothing.
MAX_LOSO_SPEAKERS = 100
SPEAKER_FOLDS = {"name": "speaker_kfold", "folds": 10}


def make_learner(
    corpus: CorpusLike,
    *,
    learner: Named | Learner = PIPELINE,
    seed: int = 0,
    corpus_weights: str = "equal",
    **steps: Choice,
) -> Learner:
    """Build the named learner, or the pipeline with the given steps and defaults for the rest.

    Raises `UserError` if the learner cannot give a valid result on this corpus.
    """
    task = make_task(corpus)
    task.check(corpus.table)
    if corpus_weights not in CORPUS_WEIGHTS:
        raise unknown("corpus_weights", corpus_weights, CORPUS_WEIGHTS)
    for step in steps.keys() - set(STEPS):
        raise UserError(f"Unknown step '{step}'. The steps are: {', '.join(STEPS)}.")
    common_settings = {"seed": seed, "equal_corpora": corpus_weights == "equal"}
    if is_pipeline(learner):
        learner = _make_pipeline(task, steps, common_settings)
    elif steps:
        raise UserError(f"{min(steps)} is a step of learner=pipeline, and of no other learner.")
    elif isinstance(learner, str | Mapping):
        learner = catalog.build(catalog.resolve("learner", learner), offered=common_settings)
    if not isinstance(learner, Learner):
        raise UserError(
            f"learner must be a name or an emolab.Learner, not {learner!r}. Pass a scikit-learn "
            "estimator as a step of the pipeline, as in classifier=SVC()."
        )
    if isinstance(learner.reads, str) or not set(learner.reads) <= set(INPUTS):
        raise UserError(
            f"A learner's `reads` must be a tuple of any of {INPUTS}, not {learner.reads!r}."
        )
    learner.check(corpus)
    return learner


def _make_pipeline(
    task: Task, choices: dict[str, Choice], common_settings: dict[str, Any]
) -> Learner:
    steps: dict[str, Any] = {}
    per_speaker = False
    defaults = {step: catalog.default(step) for step in STEPS} | dict(task.default_steps)
    for step, choice in (defaults | choices).items():
        if isinstance(choice, str | Mapping):
            spec = catalog.resolve(step, choice)
            per_speaker |= spec.pop("per_speaker", False)
            choice = catalog.build(spec) if spec else None
        steps[step] = (
            choice if choice is None and step != "classifier" else task.estimator_for(step, choice)
        )
    return PipelineLearner(**steps, per_speaker=per_speaker, **common_settings)


def default_protocol(table: pd.DataFrame) -> dict[str, Any]:
    """The corpus's predefined folds if it has any; otherwise speaker-independent folds."""
    if table["fold"].nunique() > 1:
        return {"name": "split"}
    speakers = table["speaker"][identified(table["speaker"])].nunique()
    return {"name": "loso"} if speakers <= MAX_LOSO_SPEAKERS else dict(SPEAKER_FOLDS)


def make_protocol(choice: Any, seed: int = 0) -> Splitter:
    """Build a splitter from a name, a name with settings, or an emolab or scikit-learn splitter."""
    if isinstance(choice, str | Mapping):
        choice = catalog.build(catalog.resolve("protocol", choice), offered={"random_state": seed})
    if not callable(getattr(choice, "split", None)):
        raise UserError(
            "protocol must be a name such as 'loso', or a splitter such as GroupKFold(5)."
        )
    return ScikitLearnSplitter(choice) if getattr(choice, "get_n_splits", None) else choice
