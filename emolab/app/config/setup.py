"""Turn a config into a corpus, an evaluation plan and features. Checks come before extraction."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from emolab import catalog
from emolab._runtime.digests import digest
from emolab._runtime.parallel import Workers
from emolab.api.evaluating import EvaluationPlan
from emolab.api.extracting import extract, table_columns
from emolab.catalog import CHOICES, STEPS, Config
from emolab.corpora.corpus import Corpus
from emolab.corpora.loading import load_corpus
from emolab.datasets.altered import with_alteration_notes
from emolab.datasets.features import Features, groups_for_inputs
from emolab.errors import unknown
from emolab.evaluation.choices import default_protocol, make_learner
from emolab.evaluation.protocols import CrossCorpus, Fold, SpeakerSentenceFolds
from emolab.evaluation.sentence_leakage import guard_sentences
from emolab.features.group import FeatureGroup
from emolab.features.selection import NO_FEATURES, canonical, family, make_groups
from emolab.learners.members import resolve_members
from emolab.report import terminal

SYNTHETIC = "This corpus is synthetic: its scores say nothing about real speech."


@dataclass(frozen=True)
class PreparedRun:
    """A config with its corpus and plan, checked before any audio is analysed.

    `config` is complete: it is canonical, has a protocol, and has no unused settings. `workers` is
    limited to what memory allows.
    """

    config: Config
    corpus: Corpus
    plan: EvaluationPlan
    workers: Workers

    @classmethod
    def of(cls, config: Config, corpus: Corpus | None = None, *, folds: bool = True) -> Self:
        config = canonical_config(config)
        catalog.allow_imports(config["import_from"])
        workers = make_workers(config)
        corpus = corpus or load_dataset(config)
        if "protocol" not in config:
            default = default_protocol(corpus.table)
            config["protocol"] = default | catalog.resolve("protocol", default)
            config["protocol_is_default"] = True
        plan = EvaluationPlan.of(corpus, **plan_settings(config))
        corpus = with_alteration_notes(corpus, [*plan.augmentation, *plan.conditions.values()])
        # Check inputs and memory now, because extraction may take hours.
        groups = []
        if corpus.features is None:
            groups = feature_groups(config, corpus)
            if not groups:  # the learner reads none of them
                config |= {"features": NO_FEATURES, "group": {}}
            width = sum(len(group.columns()) for group in groups)
        else:
            config["has_feature_table"] = True
            width = table_columns(corpus.features, config["features"]).sum()
        workers = plan.check(workers, corpus, groups, width)
        # Folds of sentences have to wait for transcripts that the extraction makes.
        reads_words = plan.reads_words(groups)
        is_pending = reads_words and "transcript" not in corpus.table
        if folds and not (is_pending and isinstance(plan.splitter, SpeakerSentenceFolds)):
            planned = [Fold(*fold) for fold in plan.splitter.split(corpus.table)]
            if reads_words:
                guard_sentences(
                    corpus, planned, reads_words=True, allowed=config["allow_confounds"]
                )
        return cls(config, corpus, plan, workers)


def canonical_config(config: Config) -> Config:
    """Normalise `features`, and drop the feature groups, steps and conditions that are not used."""
    names = canonical(config["features"], config["group"])
    used = {family(name): config["group"][family(name)] for name in names}
    unused = {"learner", *STEPS} - catalog.learner_settings(config).keys()
    config = {key: value for key, value in config.items() if key not in unused}
    if "members" in config.get("learner", {}):
        config = _with_members(config)
    return with_listed_conditions(
        config | {"features": "+".join(names) or NO_FEATURES, "group": used}
    )


def _with_members(config: Config) -> Config:
    """Spell out an ensemble's members, so that the config is complete without their files."""
    members = resolve_members(config["learner"]["members"])
    hashes = (str(spec["tuned_on"]) for spec in (config, *members) if spec.get("tuned_on"))
    tuned_on = " ".join(dict.fromkeys(" ".join(hashes).split())) or None
    return config | {"learner": config["learner"] | {"members": members}, "tuned_on": tuned_on}


def with_listed_conditions(config: Config) -> Config:
    """Keep only the settings of the conditions that `conditions` lists."""
    listed = config.get("conditions") or []
    names = [listed] if isinstance(listed, str) else listed
    for name in names:
        if not isinstance(name, str) or name not in config["condition"]:
            raise unknown("condition", name, config["condition"])
    return config | {"condition": {name: config["condition"][name] for name in names}}


def condition_specs(config: Config) -> list[dict[str, Any]]:
    return [{**spec, "name": name} for name, spec in config["condition"].items()]


def plan_settings(config: Config) -> dict[str, Any]:
    """The config as keyword arguments for `emolab.evaluate`."""
    keys = (
        *(*CHOICES[1:], "seed", "corpus_weights", "metric"),
        *("optimistic", "learning_curve", "layer_curve"),
    )
    return {key: config[key] for key in keys if key in config} | {
        "conditions": condition_specs(config)
    }


def make_workers(config: Config) -> Workers:
    return Workers(config["jobs"], config.get("cluster"))


def load_dataset(config: Config) -> Corpus:
    """Load the config's corpus. A cross-corpus dataset is named `TRAIN-to-TEST`."""
    corpus = load_corpus(**config["dataset"])
    if (protocol := config.get("protocol", {})).get("name") != "cross_corpus":
        return corpus
    folds = CrossCorpus(protocol["train"], protocol["test"]).split(corpus.table)
    trained = "+".join(corpus.table["corpus"][folds[0].train].unique())
    return replace(corpus, name=f"{trained}-to-{'+'.join(fold.name for fold in folds)}")


def feature_groups(config: Config, corpus: Corpus) -> list[FeatureGroup]:
    """The groups that the config's learner needs."""
    groups = make_groups(config["features"], config["group"])
    if "learner" not in catalog.learner_settings(config):
        return groups
    return groups_for_inputs(groups, make_learner(corpus, learner=config["learner"]).reads)


def extract_features(
    config: Config, corpus: Corpus, groups: list[FeatureGroup] | None = None, *, quiet: bool = False
) -> Features:
    """Extract the config's features, or `groups`, and print the corpus's notes."""
    if groups is None and corpus.features is None:
        groups = feature_groups(config, corpus)
    features = extract(
        corpus,
        config["features"] if groups is None else groups,
        settings=config["group"],
        skip_bad_files=config["skip_bad_files"],
        bandwidth=config["bandwidth"],
        allow_confounds=config["allow_confounds"],
        jobs=make_workers(config),
    )
    if not quiet:
        terminal.remark(corpus_notes(features.corpus))
    return features


def corpus_notes(corpus: Corpus) -> list[str]:
    return [*([SYNTHETIC] if corpus.synthetic else []), *corpus.notes]


def corpus_key(config: Config) -> str:
    protocol = config.get("protocol", {})
    return digest(config["dataset"], protocol if protocol.get("name") == "cross_corpus" else None)


@dataclass
class CorpusCache:
    """Loads each corpus once, and keeps the latest feature table for the next run."""

    loaded: dict[str, Corpus] = field(default_factory=dict)
    latest: dict[str, Features] = field(default_factory=dict)

    def corpus(self, config: Config) -> Corpus:
        if corpus_key(config) not in self.loaded:
            self.loaded[corpus_key(config)] = load_dataset(config)
        return self.loaded[corpus_key(config)]

    def features(self, config: Config) -> Features:
        names = ("features", "group", "skip_bad_files", "bandwidth", "allow_confounds")
        key = digest(corpus_key(config), [config[name] for name in names], config.get("learner"))
        if key not in self.latest:
            self.latest = {key: extract_features(config, self.corpus(config), quiet=True)}
        return self.latest[key]
