"""`python -m benchmarks.adaptation [SYSTEM ...]`: what `adaptation=unlabelled` gains and loses.

Each of five corpora is the target of a model that was trained on half of its speakers, and of one
that was trained on the other four corpora. The target's classes are drawn in five ways, five times.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

import emolab
from emolab import catalog
from emolab._runtime.files import data_folder
from emolab.evaluation.adaptation import AdaptedPredictor

CLASSES = ["anger", "happiness", "neutral", "sadness"]
SYSTEMS = ("default", "ridge", "probe", "best")
DRAWS = 5
SCORES = ["UA", "WA"]


def corpora() -> dict[str, str]:
    manifests = ("banglaser", "emotiontts")
    public = {name: name for name in ("emodb", "ravdess", "nemo")}
    return public | {name: str(data_folder() / name / f"{name}.csv") for name in manifests}


def configuration(system: str) -> tuple[dict, dict]:
    """The arguments of `extract` and of `train`.

    `ridge` has the features of `best_classic`, and `probe` is `best` without augmentation.
    """
    if system == "default":
        return {}, {}
    config = catalog.read("experiment", "best_classic" if system == "ridge" else "best")
    steps = {"selector": "none", "classifier": "ridge"}
    steps |= {"augmentation": "mixed"} if system == "best" else {}
    return {"features": config["features"], "settings": config["group"]}, steps


def models(system: str) -> Iterator[tuple[str, str, int, emolab.Model, emolab.Features]]:
    """The target's name, what was trained on, the draw, the model, and the target's rows."""
    extraction, steps = configuration(system)
    pooled = emolab.load_corpus(list(corpora().values()), labels=CLASSES)
    features = emolab.extract(pooled, **extraction)
    for name in features.table["corpus"].unique():
        is_target = features.table["corpus"] == name
        target, foreign = features.take(is_target), emolab.train(features.take(~is_target), **steps)
        for draw in range(DRAWS):
            yield name, "other corpora", draw, foreign, target
            speakers = target.table["speaker"].drop_duplicates().sample(frac=0.5, random_state=draw)
            trained = target.table["speaker"].isin(speakers)
            model = emolab.train(target.take(trained), **steps)
            yield name, "other speakers", draw, model, target.take(~trained)


def class_mixes(table: pd.DataFrame, draw: int) -> dict[str, np.ndarray]:
    """Masks of the rows. All but the first have classes that are far from even."""
    rng, labels = np.random.default_rng(draw), table["label"]
    neutral = labels == "neutral"
    each = round(neutral.sum() * (1 / 0.7 - 1) / (len(CLASSES) - 1))
    others = table[~neutral].groupby("label").sample(each, random_state=draw).index
    speakers = rng.permutation(table["speaker"].unique())
    class_of = dict(zip(speakers, np.resize(rng.permutation(CLASSES), len(speakers)), strict=True))
    mixes = {
        "as they are": rng.random(len(table)) < (0.8 if draw else 1),
        "70% neutral": neutral | table.index.isin(others),
        "two classes": labels.isin(rng.choice(CLASSES, 2, replace=False)),
        "one class": labels == CLASSES[draw % len(CLASSES)],
        "one class per speaker": labels == table["speaker"].map(class_of),
    }
    return {name: np.asarray(mask) for name, mask in mixes.items()}


def recalls(model: emolab.Model, target: emolab.Features, adaptation: dict | None) -> pd.Series:
    predictor, method = model.predictor, catalog.build_optional("adaptation", adaptation)
    if method:
        predictor = AdaptedPredictor(predictor.task, predictor, method)
    outputs = predictor.predict(target.subset())
    right = outputs.iloc[:, 0] == target.table["label"]
    return 100 * pd.Series(
        [right.groupby(target.table["label"]).mean().mean(), right.mean()], SCORES
    )


def changes(system: str) -> Iterator[dict]:
    """The adapted scores less the plain ones, in points, with and without stated shares."""
    for name, training, draw, model, rows in models(system):
        for mix, mask in class_mixes(rows.table, draw).items():
            target = rows.take(mask)
            true = target.table["label"].value_counts(normalize=True).to_dict()
            stated = {"unknown": None, "true": true}
            stated |= {"even": "even"} if mix == "as they are" else {}
            plain = recalls(model, target, None)
            for shares, value in stated.items():
                change = recalls(model, target, {"name": "unlabelled", "shares": value}) - plain
                case = {"shares": shares, "system": system, "training": training, "mix": mix}
                yield case | {"target": name} | change.to_dict()


def main(systems: list[str]) -> None:
    table = pd.DataFrame([row for system in systems for row in changes(system)])
    kinds = table.groupby(["shares", "system", "training", "mix"])[SCORES]
    print(kinds.agg(["mean", "min"]).round(1).to_string(), end="\n\n")
    summary = {
        "worst change": kinds.min().min(axis=1).groupby("shares").min(),
        "worst mean of a kind": kinds.mean().min(axis=1).groupby("shares").min(),
        "changes below -5": (table[SCORES].min(axis=1) < -5).groupby(table["shares"]).sum(),
        "cases": table.groupby("shares").size(),
    }
    print(pd.DataFrame(summary).round(1).to_string())


if __name__ == "__main__":
    main(sys.argv[1:] or list(SYSTEMS))
