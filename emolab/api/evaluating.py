"""`evaluate`: cross-validation of a learner."""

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
from emolab.datasets.altered import check_alterable, with_altered_features
from emolab.datasets.features import Features, check_inputs
from emolab.datasets.transcripts import with_transcripts
from emolab.errors import UserError
from emolab.evaluation.adaptation import Unlabelled, with_adaptation
from emolab.evaluation.choices import (
    MAX_LOSO_SPEAKERS,
    SPEAKER_FOLDS,
    default_protocol,
    make_learner,
    make_protocol,
)
from emolab.evaluation.dataset import make_task
from emolab.evaluation.fit_cache import FitCache
from emolab.evaluation.learner import Learner, Probe
from emolab.evaluation.loop import cross_validate, make_folds
from emolab.evaluation.memory import limit_processes, limit_workers_for_table
from emolab.evaluation.pipeline.learner import PipelineLearner
from emolab.evaluation.probes.baselines import ClassMeans, HumanCeiling
from emolab.evaluation.probes.conditions import Conditions
from emolab.evaluation.probes.layers import LayerCurve, layer_columns
from emolab.evaluation.probes.refits import LearningCurve, TransferMatrix
from emolab.evaluation.protocols import Fold, LeaveCorpusOut, Splitter
from emolab.evaluation.result import Evaluation
from emolab.evaluation.sentence_leakage import guard_sentences
from emolab.features.altered import Alteration
from emolab.features.group import FeatureGroup, column_names, reads_words

MANY_SPEAKERS = (
    f"With more than {MAX_LOSO_SPEAKERS} speakers, the default protocol is ten speaker folds. Use "
    "protocol=loso to leave out one speaker at a time."
)


@dataclass(frozen=True)
class EvaluationPlan:
    """An evaluation's settings, checked against its corpus before any features are extracted."""

    learner: Learner
    splitter: Splitter
    augmentation: Sequence[Alteration]
    conditions: Mapping[str, Alteration]
    adaptation: Unlabelled | None
    optimistic: bool
    learning_curve: bool
    layer_curve: bool
    metric: str | None
    seed: int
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
        layer_curve: bool = False,
        metric: str | None = None,
        seed: int = 0,
        **learner_settings: Any,
    ) -> Self:
        make_task(corpus, metric)  # rejects an unknown metric
        learner = make_learner(corpus, seed=seed, **learner_settings)
        if optimistic and not (isinstance(learner, PipelineLearner) and learner.ranks_subsets):
            raise UserError("optimistic=true needs selector=sffs, and no cascade.")
        method = build_optional("adaptation", adaptation)
        if isinstance(method, Unlabelled) and not corpus.targets:
            method.shares_of(sorted(corpus.table["label"].unique()))  # rejects unknown classes
        if optimistic and (len(corpus.targets) > 1 or method):
            raise UserError("optimistic=true takes classes or a single target, and no adaptation.")
        if learning_curve and corpus.table["speaker"].nunique() < 3:
            raise UserError("learning_curve=true needs three speakers or more.")
        if layer_curve and learner.reads != ("features",):
            raise UserError("layer_curve=true needs a learner on features, such as the pipeline.")
        default = default_protocol(corpus.table)
        splitter = make_protocol(default if protocol is None else protocol, seed)
        uses_default_kfold = default == SPEAKER_FOLDS and splitter == make_protocol(default, seed)
        return cls(
            learner,
            splitter,
            build_optional("augmentation", augmentation, seed) or (),
            make_conditions(conditions, seed),
            method,
            optimistic,
            learning_curve,
            layer_curve,
            metric,
            seed,
            (MANY_SPEAKERS,) if uses_default_kfold else (),
        )

    def check(
        self, workers: Workers, corpus: Corpus, groups: Sequence[FeatureGroup], width: int
    ) -> Workers:
        """Reject missing inputs or too little memory. Returns `workers`, limited to the memory.

        The commands call this before extraction too, with the expected number of features.
        """
        check_inputs(self.learner.reads, corpus, groups)
        if self.augmentation or self.conditions:
            check_alterable(corpus)
        reads_audio = "audio" in self.learner.reads or any("audio" in g.reads for g in groups)
        if self.conditions and groups and not reads_audio:
            raise UserError(
                "conditions alter the audio, and this run reads only the corpus's transcripts. To "
                "transcribe the altered audio, set group.text.asr=openai/whisper-small."
            )
        if self.layer_curve:
            layer_columns(
                pd.Index(
                    column_names(groups) if corpus.features is None else corpus.features.columns
                )
            )
        rows = len(corpus.table) * (1 + len(self.augmentation))
        workers = self.learner.limit_workers(workers, rows, width)
        if self.adaptation and large.is_large((rows, width)):
            # Each corpus in a test fold is adapted separately.
            names = corpus.table.reindex(columns=["corpus"], fill_value="")["corpus"]
            corpora, folds = pd.factorize(names)[0], self.splitter.split(corpus.table)
            max_rows = max(int(np.bincount(corpora[Fold(*fold).test]).max()) for fold in folds)
            workers = limit_workers_for_table(
                workers, max_rows, width, "Adaptation", of_test_rows=True
            )
        return workers if self.learner.forkable else limit_processes(workers, 1)

    def reads_words(self, groups: Sequence[FeatureGroup]) -> bool:
        return self.learner.reads_words or reads_words(groups)

    def with_transcripts(self, features: Features, workers: Workers) -> Features:
        """The folds and their guard need the words, also if only a member transcribes them."""
        if "transcript" in features.table or not features.corpus.has_audio:
            return features
        return with_transcripts(features, self.learner.feature_groups, workers)

    def guard_sentences(self, features: Features, folds: Sequence[Fold]) -> list[str]:
        """Refuse folds whose sentences could be memorised, or return a note on them."""
        reads, allowed = self.reads_words(features.groups), features.allow_confounds
        return guard_sentences(features.corpus, folds, reads_words=reads, allowed=allowed)

    def prepare(self, features: Features, workers: Workers) -> tuple[Features, Workers]:
        """Add the augmented copies and the conditions. Also returns the workers for fitting."""
        limited = self.check(workers, features.corpus, features.groups, features.values.shape[1])
        features = dataclasses.replace(features, metric=self.metric)
        return with_altered_features(features, self.augmentation, self.conditions, workers), limited

    def run(
        self,
        features: Features,
        workers: Workers,
        *,
        fit_cache: FitCache | None = None,
        head_start: float = 0.0,
    ) -> Evaluation[Features]:
        features = self.with_transcripts(features, workers)
        folds = make_folds(features, self.splitter)
        remarks = (*self.remarks, *self.guard_sentences(features, folds))
        data, workers = self.prepare(features, workers)
        unadapted = self.learner.sharing_fits(fit_cache) if fit_cache else self.learner
        with unadapted.running(data, workers, [fold.train for fold in folds]) as (ready, workers):
            learner = with_adaptation(ready, self.adaptation)
            probes = self._probes(learner, data)
            evaluation = cross_validate(
                learner, data, folds, probes, workers=workers, head_start=head_start
            )
        finished = with_adaptation(unadapted, self.adaptation)
        return dataclasses.replace(evaluation, learner=finished, remarks=remarks)

    def _probes(self, learner: Learner, data: Features) -> list[Probe]:
        probes = [*learner.probes(), *common_probes(data.corpus, self.conditions)]
        if self.optimistic and isinstance(learner, PipelineLearner):
            with threadpool_limits(1):
                probes.append(learner.optimistic_probe(data))
        if self.learning_curve:
            probes.append(LearningCurve(learner, self.seed))
        if isinstance(self.splitter, LeaveCorpusOut) and self.splitter.matrix:
            probes.append(TransferMatrix(learner))
        if self.layer_curve:
            probes.append(LayerCurve(learner, layer_columns(data.values.columns)))
        return probes


def common_probes(
    corpus: Corpus, conditions: Mapping[str, Alteration], *, trains: bool = True
) -> list[Probe]:
    """The probes that apply to any learner."""
    probes: list[Probe] = []
    if trains and corpus.targets and corpus.table["label"].any():
        probes.append(ClassMeans())
    if corpus.judgements is not None:
        probes.append(HumanCeiling(corpus.judgements))
    if conditions:
        snr = {name: getattr(alteration, "snr", None) for name, alteration in conditions.items()}
        probes.append(Conditions({name: ratio for name, ratio in snr.items() if ratio is not None}))
    return probes


@interruptible()
def evaluate(
    features: Features, *, jobs: int | Workers | None = None, **settings: Any
) -> Evaluation:
    """Cross-validate a learner. Every step is fitted on each fold's training rows only.

    Parameters
    ----------
    features : Features
        From `extract`.
    jobs : int, optional
        Processes; all cores by default. No result depends on it.
    **settings
        As on the command line. `learner` takes a name, a dict with a name and settings, or a
        `Learner`. The default is a pipeline, whose steps `normalization`, `discretization`,
        `selector`, `balancing` and `classifier` each take a name, a dict such as {"name": "sffs",
        "n_features": 20}, or any scikit-learn estimator. `protocol` takes a name, a dict or any
        scikit-learn splitter. `metric` is the key of the primary metric, such as "macro_f1". The
        others are `augmentation`, `conditions`, `adaptation`, `optimistic`, `learning_curve`,
        `layer_curve`, `corpus_weights` and `seed`.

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
    return EvaluationPlan.of(features.corpus, **settings).run(features, Workers.of(jobs))
