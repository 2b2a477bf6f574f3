"""Corpora built on disk for tests. The audio files are empty or silent."""

import numpy as np
import soundfile

import emolab
from emolab import catalog
from emolab.evaluation.dataset import check_labelled


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def silence(root, *names, seconds, channels=1):
    """At 1 kHz, so that samples are milliseconds."""
    for name in names:
        soundfile.write(root / name, np.zeros((seconds * 1000, channels)), 1000)
    return root


def listed(root, text, **options):
    (root / "list.csv").write_text(text, "utf-8")
    return load("manifest", root / "list.csv", **options)


def load(name, path=None, **options):
    """A dataset built from its YAML, as an evaluation needs it. It never has the real URL."""
    offline = {"url": None} if "url" in catalog.read("dataset", name) else {}
    path = list(map(str, path)) if isinstance(path, list) else path and str(path)
    corpus = emolab.load_corpus(name, **offline | {"path": path} | options)
    check_labelled(corpus)
    return corpus


def rows(corpus, *columns):
    return list(corpus.table[list(columns)].itertuples(index=False, name=None))


def told(corpus):
    return "\n".join(corpus.notes)
