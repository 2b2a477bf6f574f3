"""Names and settings become pipeline steps, protocols and alterations."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from emolab import catalog
from emolab.catalog import STEPS
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError, unknown
from emolab.evaluation.dataset import task_for
from emolab.evaluation.protocols import Splitter
from emolab.evaluation.recipe import Recipe
from emolab.evaluation.sklearn_splitters import FromScikitLearn
from emolab.evaluation.speaker_normalization import check_speakers
from emolab.features.altered import Alteration
from emolab.speakers import identified

#: A name from conf/, or that name with settings: {"name": "sffs", "n_features": 20}.
type Named = str | Mapping[str, Any]
type Choice = Named | BaseEstimator | None
CORPUS_WEIGHTS = ("equal", "size")
#: With more speakers, leaving each one out would take a hundred fits or more to no gain.
MOST_LEFT_OUT, SPEAKER_FOLDS = 100, {"name": "speaker_kfold", "folds": 10}


def make_recipe(
    corpus: Corpus, *, seed: int = 0, corpus_weights: str = "equal", **choices: Choice
) -> Recipe:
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
    return Recipe(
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
    return FromScikitLearn(choice) if getattr(choice, "get_n_splits", None) else choice


def make_optional(group: str, choice: Any, seed: int = 0) -> Any:
    """What a choice of `augmentation` or `adaptation` builds; None for `none`."""
    if not isinstance(choice, str | Mapping):
        return choice
    spec = catalog.resolve(group, choice)
    return catalog.build(spec, offered={"seed": seed}) if spec else None


def make_conditions(choices: Named | Sequence[Named], seed: int = 0) -> dict[str, Alteration]:
    listed = [choices] if isinstance(choices, str | Mapping) else choices
    built = (make_optional("condition", choice, seed) for choice in listed)
    return {name: alteration for own in built for name, alteration in own.items()}
