"""Features become a model."""

import datetime
import importlib.metadata
import platform

from threadpoolctl import threadpool_limits

import emolab
from emolab.api.choices import Choice, make_recipe
from emolab.api.features import Features
from emolab.api.model import Model
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError
from emolab.evaluation.recipe import Recipe

LIBRARIES = ("numpy", "scipy", "scikit-learn", "imbalanced-learn", "numba", "praat-parselmouth")


def train(features: Features, *, seed: int = 0, **steps: Choice) -> Model:
    """Fit one pipeline on all rows, exactly as a fold of `evaluate` does on its training rows."""
    recipe = make_recipe(features.corpus, seed=seed, **steps)
    check_trainable(features.corpus, recipe)
    with threadpool_limits(1):
        fitted = recipe.fit(features.part())
    provenance = {
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "corpus": features.corpus.name,
        "synthetic": features.corpus.synthetic,
        "data_fingerprint": features.fingerprint,
        "utterances": len(features.table),
        "speakers": features.table["speaker"].nunique(),
        "seed": seed,
        "steps": {name: repr(step) for name, step in recipe.steps()},
        "versions": versions(),
    }
    spread = features.values.std(ddof=0).fillna(0).to_numpy()
    return Model(
        list(features.groups),
        features.settings,
        fitted.pipelines["label"],
        spread,
        features.longest_seconds,
        provenance,
    )


def check_trainable(corpus: Corpus, recipe: Recipe) -> None:
    if corpus.features is not None:
        raise UserError("A model labels audio, so it cannot be trained on dataset=table.")
    if recipe.per_speaker:
        raise UserError(
            "A model labels each utterance by itself, and normalization=speaker needs many from "
            "each new speaker. Use normalization=global."
        )


def versions() -> dict[str, str]:
    """Of emolab and of the libraries that its numbers depend on."""
    libraries = {name: importlib.metadata.version(name) for name in LIBRARIES}
    return {"emolab": emolab.__version__, "python": platform.python_version(), **libraries}
