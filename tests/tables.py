"""Made-up feature tables with known structure."""

import numpy as np
import pandas as pd

import emolab
from emolab.corpora.annotations.ratings import check_targets_vary
from emolab.corpora.corpus import Corpus
from emolab.corpora.labelling import assign_labels, set_vote_rule
from emolab.corpora.validation import validate


def prepare(name, loaded, *, ties=None, min_agreement=None, soft_labels=None, **options):
    """Validate and label a table in memory, as `load_corpus` does with a loader's result."""
    corpus = set_vote_rule(validate(name, loaded, **options), ties, min_agreement, soft_labels)
    corpus = assign_labels(corpus, options.get("labels"), options.get("mapping"))
    check_targets_vary(corpus.table, corpus.targets)
    return corpus


def blobs(rows=240, columns=12, classes=3, speakers=6, separation=1.0, seed=0):
    """Correlated Gaussian classes; every speaker shows every class equally often."""
    rng = np.random.default_rng(seed)
    y, groups = np.arange(rows) % classes, np.arange(rows) // classes % speakers
    mixing = np.eye(columns) + rng.normal(size=(columns, columns)) / np.sqrt(2 * columns)
    X = rng.normal(size=(rows, columns)) * (1 + 0.3 * y[:, None]) @ mixing
    X += separation * rng.normal(size=(classes, columns))[y]
    return X + 0.3 * rng.normal(size=(speakers, columns))[groups], y, groups


def features_of(X, y, speakers, targets=None, **columns):
    table = pd.DataFrame({"label": [f"c{c}" for c in y], "speaker": [f"s{s}" for s in speakers]})
    table = table.assign(file=[f"{row}.wav" for row in range(len(X))], **columns)
    values = pd.DataFrame(X).add_prefix("made.f")
    return emolab.extract(prepare("made", Corpus("made", table, values), targets=targets))
