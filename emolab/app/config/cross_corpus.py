"""`protocol=cross_corpus` may name corpora that `dataset` lacks. They join it here."""

from pathlib import Path
from typing import Any

from emolab import catalog
from emolab.catalog import Config
from emolab.corpora.loading import (
    CLASS_OPTIONS,
    SEVERAL,
    corpus_names,
    load_one,
    public_name,
    spec_of,
)
from emolab.errors import UserError

SIDES = ("train", "test")


def with_crossed_corpora(config: Config) -> Config:
    """`dataset` then lists all the corpora, and the protocol names them."""
    protocol, dataset = config.get("protocol", {}), config["dataset"]
    if protocol.get("name") != "cross_corpus" or not any(protocol[side] for side in SIDES):
        return config
    own, shared = _members(dataset)
    train, test = (_corpora(protocol[side], dataset, own) for side in SIDES)
    if not test and len(own) == 1:  # the dataset is the one to test
        train = [corpus for corpus in train if corpus not in own]
    crossed = [corpus for corpus in (*train, *test) if isinstance(corpus, dict)]
    is_unused = train and test and dataset["name"] != SEVERAL and crossed == [*train, *test]
    specs = [] if is_unused else list(own)
    for spec in crossed:
        specs += [] if spec in specs else [spec]

    names = corpus_names(specs)
    corpora = [spec | {"corpus": name} for spec, name in zip(specs, names, strict=True)]
    named = {
        side: [names[specs.index(corpus)] if corpus in specs else corpus for corpus in its] or None
        for side, its in zip(SIDES, (train, test), strict=True)
    }
    several = {"name": SEVERAL, "corpora": corpora, **shared}
    return config | {"dataset": several, "protocol": protocol | named}


def _corpora(side: Any, dataset: Config, own: list[dict[str, Any]]) -> list[Any]:
    """Each as its spec or, where it is a value of the dataset's column `corpus`, as that name."""
    known = dict(zip(corpus_names(own), own, strict=True))

    def meant(given: Any) -> Any:
        if (name := str(given)) in known:
            return known[name]
        if isinstance(given, dict) or Path(name).expanduser().is_file():
            return spec_of(given)
        if dataset["name"] != SEVERAL:
            return name if name in _column_corpus(dataset) else spec_of(name)
        try:
            return spec_of(name)
        except UserError:  # the protocol judges it, once the corpora are loaded
            return name

    return [meant(given) for given in (side if isinstance(side, list) else [side]) if given]


def _column_corpus(dataset: Config) -> set[str]:
    if public_name(dataset) or not dataset["path"]:
        return set()
    later = {*CLASS_OPTIONS, *catalog.joining_options()}
    options = {key: value for key, value in dataset.items() if key not in later}
    table = load_one(classes_later=True, **options).table
    return {name.strip() for name in table.get("corpus", ())}


def _members(dataset: Config) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The dataset's corpora, and the settings that hold for all."""
    common = catalog.corpus_options() | catalog.joining_options()
    shared = {key: dataset.get(key) for key in common} | {"path": None}
    if dataset["name"] == SEVERAL:
        return [spec_of(member) for member in dataset["corpora"] or ()], shared
    shipped = (
        catalog.read("dataset", dataset["name"])
        if dataset["name"] in catalog.choices("dataset")
        else {}
    )
    # The classes that the user keeps apply to all corpora; emodb6's own apply to it alone.
    if shared["labels"] == shipped.get("labels"):
        shared["labels"] = None
    own = {
        k: v for k, v in dataset.items() if (k == "path" or k not in common) and v != shipped.get(k)
    }
    return [own], shared
