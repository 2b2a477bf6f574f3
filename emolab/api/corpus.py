"""Loading one corpus by its name."""

from collections.abc import Sequence
from typing import Any

from emolab import catalog
from emolab.corpora.columns.headers import given
from emolab.corpora.columns.measurements import matching
from emolab.corpora.corpus import Corpus, as_corpus, prepare
from emolab.corpora.filtering import Filter, with_ratings_filtered
from emolab.corpora.judgements.claims import Claims
from emolab.corpora.judgements.voting import LATER
from emolab.corpora.speaker_table import with_speaker_table


def load_one(name: str, *, classes_later: bool = False, **options: Any) -> Corpus:
    """The dataset `name` of conf/dataset. Options that every dataset has go to `prepare`.

    With `classes_later`, votes are left uncounted, unless the dataset chooses classes of its own.
    """
    return load_filtering_ratings(name, [], classes_later=classes_later, **options)[0]


def load_filtering_ratings(
    name: str, filters: Sequence[Filter], /, *, classes_later: bool = False, **options: Any
) -> tuple[Corpus, list[Filter]]:
    """Also applies, and returns, those of the filters that choose among raters' rows."""
    spec = catalog.resolve("dataset", {"name": name, **options})
    common = {key: spec.pop(key, value) for key, value in catalog.corpus_options().items()}
    if classes_later and common["labels"] is None and common["mapping"] is None:
        common["mapping"] = LATER
    # A loader need not take `path` while it is unset.
    path, speakers = common.pop("path"), common.pop("speakers")
    claims = Claims.of(common["targets"], common["raters"], common["votes"])
    offered = {"path": path, "rated": claims.columns, "filtered": [f.column for f in filters]}
    loaded = catalog.build(spec | ({} if path is None else {"path": path}), offered=offered)
    corpus = as_corpus(name, loaded)
    if speakers is not None:
        corpus = with_speaker_table(corpus, speakers, spec.get("encoding"))
    corpus, applied = with_ratings_filtered(corpus, filters)
    label_column = given(spec.get("columns")).get("label")
    kept = None
    if "keep" in spec and corpus.features is not None:
        kept = matching(corpus.features.columns, spec["keep"])
    return prepare(name, corpus, label_column=label_column, kept=kept, **common), applied
