"""Corpora built on disk for tests. The audio files are empty, as no loader opens them."""

from emolab import catalog
from emolab.corpora.corpus import prepare


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def load(name, path=None, **options):
    """A dataset built from its YAML, as the commands do. It never has the real URL."""
    spec = catalog.read("dataset", name)
    assert set(options) <= set(spec), "every option is listed in the YAML"
    spec |= ({"url": None} if "url" in spec else {}) | {"path": path and str(path)} | options
    labels, mapping = spec.pop("labels"), spec.pop("mapping")
    return prepare(name, catalog.build(spec), labels=labels, mapping=mapping)


def rows(corpus, *columns):
    return list(corpus.table[list(columns)].itertuples(index=False, name=None))


def told(corpus):
    return "\n".join(corpus.notes)
