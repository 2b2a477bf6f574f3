"""A config becomes the things to work with, all checked before any audio is analysed."""

from dataclasses import dataclass
from typing import Any, Self

from emolab import catalog
from emolab.api.choices import default_protocol
from emolab.api.evaluating import Design
from emolab.api.extracting import extract, make_groups
from emolab.api.features import Features
from emolab.api.joining import cross_corpus, load_corpus
from emolab.app.config.composition import Config
from emolab.catalog import STEPS
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError
from emolab.features.group import FeatureGroup
from emolab.features.selection import canonical, family
from emolab.parallel import Workers
from emolab.report import terminal

SYNTHETIC = "This corpus is synthetic: its scores say nothing about real speech."


@dataclass(frozen=True)
class Setup:
    """`config` is complete: canonical features, only their groups' settings, and a protocol."""

    config: Config
    corpus: Corpus
    design: Design

    @classmethod
    def of(cls, config: Config, corpus: Corpus | None = None, *, folds: bool = True) -> Self:
        config = with_canonical_features(config)
        workers_of(config)
        make_groups(config["features"], config["group"])
        corpus = corpus or corpus_of(config)
        if "protocol" not in config:
            name = default_protocol(corpus.table)
            config["protocol"] = {"name": name, **catalog.read("protocol", name)}
            config["protocol_is_default"] = True
        # The corpora of a cross-corpus study are already joined, with a split of their own.
        crossed = config["protocol"]["name"] == "cross_corpus"
        design = Design.of(
            corpus,
            protocol="split" if crossed else config["protocol"],
            seed=config["seed"],
            optimistic=config.get("optimistic", False),
            **steps_of(config),
        )
        if folds:
            design.splitter.split(corpus.table)
        return cls(config, corpus, design)


def with_canonical_features(config: Config) -> Config:
    names = canonical(config["features"], config["group"])
    used = {family(name): config["group"][family(name)] for name in names}
    return config | {"features": "+".join(names), "group": used}


def steps_of(config: Config) -> dict[str, Any]:
    return {step: config[step] for step in STEPS}


def workers_of(config: Config) -> Workers:
    return Workers(config["jobs"], config.get("cluster"))


def corpus_of(config: Config) -> Corpus:
    dataset, protocol = config["dataset"], config.get("protocol", {})
    if protocol.get("name") != "cross_corpus":
        return load_corpus(**dataset)

    def load(choice: str | dict[str, Any] | None) -> Corpus:
        if choice is None:
            return load_corpus(**dataset | {"labels": own_labels, "mapping": None})
        if isinstance(choice, dict) and "name" not in choice:
            raise UserError("A corpus is a dataset's name, or {name:manifest,path:my.csv}.")
        return load_corpus(choice) if isinstance(choice, str) else load_corpus(**choice)

    # The classes that the user keeps apply to all corpora; emodb6's own apply to it alone.
    own_labels = catalog.resolve("dataset", dataset["name"]).get("labels")
    train = protocol["train"] if isinstance(protocol["train"], list) else [protocol["train"]]
    return cross_corpus(
        [load(choice) for choice in train],
        load(protocol["test"]),
        labels=None if dataset["labels"] == own_labels else dataset["labels"],
        mapping=dataset["mapping"],
    )


def features_of(
    config: Config, corpus: Corpus, groups: list[FeatureGroup] | None = None, *, quiet: bool = False
) -> Features:
    """Extract the config's features, or `groups`, with a progress bar; say what was noticed."""
    with terminal.progress("Extracting features") as progress:
        features = extract(
            corpus,
            groups or config["features"],
            settings=config["group"],
            skip_bad_files=config["skip_bad_files"],
            bandwidth=config["bandwidth"],
            jobs=workers_of(config),
            progress=progress,
        )
    if not quiet:
        terminal.remark(notes_of(features.corpus))
    return features


def notes_of(corpus: Corpus) -> list[str]:
    return [*([SYNTHETIC] if corpus.synthetic else []), *corpus.notes]
