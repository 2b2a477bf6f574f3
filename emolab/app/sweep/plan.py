"""Compose and validate the config of every point of a grid, before any of them runs."""

import sys
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from emolab._runtime.digests import digest
from emolab._runtime.forking import CAN_FORK
from emolab._runtime.parallel import Workers
from emolab.app.config import validation
from emolab.app.config.composition import compose_config, hydra_context
from emolab.app.config.experiments import result_settings
from emolab.app.config.overrides import key_of
from emolab.app.config.setup import (
    CorpusCache,
    PreparedRun,
    canonical_config,
    corpus_key,
    extract_features,
    feature_groups,
    make_workers,
)
from emolab.app.messages import redact
from emolab.catalog import Config
from emolab.errors import UserError


@dataclass
class SweepPlan:
    """Configs and failures are keyed by a label: the overrides that distinguish their point."""

    name: str
    #: A digest of the grid, by which the sweep is found and resumed.
    key: str
    configs: dict[str, Config] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    corpora: CorpusCache = field(default_factory=CorpusCache)
    #: The number of runs that fit in memory at the same time.
    max_concurrent: int = sys.maxsize

    @classmethod
    def of(cls, points: list[list[str]]) -> Self:
        """A mistyped name stops the whole sweep. A point that cannot run fails alone."""
        with hydra_context():
            composed = [_compose(points[0])]
            workers = Workers(composed[0]["jobs"] if CAN_FORK else 1)
            composed += workers.map(_compose, points[1:])
        shared = set.intersection(*map(set, points))
        validation.check_overrides_used(
            "run", sorted({word for point in points for word in point}), composed
        )
        name = str(composed[0]["name"] or _sweep_name(composed[0], points))
        plan = cls(
            name, digest([[result_settings(c), c["name"], c.get("experiment")] for c in composed])
        )
        for point, named in zip(points, composed, strict=True):
            label = redact(" ".join([word for word in point if word not in shared] or point))
            config = named | {"name": None}  # the name is the sweep's
            try:
                limit = PreparedRun.of(config, plan.corpora.corpus(config)).workers.max_processes
                plan.max_concurrent = min(plan.max_concurrent, limit or sys.maxsize)
                if config not in plan.configs.values():
                    plan.configs[label] = config
            except UserError as error:
                plan.failures[label] = str(error)
        if not plan.configs:
            raise UserError("\n".join(dict.fromkeys(plan.failures.values())))
        return plan

    def extract_once(self) -> None:
        """Fill the cache with all the groups that a corpus needs, in one pass over its audio."""
        configs = self.configs.values()
        for key in dict.fromkeys(map(corpus_key, configs)):
            corpus_configs = [config for config in configs if corpus_key(config) == key]
            groups = {
                digest(group.definition()): group
                for config in corpus_configs
                if self.corpora.corpus(config).features is None
                for group in feature_groups(config, self.corpora.corpus(config))
            }
            with suppress(UserError):  # each run reports it as its own failure
                extract_features(
                    corpus_configs[0], self.corpora.corpus(corpus_configs[0]), list(groups.values())
                )
                for config in corpus_configs:
                    if config["condition"] or "_target_" in config["augmentation"]:
                        setup = PreparedRun.of(config, self.corpora.corpus(config))
                        setup.plan.prepare(self.corpora.features(config), make_workers(config))


def _compose(overrides: list[str]) -> Config:
    return canonical_config(compose_config("run", overrides))


def _sweep_name(config: Config, points: list[list[str]]) -> str:
    changing = {key_of(word) for point in points for word in point if word not in points[0]}
    varied = [key for key in map(key_of, points[0]) if key in changing]
    subject = None if "experiment" in changing else config.get("experiment")
    return "/".join(["sweep", subject or config["dataset"]["name"], *varied])
