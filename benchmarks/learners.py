"""`python -m benchmarks.learners [head|finetune|ensemble ...]`: accuracy beside a linear probe.

The runs are sized for a CPU. Scores are UAR in percent, on speakers that were not trained on.
"""

import sys
from collections.abc import Iterator

import pandas as pd

import emolab
from benchmarks.adaptation import CLASSES, corpora
from emolab import catalog

RIDGE = {"selector": "none", "classifier": "ridge"}
FIVE_FOLDS = {"name": "speaker_kfold", "folds": 5}
BEST = catalog.read("experiment", "best")


def samples() -> Iterator[tuple[str, emolab.Corpus]]:
    """200 clips of four classes from each of the five corpora."""
    pooled = emolab.load_corpus(list(corpora().values()), labels=CLASSES)
    for name in corpora():
        corpus = pooled.take((pooled.table["corpus"] == name).to_numpy())
        yield (
            name,
            corpus.take(corpus.table.index.isin(corpus.table.sample(200, random_state=0).index)),
        )


def head() -> Iterator[dict]:
    for name, corpus in samples():
        features = emolab.extract(corpus, BEST["features"], settings=BEST["group"])
        yield {
            "corpus": name,
            "ridge": emolab.evaluate(features, protocol=FIVE_FOLDS, **RIDGE).score,
            "head": emolab.evaluate(features, protocol=FIVE_FOLDS, learner="head").score,
        }


def finetune() -> Iterator[dict]:
    """All classes. Every third speaker is tested, and the rest are trained on for eight epochs."""
    settings = {"whisper": {"model": "openai/whisper-tiny", "trim": True}}
    learner = {"name": "finetune", "epochs": 8, "validation": 0}
    for name in ("banglaser", "nemo", "ravdess"):
        table = emolab.load_corpus(corpora()[name]).table[["file", "speaker", "label"]]
        tested = table["speaker"].isin(sorted(set(table["speaker"]))[::3])
        corpus = emolab.load_corpus(table.assign(fold=tested.map({True: "test", False: "train"})))
        features = emolab.extract(corpus, "whisper", settings=settings)
        yield {
            "corpus": name,
            "ridge": emolab.evaluate(features, **RIDGE).score,
            "finetune": emolab.evaluate(features, learner=learner).score,
        }


def ensemble() -> Iterator[dict]:
    classic = catalog.read("experiment", "best_classic")
    whisper = {"model": "openai/whisper-base", "trim": True, "absolute_level": False}
    members = [
        {"name": "w2v-BERT", "features": BEST["features"], "group": BEST["group"], **RIDGE},
        {"name": "whisper-base", "features": "whisper", "group": {"whisper": whisper}, **RIDGE},
        {"name": "classic", "features": classic["features"], "group": classic["group"], **RIDGE},
    ]
    for name, corpus in samples():
        features, row = emolab.extract(corpus, "none"), {"corpus": name}
        for combination in ("mean", "stacker"):
            learner = {"name": "ensemble", "members": members, "combination": combination}
            evaluation = emolab.evaluate(features, learner=learner, protocol=FIVE_FOLDS)
            scores = evaluation.tables["members"]["ua_recall"]
            row |= {**scores, "best member": scores.max(), combination: evaluation.score}
        yield row


def main(names: list[str]) -> None:
    for name in names:
        rows = []
        for row in globals()[name]():
            rows.append(row)
            print(row, file=sys.stderr, flush=True)
        table = 100 * pd.DataFrame(rows).set_index("corpus")
        table.loc["mean"] = table.mean()
        print(table.round(1).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["head", "finetune", "ensemble"])
