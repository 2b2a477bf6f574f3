"""Names and settings become feature groups, pipeline steps and protocols."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import pandas as pd
from sklearn.base import BaseEstimator

from emolab import catalog
from emolab.catalog import STEPS
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError
from emolab.evaluation.dataset import task_for
from emolab.evaluation.protocols import Splitter
from emolab.evaluation.recipe import Recipe
from emolab.evaluation.speaker_normalization import check_speakers

#: A name from conf/, that name with settings ({"name": "sffs", "n_features": 20}), or an object.
Choice: TypeAlias = str | Mapping[str, Any] | BaseEstimator | None


def make_recipe(corpus: Corpus, *, seed: int = 0, **choices: Choice) -> Recipe:
    """The pipeline for a choice per step; those left out are the command line's defaults.

    What this corpus cannot give a sound result for is refused, before any work.
    """
    task = task_for(corpus)
    task.check(corpus.table)
    steps: dict[str, Any] = {}
    per_speaker = False
    choices |= {step: catalog.default(step) for step in STEPS if step not in choices}
    for step, choice in choices.items():
        if step not in STEPS:
            raise UserError(f"Unknown step '{step}'. The steps are: {', '.join(STEPS)}.")
        if isinstance(choice, str | Mapping):
            spec = catalog.resolve(step, choice)
            per_speaker |= spec.pop("per_speaker", False)
            choice = catalog.build(spec) if spec else None
        steps[step] = choice if choice is None and step != "classifier" else task.step(step, choice)
    if per_speaker:
        check_speakers(corpus.table)
    return Recipe(**steps, per_speaker=per_speaker, seed=seed)


def default_protocol(table: pd.DataFrame) -> str:
    return "split" if table["fold"].nunique() > 1 else "loso"


def make_protocol(choice: str | Mapping[str, Any] | Splitter, seed: int = 0) -> Splitter:
    if not isinstance(choice, str | Mapping):
        return choice
    spec = catalog.resolve("protocol", choice)
    if "train" in spec:
        raise UserError("Join the corpora with emolab.cross_corpus, and evaluate what it returns.")
    return catalog.build(spec, offered={"random_state": seed})
