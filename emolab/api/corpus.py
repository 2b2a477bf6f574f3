"""Loading one corpus by its name."""

from typing import Any

from emolab import catalog
from emolab.corpora.columns.headers import given
from emolab.corpora.corpus import Corpus, prepare
from emolab.corpora.judgements.claims import Claims
from emolab.corpora.judgements.voting import LATER


def load_one(name: str, *, classes_later: bool = False, **options: Any) -> Corpus:
    """The dataset `name` of conf/dataset. Options that every dataset has go to `prepare`.

    With `classes_later`, votes are left uncounted, unless the dataset chooses classes of its own.
    """
    spec = catalog.resolve("dataset", {"name": name, **options})
    common = {key: spec.pop(key, value) for key, value in catalog.corpus_options().items()}
    if classes_later and common["labels"] is None and common["mapping"] is None:
        common["mapping"] = LATER
    # A loader need not take `path` while it is unset.
    path = common.pop("path")
    claims = Claims.of(common["targets"], common["raters"], common["votes"])
    offered = {"path": path, "rated": claims.columns}
    loaded = catalog.build(spec | ({} if path is None else {"path": path}), offered=offered)
    label_column = given(spec.get("columns")).get("label")
    return prepare(name, loaded, label_column=label_column, **common)
