"""Features become an evaluation."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from emolab._runtime import large
from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers
from emolab.alterations.conditions import make_conditions
from emolab.catalog import Named, build_optional
from emolab.corpora.corpus import Corpus
from emolab.datasets.altered import with_altered_features
from emolab.datasets.features import Features
from emolab.errors import UserError
from emolab.evaluation.adaptation import Adapted, Unlabelled
from emolab.evaluation.choices import (
    MOST_LEFT_OUT,
    SPEAKER_FOLDS,
    default_protocol,
    make_learner,
    make_protocol,
)
from emolab.evaluation.fit_cache import FitCache
from emolab.evaluation.learner import Learner
from emolab.evaluation.loop import cross_validate
from emolab.evaluation.memory import holding_test_rows, limit_workers
from emolab.evaluation.pipeline.learner import PipelineLearner
from emolab.evaluation.pipeline.probes import (
    BinCounts,
    ChosenSettings,
    Optimistic,
    SelectedFeatures,
    SubsetSizes,
)
from emolab.evaluation.probes.baselines import ClassMeans, HumanCeiling
from emolab.evaluation.probes.conditions import Conditions
from emolab.evaluation.probes.refits import LearningCurve, TransferMatrix
from emolab.evaluation.protocols import Fold, LeaveCorpusOut, Splitter
from emolab.evaluation.result import Evaluation, Probe
from emolab.features.altered import Alteration
from emolab.learn.tags import abilities

MANY_SPEAKERS = (
    f"With more than {MOST_LEFT_OUT} speakers, the default protocol is ten speaker folds. "
    "protocol=loso leaves out one speaker at a time."
)


@dataclass(frozen=True)
class EvaluationPlan:
    """An evaluation that has been checked against its corpus, and awaits the features."""

    recipe: PipelineLearner
    splitter: Splitter
    augmentation: Sequence[Alteration]
    conditions: Mapping[str, Alteration]
    adaptation: Unlabelled | None
    optimistic: bool
    learning_curve: bool
    remarks: tuple[str, ...]

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        *,
        protocol: Any = None,
        augmentation: Named | None = None,
        conditions: Sequence[Named] = (),
        adaptation: Named | None = None,
        optimistic: bool = False,
        learning_curve: bool = False,
        seed: int = 0,
        **steps: Any,
    ) -> Self:
        recipe = make_learner(corpus, seed=seed, **steps)
        if optimistic and not abilities(dict(recipe.steps()).get("selector")).ranks_subsets:
            raise UserError("optimistic=true needs selector=sffs, and no cascade.")
        method = build_optional("adaptation", adaptation)
        if isinstance(method, Unlabelled) and not corpus.targets:
            method.shares_of(sorted(corpus.table["label"].unique()))  # refuses unknown classes
        if optimistic and (len(corpus.targets) > 1 or method):
            raise UserError("optimistic=true takes classes or a single target, and no adaptation.")
        if learning_curve and corpus.table["speaker"].nunique() < 3:
            raise UserError("learning_curve=true needs three speakers or more.")
        usual = default_protocol(corpus.table)
        splitter = make_protocol(usual if protocol is None else protocol, seed)
        in_tens = usual == SPEAKER_FOLDS and splitter == make_protocol(usual, seed)
        return cls(
            recipe,
            splitter,
            build_optional("augmentation", augmentation, seed) or (),
            make_conditions(conditions, seed),
            method,
            optimistic,
            learning_curve,
            (MANY_SPEAKERS,) if in_tens else (),
        )

    def altered(self, data: Features, workers: Workers) -> Features:
        self.check_memory(workers, data.corpus, data.values.shape[1])
        return with_altered_features(data, self.augmentation, self.conditions, workers)

    def check_memory(self, workers: Workers, corpus: Corpus, width: int) -> Workers:
        """For so many features of `corpus`. Work that this machine cannot hold is refused."""
        rows = len(corpus.table) * (1 + len(self.augmentation))
        workers = limit_workers(workers, self.recipe, rows, width)
        if not (self.adaptation and large.is_large((rows, width))):
            return workers
        # Each corpus of a test fold is adapted by itself.
        corpora = pd.factorize(corpus.table.reindex(columns=["corpus"], fill_value="")["corpus"])[0]
        folds = [Fold(*fold) for fold in self.splitter.split(corpus.table)]
        most = max(np.bincount(corpora[fold.test]).max() for fold in folds)
        return holding_test_rows(workers, int(most), width, "Adaptation")

    def learner(self, recipe: PipelineLearner) -> Learner:
        return Adapted(recipe, self.adaptation) if self.adaptation else recipe

    def run(
        self,
        data: Features,
        workers: Workers,
        *,
        probes: Sequence[Probe] = (),
        fit_cache: FitCache | None = None,
        head_start: float = 0.0,
    ) -> Evaluation:
        """`data` comes from `altered`."""
        recipe = dataclasses.replace(self.recipe, fit_cache=fit_cache)
        learner = self.learner(recipe)
        workers = self.check_memory(workers, data.corpus, data.values.shape[1])
        probes = [
            *([] if self.adaptation else [SubsetSizes()]),  # whose outputs are never adapted
            *(SelectedFeatures(), BinCounts(), ChosenSettings()),
            *probes_for(data.corpus, self.conditions),
            *probes,
        ]
        if self.optimistic:
            with threadpool_limits(1):
                probes.append(Optimistic(recipe, data))
        if self.learning_curve:
            probes.append(LearningCurve(learner, recipe.seed))
        if isinstance(self.splitter, LeaveCorpusOut) and self.splitter.matrix:
            probes.append(TransferMatrix(learner))
        evaluation = cross_validate(
            learner, data, self.splitter, probes, workers=workers, head_start=head_start
        )
        return dataclasses.replace(evaluation, remarks=self.remarks)


def probes_for(
    corpus: Corpus, conditions: Mapping[str, Alteration], *, trains: bool = True
) -> list[Probe]:
    """Those that any learner can be asked."""
    probes: list[Probe] = []
    if trains and corpus.targets and corpus.table["label"].any():
        probes.append(ClassMeans())
    if corpus.judgements is not None:
        probes.append(HumanCeiling(corpus.judgements))
    if conditions:
        snr = {name: getattr(change, "snr", None) for name, change in conditions.items()}
        probes.append(Conditions({name: ratio for name, ratio in snr.items() if ratio is not None}))
    return probes


@interruptible()
def evaluate(
    features: Features, *, jobs: int | Workers | None = None, **settings: Any
) -> Evaluation:
    """Cross-validate one pipeline, with every step fitted inside each training fold.

    Parameters
    ----------
    features : Features
        From `extract`.
    jobs : int, optional
        Processes; all cores by default. No result depends on it.
    **settings
        As on the command line. The steps `normalization`, `discretization`, `selector`,
        `balancing` and `classifier` each take a name, a dict such as {"name": "sffs",
        "n_features": 20}, or any scikit-learn estimator or pipeline. `protocol` takes a name, a
        dict or any scikit-learn splitter. Further: `augmentation`, `conditions`, `adaptation`,
        `optimistic`, `learning_curve`, `corpus_weights` and `seed`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from sklearn.model_selection import GroupKFold
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> evaluation = emolab.evaluate(features, selector="none", protocol=GroupKFold(3), jobs=1)
    >>> len(evaluation.by("fold"))
    3
    """
    if not isinstance(features, Features):
        raise UserError("evaluate takes features, as in evaluate(emolab.extract(corpus)).")
    design, workers = EvaluationPlan.of(features.corpus, **settings), Workers.of(jobs)
    return design.run(design.altered(features, workers), workers)
