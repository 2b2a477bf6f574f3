"""A search of the choices, and its score on speakers that it never saw."""

import dataclasses
import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from emolab import catalog
from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers
from emolab._runtime.progress import show_progress
from emolab.api.evaluating import EvaluationPlan, common_probes
from emolab.api.extracting import extract
from emolab.catalog import STEPS
from emolab.corpora.corpus import Corpus
from emolab.datasets.altered import FeatureSets
from emolab.datasets.features import Features
from emolab.errors import UserError
from emolab.evaluation.adaptation import with_adaptation
from emolab.evaluation.choices import make_learner
from emolab.evaluation.dataset import make_task
from emolab.evaluation.fit_cache import FitCache
from emolab.evaluation.learner import Learner
from emolab.evaluation.loop import cross_validate
from emolab.evaluation.memory import limit_workers_for_values
from emolab.evaluation.protocols import GivenFolds
from emolab.evaluation.result import Evaluation
from emolab.evaluation.statistics.comparison import Difference, paired_difference
from emolab.features.group import FeatureGroup
from emolab.features.selection import make_groups
from emolab.tuning.history import history
from emolab.tuning.plan import plan_searches
from emolab.tuning.search import Announce, Outcome, Searcher
from emolab.tuning.space import Configuration, Params, Space
from emolab.tuning.studies import StudyStorage
from emolab.tuning.tuned import TunedLearner

# From so many trials on, most feature options will be drawn, and are best extracted together.
MANY_TRIALS = 20
MOST_VARIANTS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The outcome of `tune`.

    Attributes
    ----------
    evaluation : Evaluation
        Of the whole procedure: each fold is fitted with what a search without its speakers chose.
    baseline : Evaluation
        Of the untuned set-up that every search starts from, on the same folds.
    winner : dict
        `features`, `group` and the steps, as the search on all rows chose them.
    trials : DataFrame
        That search's trials.
    gain : named tuple
        The paired `difference` from the baseline, with `low`, `high` and `p`.
    stability : Series
        For each of the winner's parameters, the share of the folds' searches that chose the same.
    space, outcome, searched : Space, Outcome, array
        The search space, the search that chose `winner`, and the rows that it saw.
    fold_winners : list of dict
        The configurations that `evaluation` used, one for each of the folds' searches.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> search = {"classifier": {"naive_bayes": {}, "gaussian": {}}}
    >>> tuning = emolab.tune(features, search=search, trials=2, selector="none", jobs=1)
    >>> len(tuning.trials), len(tuning.evaluation.predictions)
    (2, 120)
    """

    evaluation: Evaluation[Features]
    baseline: Evaluation
    space: Space
    outcome: Outcome
    searched: np.ndarray
    fold_winners: list[Configuration]

    def __repr__(self) -> str:
        return f"<Tuning: {self.evaluation!r}, untuned {self.baseline!r}>"

    @property
    def winner(self) -> Configuration:
        return self.space.configuration(self.outcome.winner)

    @property
    def trials(self) -> pd.DataFrame:
        return history(self.outcome.trials)

    @property
    def gain(self) -> Difference:
        return paired_difference(self.evaluation.predictions, self.baseline.predictions)

    @property
    def stability(self) -> pd.Series:
        searches = self.evaluation.tables["winners"].drop_duplicates("search")
        chosen = self.outcome.winner
        shares = {key: np.mean(searches.get(key) == value) for key, value in chosen.items()}
        return pd.Series(shares, name="share", dtype=float).rename_axis("setting")


@dataclass(frozen=True)
class TuningPlan:
    """A tuning that has been checked against its corpus, and awaits the features."""

    evaluation: EvaluationPlan
    space: Space
    trials: int
    holdout: float | None
    search_folds: int
    corpus_weights: str

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        base: Configuration,
        fixed: Collection[str],
        *,
        search: str | Mapping[str, Any] = "default",
        trials: int = 50,
        holdout: float | None = None,
        search_folds: int = 5,
        **settings: Any,
    ) -> TuningPlan:
        """`base` has the choices that hold where nothing is searched, and `fixed` those keys."""
        if not isinstance(trials, int) or trials < 1:
            raise UserError("trials must be 1 or more.")
        plan = EvaluationPlan.of(corpus, **settings, **catalog.learner_settings(base))
        if plan.conditions or plan.optimistic or plan.learning_curve:
            raise UserError("conditions, optimistic and learning_curve are for evaluate.")
        fixed = {*fixed, *(() if corpus.features is None else ("features", "group"))}
        space = Space(_ranges(search, base.get("learner")), base, fixed, make_task(corpus))
        return cls(
            plan, space, trials, holdout, search_folds, settings.get("corpus_weights", "equal")
        )

    def run(
        self,
        data: Features,
        workers: Workers,
        *,
        study_storage: StudyStorage | None = None,
        slots: int = 1,
        announce: Announce = lambda *_: None,
    ) -> Tuning:
        """`data` has the base's features."""
        plan, space = self.evaluation, self.space
        workers = plan.check(workers, data.corpus, data.groups, data.values.shape[1])
        # Any trial may draw a step that holds its rows in memory.
        workers = limit_workers_for_values(workers, data.values.size * (1 + len(plan.augmentation)))
        outer, searches = plan_searches(
            data, plan.splitter, self.search_folds, self.holdout, plan.seed
        )
        sets = None
        if {"features", "group"} <= set(space.fixed):
            data, _ = plan.prepare(data, workers)
        else:
            sets = FeatureSets(data, plan.augmentation)
            sets.fetch(self._likely_groups(), workers)
        with FitCache.temporary() as fit_cache:

            def build(configuration: Configuration) -> tuple[Features, Learner]:
                learner = make_learner(
                    data.corpus,
                    seed=plan.seed,
                    corpus_weights=self.corpus_weights,
                    **catalog.learner_settings(configuration),
                )
                features = (
                    sets.get(configuration["features"], configuration["group"]) if sets else data
                )
                trial = dataclasses.replace(plan, learner=learner)
                trial.check(workers, features.corpus, features.groups, features.values.shape[1])
                return features, with_adaptation(learner.sharing_fits(fit_cache), plan.adaptation)

            searcher = Searcher(
                space,
                build,
                self.trials,
                plan.seed,
                fit_cache,
                study_storage or StudyStorage(),
                announce,
            )
            with show_progress(f"Searching, {len(searches)} time(s)"):
                tuned = TunedLearner.searched(searcher, searches, workers, slots)
            local = dataclasses.replace(workers, cluster=None)
            probes = [*tuned.probes(), *common_probes(data.corpus, {})]
            evaluation = cross_validate(tuned, data, GivenFolds(outer), probes, workers=local)
            features, untuned = build(space.configuration(space.starts[0]))
            baseline = cross_validate(untuned, features, GivenFolds(outer), workers=workers)
        used = evaluation.tables["winners"]["search"].unique()
        winners = [space.configuration(tuned.outcomes[name].winner) for name in used]
        return Tuning(evaluation, baseline, space, tuned.outcomes[""], searches[0].rows, winners)

    def _likely_groups(self) -> list[FeatureGroup]:
        ranges, likely = self.space.ranges, list(self.space.starts)
        if self.trials >= MANY_TRIALS:
            options = {"features": ranges.get("features", [None])} | {
                f"{name}.{key}": values
                for name, own in ranges.get("group", {}).items()
                for key, values in (own or {}).items()
                if isinstance(values, list)
            }
            every = itertools.islice(itertools.product(*options.values()), MOST_VARIANTS)
            likely += [dict(zip(options, values, strict=True)) for values in every]
        wanted = {
            repr((own["features"], own["group"])): own
            for own in map(self.space.configuration, likely)
        }
        return [g for own in wanted.values() for g in make_groups(own["features"], own["group"])]


def _ranges(search: str | Mapping[str, Any], learner: Any) -> Mapping[str, Any]:
    """A learner's own file in conf/search, if it has one, takes the place of the default search."""
    ranges = catalog.read("search", search) if isinstance(search, str) else search
    name = learner.get("name") if isinstance(learner, Mapping) else None
    if name in catalog.choices("search") and ranges == catalog.read("search", "default"):
        return catalog.read("search", name)
    return ranges


@interruptible()
def tune(data: Corpus | Features, *, jobs: int | Workers | None = None, **settings: Any) -> Tuning:
    """Search the choices, nested: every speaker is tested by a search that never saw them.

    Parameters
    ----------
    data : Corpus or Features
        With a corpus, the features are searched too.
    jobs : int, optional
        Processes; all cores by default.
    **settings
        `trials` (50), `search` (a name of conf/search, or a dict like those files), `holdout`,
        `search_folds`, and what `evaluate` takes. `features`, and each step that you name, stay
        fixed.

    Returns
    -------
    Tuning

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> search = {"classifier": {"gaussian": {"pooling": {"low": 0.5, "high": 1.0}}}}
    >>> tuning = emolab.tune(features, search=search, trials=2, selector="none", jobs=1)
    >>> tuning.winner["classifier"]["name"]
    'gaussian'
    """
    corpus = data.corpus if isinstance(data, Features) else data
    defaults = {step: catalog.default(step) for step in ("features", *STEPS)}
    named: Params = {key: settings.pop(key) for key in (*defaults, "learner") if key in settings}
    base: Configuration = defaults | dict(make_task(corpus).default_steps) | named | {"group": {}}
    in_use = catalog.learner_settings(base)
    settings |= {step: named[step] for step in STEPS if step in named and step not in in_use}
    base = {key: base[key] for key in ("features", *in_use, "group")}
    fixed = {*named, *(("features", "group") if isinstance(data, Features) else ())}
    for key, choice in in_use.items():
        if isinstance(choice, str | Mapping):
            given = {"name": choice} if isinstance(choice, str) else dict(choice)
            fixed |= {f"{key}.{setting}" for setting in given if key in named}
            base[key] = {**given, **catalog.resolve(key, choice)}
    if isinstance(data, Features):
        base |= {"features": "+".join(g.name for g in data.groups) or base["features"]}
        base |= {"group": dict(data.settings)}
    plan, workers = TuningPlan.of(corpus, base, fixed, **settings), Workers.of(jobs)
    features = data if isinstance(data, Features) else extract(data, base["features"], jobs=workers)
    return plan.run(features, workers)
