"""Turning `protocol=cross_corpus`, which may name corpora beyond `dataset`, into a dataset list."""

import functools
from pathlib import Path
from typing import Any

from emolab import catalog
from emolab.catalog import Config
from emolab.corpora.loading import SEVERAL, corpus_names, public_name, read_corpus_column, spec_of
from emolab.errors import UserError

SIDES = ("train", "test")


def with_crossed_corpora(config: Config) -> Config:
    """Return a config whose `dataset` lists all the corpora, and whose protocol only names them."""
    protocol, dataset = config.get("protocol", {}), config["dataset"]
    if protocol.get("name") != "cross_corpus" or not any(protocol[side] for side in SIDES):
        return config
    members, shared = _split_dataset(dataset)
    train, test = _resolve_sides(protocol, dataset, members)
    if not test and len(members) == 1:  # the dataset is the test corpus
        train = [corpus for corpus in train if corpus not in members]
    crossed = [corpus for corpus in (*train, *test) if isinstance(corpus, dict)]
    is_replaced = train and test and dataset["name"] != SEVERAL and crossed == [*train, *test]
    specs = [] if is_replaced else list(members)
    for spec in crossed:
        if spec not in specs:
            specs.append(spec)

    names = corpus_names(specs)
    corpora = [spec | {"corpus": name} for spec, name in zip(specs, names, strict=True)]
    sides = {
        side: [names[specs.index(each)] if each in specs else each for each in listed] or None
        for side, listed in zip(SIDES, (train, test), strict=True)
    }
    several = {"name": SEVERAL, "corpora": corpora, **shared}
    return config | {"dataset": several, "protocol": protocol | sides}


def _resolve_sides(
    protocol: Config, dataset: Config, members: list[dict[str, Any]]
) -> list[list[Any]]:
    """Resolve each side's corpora to specs. A value of the column `corpus` stays a name."""
    known = dict(zip(corpus_names(members), members, strict=True))

    @functools.cache
    def column_values() -> set[str]:
        is_user_table = not public_name(dataset) and dataset["path"]
        return read_corpus_column(dataset) if is_user_table else set()

    def resolve(value: Any) -> Any:
        if (name := str(value)) in known:
            return known[name]
        if isinstance(value, dict) or Path(name).expanduser().is_file():
            return spec_of(value)
        if dataset["name"] != SEVERAL:
            return name if name in column_values() else spec_of(name)
        try:
            return spec_of(name)
        except UserError:  # the protocol checks the name once the corpora are loaded
            return name

    sides = (protocol[side] for side in SIDES)
    listed = (side if isinstance(side, list) else [side] for side in sides)
    return [[resolve(value) for value in side if value] for side in listed]


def _split_dataset(dataset: Config) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Return the dataset's members, and the settings that apply to all corpora."""
    common = catalog.corpus_options() | catalog.joining_options()
    shared = {key: dataset.get(key) for key in common} | {"path": None}
    if dataset["name"] == SEVERAL:
        return [spec_of(member) for member in dataset["corpora"] or ()], shared
    has_yaml = dataset["name"] in catalog.choices("dataset")
    defaults = catalog.read("dataset", dataset["name"]) if has_yaml else {}
    # The user's `labels` apply to all corpora, but those of emodb6.yaml only to that dataset.
    if shared["labels"] == defaults.get("labels"):
        shared["labels"] = None
    member = {
        key: value
        for key, value in dataset.items()
        if (key == "path" or key not in common) and value != defaults.get(key)
    }
    return [member], shared
