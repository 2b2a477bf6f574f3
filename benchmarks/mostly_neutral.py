"""`python -m benchmarks.mostly_neutral EXPERIMENT`: adaptation where 70% of a corpus is neutral.

Each corpus is tested by a model of the other two, on all its neutral rows and a draw of the rest.
"""

import sys

import numpy as np
import pandas as pd

import emolab
from emolab import catalog

CORPORA, CLASSES = ["emodb", "ravdess", "nemo"], ["anger", "happiness", "neutral", "sadness"]
NEUTRAL_SHARE, DRAWS = 0.7, 10


def mostly_neutral(corpus: emolab.Corpus, seed: int) -> emolab.Corpus:
    neutral = corpus.table["label"] == "neutral"
    each = round(neutral.sum() * (1 / NEUTRAL_SHARE - 1) / (len(CLASSES) - 1))
    others = corpus.table[~neutral].groupby("label").sample(each, random_state=seed)
    return corpus.take(neutral | corpus.table.index.isin(others.index))


def gains(experiment: str) -> pd.DataFrame:
    """The adapted scores less the plain ones, in points, for each corpus and draw."""
    config, rows = catalog.read("experiment", experiment), {}
    steps = {
        key.rpartition("/")[2]: name for own in config["defaults"] for key, name in own.items()
    }
    for name in CORPORA:
        others = emolab.load_corpus([own for own in CORPORA if own != name], labels=CLASSES)
        features = emolab.extract(others, config["features"], settings=config["group"])
        model, corpus = emolab.train(features, **steps), emolab.load_corpus(name, labels=CLASSES)
        for seed in range(DRAWS):
            plain, adapted = (
                pd.Series(emolab.test(model, mostly_neutral(corpus, seed), adaptation=way).scores)
                for way in ("none", "unlabelled")
            )
            rows[name, seed] = 100 * (adapted - plain)[["ua_recall", "wa_recall"]]
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    table = gains(sys.argv[1])
    table = pd.concat([table, pd.concat({"mean": table.groupby(level=1).mean()})])
    print(np.round(table.groupby(level=0, sort=False).agg(["mean", "min", "max"]), 1))
