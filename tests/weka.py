"""Weka 3.6 as an oracle, through its command line. It needs a Java runtime and no compiler."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

# scipy's reader fails on several of Weka's examples.
from sklearn.externals import _arff as arff

JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
EXAMPLES = Path(os.environ.get("WEKA_EXAMPLES", "/usr/share/doc/weka/examples"))
DISCRETIZE = "weka.filters.supervised.attribute.Discretize"
CFS = "weka.attributeSelection.CfsSubsetEval"
# Every example with a nominal class, except the Reuters texts.
WITH_NUMBERS = [
    *("credit-g", "diabetes", "glass", "ionosphere", "iris", "iris.2D", "labor"),
    *("segment-challenge", "segment-test", "unbalanced", "weather.numeric"),
]
ALL_NOMINAL = [
    *("breast-cancer", "contact-lenses", "soybean", "supermarket", "vote", "weather.nominal"),
]

needs_weka = pytest.mark.skipif(
    not (JAR.is_file() and shutil.which("java")), reason="needs java, and weka.jar at $WEKA_JAR"
)


@dataclass(frozen=True)
class Table:
    X: np.ndarray  # NaN where missing; codes in nominal columns
    y: np.ndarray
    levels: np.ndarray  # how many values each column declares; 0 for a numeric one
    rated: bool = False  # whether y is numeric

    @classmethod
    def numeric(cls, X, y):
        return cls(np.asarray(X, dtype=float), np.asarray(y), np.zeros(X.shape[1], dtype=int))

    @property
    def discrete(self):
        return self.levels > 0

    def rows(self, index):
        return replace(self, X=self.X[index], y=self.y[index])

    def write(self, path, classes=None):
        """As ARFF, with every digit. Classes are numbered in sorted order, as in scikit-learn."""
        classes = np.unique(self.y) if classes is None else classes
        targets = self.y if self.rated else np.searchsorted(classes, self.y)
        with path.open("w") as file:
            print("@relation table", file=file)
            for column, size in enumerate([*self.levels, 0 if self.rated else len(classes)]):
                kind = "{" + ",".join(map(str, range(size))) + "}" if size else "numeric"
                print(f"@attribute a{column} {kind}", file=file)
            print("@data", file=file)
            for row, label in zip(self.X, targets, strict=True):
                cells = ",".join(f"{value:.17g}" for value in row.tolist())
                print(f"{cells.replace('nan', '?')},{label}", file=file)
        return path


def example(name):
    """One of the data sets that come with Weka."""
    path = EXAMPLES / f"{name}.arff"
    if not path.is_file():
        pytest.skip(f"needs {path.name} in $WEKA_EXAMPLES")
    cells, kinds = _parse(re.sub("%.*", "", path.read_text()))
    levels = np.array([len(kind) if isinstance(kind, list) else 0 for kind in kinds[:-1]])
    return Table(cells[:, :-1], cells[:, -1].astype(int), levels)


def awkward(seed, rows=90, columns=60):
    """A random table with ties, gaps, copies, and constant and empty columns; a third nominal."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2 + seed % 4, size=rows)
    class_means = rng.normal(size=(y.max() + 1, columns)) * rng.uniform(0, 2, columns)
    X = np.round(
        (class_means[y] + rng.normal(size=(rows, columns))) * rng.choice([1, 4, 64], columns)
    )
    levels = np.where(np.arange(columns) % 3 == 0, 4, 0)
    X[:, levels > 0] = X[:, levels > 0].clip(0, 3) + 0.0  # no −0
    X[rng.random(X.shape) < rng.choice([0, 0.1, 0.6], columns)] = np.nan
    X[:, -6:] = X[:, :6]
    X[:, 6:8], X[:, 8:10] = 1, np.nan
    return Table(X, y, levels)


def run(*arguments, quick_start=True):
    """What a Weka class prints. `quick_start` suits small jobs, and would slow a large one."""
    options = ["-XX:TieredStopAtLevel=1"] if quick_start else []
    command = ["java", "-Xmx4g", "-XX:+UseSerialGC", *options, "-cp", JAR, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    # Weka reports its own errors with the exit status 0.
    assert "Exception" not in done.stderr, done.stderr
    return done.stdout


def discretize(table, *options):
    """The table of interval codes, and each column's cut points as printed, to 6 decimals."""
    with tempfile.TemporaryDirectory() as folder:
        source = table.write(Path(folder, "in.arff"))
        cells, kinds = _parse(run(DISCRETIZE, *options, "-c", "last", "-i", source))
    cuts = [
        np.array(re.findall(r"(?:inf|\d)-(-?[\d.]+)\]", " ".join(names)), dtype=float)
        for names in kinds[:-1]
    ]
    return Table(cells[:, :-1], table.y, np.array([len(names) for names in kinds[:-1]])), cuts


def cfs(table, *options, search=""):
    """The selected columns, and the merit as printed, to 3 decimals."""
    with tempfile.TemporaryDirectory() as folder:
        source = table.write(Path(folder, "in.arff"))
        search = f"weka.attributeSelection.BestFirst {search}"
        output = run(CFS, *options, "-s", search, "-i", source, quick_start=table.X.shape[1] < 500)
    columns = re.search(r"Selected attributes: ([\d,]+)", output)[1].split(",")
    merit = re.search(r"Merit of best subset found: +([\d.]+)", output)[1]
    return [int(column) - 1 for column in columns], float(merit)


def naive_bayes(train, test):
    """The predicted classes of `test`, and the probabilities as printed, to 6 decimals."""
    classes = np.unique(train.y)
    # Weka would count a class that only the test rows have, and it never reads their labels.
    test = replace(test, y=np.full(len(test.y), classes[0]))
    with tempfile.TemporaryDirectory() as folder:
        output = run(
            "weka.filters.supervised.attribute.AddClassification",
            *("-W", "weka.classifiers.bayes.NaiveBayes", "-classification", "-distribution"),
            *("-b", "-c", "last", "-o", Path(folder, "unused.arff")),
            *("-i", train.write(Path(folder, "train.arff"))),
            *("-r", test.write(Path(folder, "test.arff"), classes)),
        )
    added = _parse(output)[0][:, -len(classes) - 1 :]
    return classes[added[:, 0].astype(int)], added[:, 1:]


def _parse(text):
    parsed = arff.loads(text, encode_nominal=True)
    return np.array(parsed["data"], dtype=float), [kind for _, kind in parsed["attributes"]]
