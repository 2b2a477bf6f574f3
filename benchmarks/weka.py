"""MDL and CFS beside Weka on EmoDB's `vogt` features, and on noisy tables made from them."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

import emolab
from benchmarks.timing import Row, cpu_seconds
from emolab.learn import CFS, MDLDiscretizer
from tests import weka

AIBO_TRAINING_ROWS = 9959
#: In standard deviations. With this much, CFS selects about 150 features, as it does on AIBO.
NOISE = 4
#: Weka's time falls with the size of the subset, and ours hardly does, so this is the hardest
#: table. With this noise, CFS selects about 35 features.
SMALL_CLASSES, SMALL_ROWS, SMALL_NOISE = 5, 500, 2.5


def measure() -> Iterator[Row]:
    features = emolab.extract(emolab.load_corpus("emodb"), "vogt")
    X, y = scale(features.values.to_numpy(float)), features.table["label"].to_numpy(str)
    yield _compare("EmoDB", X, y)

    grown = _with_noise(X, y, AIBO_TRAINING_ROWS, NOISE)
    yield _compare("EmoDB's rows repeated with noise", *grown)

    few = np.isin(y, np.unique(y)[:SMALL_CLASSES])
    small = _with_noise(X[few], y[few], SMALL_ROWS, SMALL_NOISE)
    yield _compare("five of EmoDB's classes with noise", *small)


def _with_noise(
    X: np.ndarray, y: np.ndarray, count: int, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    rows = rng.integers(len(X), size=count)
    return X[rows] + noise * rng.normal(size=(count, X.shape[1])), y[rows]


def _compare(name: str, X: np.ndarray, y: np.ndarray) -> Row:
    ours = make_pipeline(MDLDiscretizer(), CFS(discrete=True))
    our_seconds = cpu_seconds(lambda: ours.fit(X, y), repeats=3)
    columns, weka_seconds = _weka(weka.Table.numeric(X, y))
    if columns != ours[-1].get_support(indices=True).tolist():
        raise AssertionError(f"{name}: Weka selects other features, so the times do not compare.")
    work = f"MDL + CFS, {len(X):,} × {X.shape[1]:,} ({name}), the same {len(columns)} features"
    return Row(work, "Weka", weka_seconds, our_seconds, target=30)


def _weka(table: weka.Table) -> tuple[list[int], float]:
    """Weka's subset and CPU time, less the time that Java takes to start and read the table."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = table.write(Path(folder, "in.arff")), Path(folder, "out.arff")

        def seconds(*command: str) -> float:
            files = ("-c", "last", "-i", source, "-o", result)
            return cpu_seconds(lambda: weka.run(*command, *files, quick_start=False))

        reading = seconds("weka.filters.unsupervised.attribute.Remove", "-V", "-R", "last")
        whole = seconds(
            "weka.filters.MultiFilter",
            *("-F", weka.DISCRETIZE),
            *("-F", "weka.filters.supervised.attribute.AttributeSelection"),
        )
        *columns, _class = re.findall(r"^@attribute a(\d+)", result.read_text(), re.MULTILINE)
    return [int(column) for column in columns], whole - reading
