"""Corpora built on disk for tests. The audio files are empty, as no loader opens them."""

import emolab
from emolab import catalog


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def load(name, path=None, **options):
    """A dataset built from its YAML, as the commands do. It never has the real URL."""
    offline = {"url": None} if "url" in catalog.read("dataset", name) else {}
    return emolab.load_corpus(name, **offline | {"path": path and str(path)} | options)


def rows(corpus, *columns):
    return list(corpus.table[list(columns)].itertuples(index=False, name=None))


def told(corpus):
    return "\n".join(corpus.notes)
