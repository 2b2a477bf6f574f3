"""The validated settings of a tuning, and its execution. `tune` and its command share this."""

import dataclasses
import functools
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from emolab import catalog
from emolab._runtime.parallel import Workers
from emolab._runtime.progress import show_progress
from emolab.api.evaluating import EvaluationPlan, common_probes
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
from emolab.evaluation.protocols import Fold, GivenFolds, SpeakerSentenceFolds
from emolab.evaluation.sentence_leakage import REMEDY, find_sentence_leak
from emolab.tuning.folds import Search, plan_searches
from emolab.tuning.learner import TunedLearner
from emolab.tuning.result import Tuning
from emolab.tuning.search import Announce, Searcher
from emolab.tuning.space import Configuration, Space, read_search
from emolab.tuning.studies import StudyStorage


@dataclass(frozen=True)
class TuningPlan:
    """A tuning's settings, checked against its corpus before any features are extracted."""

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
        """`base` is the configuration that trials modify. The keys in `fixed` are not searched."""
        if not isinstance(trials, int) or trials < 1:
            raise UserError("trials must be 1 or more.")
        plan = EvaluationPlan.of(corpus, **settings, **catalog.learner_settings(base))
        if plan.conditions or plan.optimistic or plan.learning_curve or plan.layer_curve:
            raise UserError(
                "tune does not take conditions, optimistic, learning_curve or layer_curve."
            )
        fixed = {*fixed, *(() if corpus.features is None else ("features", "group"))}
        fixed |= {"features"} if corpus.text_only else set()  # the usual choices read audio
        task = make_task(corpus, plan.metric)
        space = Space(read_search(search, base.get("learner")), base, fixed, task)
        return cls(
            plan, space, trials, holdout, search_folds, settings.get("corpus_weights", "equal")
        )

    def _plan_searches(self, data: Features) -> tuple[list[Fold], list[Search], list[str]]:
        """The outer folds, the searches, and any note on sentences that leak."""
        plan = self.evaluation
        settings = (data, plan.splitter, self.search_folds, self.holdout, plan.seed)
        outer, searches = plan_searches(*settings)
        remarks = plan.guard_sentences(data, outer)
        # A test set may have new sentences, while the training speakers share a script.
        if plan.reads_words(data.groups) and not remarks and _inner_folds_leak(data, searches):
            _, searches = plan_searches(*settings, SpeakerSentenceFolds(random_state=plan.seed))
        return outer, searches, remarks

    def run(
        self,
        data: Features,
        workers: Workers,
        *,
        study_storage: StudyStorage | None = None,
        slots: int = 1,
        announce: Announce = lambda *_: None,
    ) -> Tuning:
        """Run the searches and evaluate them. `data` has the features of the base configuration."""
        plan, space = self.evaluation, self.space
        data = dataclasses.replace(data, metric=plan.metric)
        workers = plan.check(workers, data.corpus, data.groups, data.values.shape[1])
        # Any trial may choose a step that holds its rows in memory.
        workers = limit_workers_for_values(workers, data.values.size * (1 + len(plan.augmentation)))
        data = plan.with_transcripts(data, workers)
        outer, searches, remarks = self._plan_searches(data)
        feature_sets = None
        if {"features", "group"} <= set(space.fixed):
            data, _ = plan.prepare(data, workers)
        else:
            feature_sets = FeatureSets(data, plan.augmentation)
            if "features" in plan.learner.reads:
                feature_sets.fetch(space.likely_groups(self.trials), workers)
            else:
                data, _ = plan.prepare(data, workers)

        @functools.cache
        def is_safe_for_words() -> bool:
            if plan.reads_words(data.groups):  # the folds were planned for it
                return True
            leaks = remarks or _inner_folds_leak(data, searches)
            return "transcript" in data.table and (data.allow_confounds or not leaks)

        # For an estimate of the time: pruning saves about half of the trials' inner folds.
        fits = [fold.train for search in searches for fold in search.folds]
        fits *= math.ceil(self.trials / 2)
        with (
            FitCache.temporary() as fit_cache,
            plan.learner.running(data, workers, fits) as (_, workers),
        ):

            def build(configuration: Configuration) -> tuple[Features, Learner]:
                learner = make_learner(
                    data.corpus,
                    seed=plan.seed,
                    corpus_weights=self.corpus_weights,
                    **catalog.learner_settings(configuration),
                )
                features = (
                    feature_sets.get(
                        configuration["features"], configuration["group"], learner.reads
                    )
                    if feature_sets
                    else data
                )
                trial_plan = dataclasses.replace(plan, learner=learner)
                if trial_plan.reads_words(features.groups) and not is_safe_for_words():
                    raise UserError(f"A trial that reads the words could memorise them. {REMEDY}")
                trial_plan.check(
                    workers, features.corpus, features.groups, features.values.shape[1]
                )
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
            with show_progress(f"Running {len(searches)} search(es)"):
                tuned = TunedLearner.from_searches(searcher, searches, workers, slots)
            local = dataclasses.replace(workers, cluster=None)
            probes = [*tuned.probes(), *common_probes(data.corpus, {})]
            evaluation = cross_validate(tuned, data, GivenFolds(outer), probes, workers=local)
            features, untuned = build(space.configuration(space.starts[0]))
            baseline = cross_validate(untuned, features, GivenFolds(outer), workers=workers)
        evaluation = dataclasses.replace(evaluation, remarks=remarks)
        used_searches = evaluation.tables["winners"]["search"].unique()
        winners = [space.configuration(tuned.outcomes[name].winner) for name in used_searches]
        return Tuning(evaluation, baseline, space, tuned.outcomes[""], searches[0].rows, winners)


def _inner_folds_leak(data: Features, searches: list[Search]) -> bool:
    folds = [Fold("", fold.train, fold.test) for fold in searches[0].folds]
    return find_sentence_leak(data.corpus, folds) is not None
