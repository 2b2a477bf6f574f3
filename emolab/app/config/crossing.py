"""`protocol=cross_corpus` may name corpora that `dataset` lacks. They join it here."""

from typing import Any

from emolab import catalog
from emolab.api.loading import SEVERAL, corpus_names, spec_of
from emolab.app.config.composition import Config
from emolab.errors import UserError

SIDES = ("train", "test")
# A manifest's column `corpus` may hold the names that the protocol gives.
_MAY_HOLD_CORPORA = ("manifest", "table", "folder")


def with_crossed_corpora(config: Config) -> Config:
    """`dataset` then lists all the corpora, and the protocol names them."""
    protocol, dataset = config.get("protocol", {}), config["dataset"]
    if protocol.get("name") != "cross_corpus" or not any(protocol[side] for side in SIDES):
        return config
    listed = {s: protocol[s] if isinstance(protocol[s], list) else [protocol[s]] for s in SIDES}
    specs, shared = _members(dataset)
    of_dataset, known = list(specs), dict(zip(corpus_names(specs), specs, strict=True))
    sides: dict[str, list[Any]] = {side: [] for side in SIDES}
    for side, given in [(s, corpus) for s, own in listed.items() for corpus in own if corpus]:
        try:
            spec = known[given] if isinstance(given, str) and given in known else spec_of(given)
        except UserError:
            if dataset["name"] not in (*_MAY_HOLD_CORPORA, SEVERAL):
                raise
            spec = given
        sides[side].append(spec)
        specs += [spec] if isinstance(spec, dict) and spec not in specs else []
    if all(sides.values()) and dataset["name"] not in (*_MAY_HOLD_CORPORA, SEVERAL):
        specs = [spec for spec in specs if spec in (*sides["train"], *sides["test"])]
    if not sides["test"] and len(of_dataset) == 1:
        sides["train"] = [spec for spec in sides["train"] if spec not in of_dataset]
    names = corpus_names(specs)
    named = {
        side: [names[specs.index(spec)] if spec in specs else spec for spec in own] or None
        for side, own in sides.items()
    }
    corpora = [spec | {"corpus": name} for spec, name in zip(specs, names, strict=True)]
    # Two manifests are crossed to test on other recordings, which need not be of other people.
    if len(specs) > len(of_dataset) and shared["separate_speakers"] is None:
        shared["separate_speakers"] = False
    several = {"name": SEVERAL, "corpora": corpora, **shared}
    return config | {"dataset": several, "protocol": protocol | named}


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
