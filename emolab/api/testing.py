"""`test`: the scores of a trained model on a labelled corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers, on_cores
from emolab.alterations.conditions import make_conditions
from emolab.api.evaluating import common_probes
from emolab.catalog import Named, build_optional
from emolab.corpora.corpus import Corpus
from emolab.datasets.altered import with_altered_features
from emolab.datasets.features import Features, check_inputs
from emolab.datasets.measuring import measure_corpus
from emolab.datasets.transcripts import with_transcripts
from emolab.errors import UserError
from emolab.evaluation.adaptation import AdaptedLearner, AdaptedPredictor
from emolab.evaluation.dataset import Subset, check_labelled
from emolab.evaluation.learner import Learner, Predictor
from emolab.evaluation.loop import run_fold
from emolab.evaluation.protocols import Fold
from emolab.evaluation.result import Evaluation
from emolab.features.group import for_prediction
from emolab.models.matching import align_class_names, align_rating_scales
from emolab.models.model import Model
from emolab.models.train_overlap import NOT_RECORDED, Overlap, find_overlap


@dataclass(frozen=True)
class _PrefittedLearner(Learner):
    """A learner whose `fit` returns a trained model's predictor."""

    model: Model

    @property
    def reads(self) -> tuple[str, ...]:
        return self.model.reads

    def fit(self, train: Subset) -> Predictor:
        return self.model.predictor

    def limit_workers(self, workers: Workers, rows: int, width: int) -> Workers:
        return workers


class _CorpusAdaptedPredictor(AdaptedPredictor):
    """Adapts to all rows of the dataset, so that predictions do not depend on which are scored."""

    def predict(self, rows: Subset) -> pd.DataFrame:
        return super().predict(rows.dataset.subset()).iloc[rows.rows].reset_index(drop=True)


class _CorpusAdaptedLearner(AdaptedLearner):
    def fit(self, train: Subset) -> Predictor:
        predictor = self.learner.fit(train)
        return _CorpusAdaptedPredictor(predictor.task, predictor, self.method)


@dataclass(frozen=True, eq=False, repr=False)
class ModelTest(Evaluation[Features]):
    """The evaluation of a saved model, whose training data is known only by stored hashes."""

    overlap: Overlap = NOT_RECORDED
    trained_on_synthetic: bool = False

    @property
    def speaker_independent(self) -> bool | None:
        return None if self.overlap.speakers is None else not self.overlap.speakers

    @property
    def tags(self) -> dict[str, bool | None]:
        return super().tags | {
            "trained_on_test": self.overlap.utterances > 0,
            "synthetic": self.data.corpus.synthetic or self.trained_on_synthetic,
        }

    @property
    def notes(self) -> list[str]:
        return [self.overlap.note, *super().notes]


@interruptible()
def test(
    model: Model,
    corpus: Corpus,
    *,
    conditions: Sequence[Named] = (),
    adaptation: Named | None = None,
    metric: str | None = None,
    separate_speakers: bool = False,
    skip_bad_files: bool = False,
    seed: int = 0,
    jobs: int | Workers | None = None,
) -> ModelTest:
    """Score a trained model on every row of a labelled corpus.

    Parameters
    ----------
    model : Model
        From `train` or `load_model`.
    corpus : Corpus
        Synonyms of the model's classes are renamed. Rows of other classes are not scored. For a
        model of ratings, load it with `targets`.
    conditions : list of str or dict
        Also score altered audio, as in ["noise", {"name": "gain", "db": -10}].
    adaptation : str or dict, optional
        {"name": "unlabelled", "shares": "even"} adapts the outputs to the corpus, without labels.
    metric : str, optional
        The key of the primary metric, such as "macro_f1". The default is UA recall, or CCC.
    separate_speakers : bool
        Treat a test speaker with the name of a training speaker as a different person.
    skip_bad_files : bool
        Leave out unusable files. Otherwise one `UserError` lists them all.
    seed : int
        The random seed of the conditions.
    jobs : int, optional
        Processes; all cores by default.

    Returns
    -------
    Evaluation
        Its `notes` say whether the model was trained on any of this audio or these speakers.

    Examples
    --------
    >>> women, men = (emolab.load_corpus("demo", where={"sex": sex}) for sex in ("female", "male"))
    >>> model = emolab.train(emolab.extract(women, "std.zcr", jobs=1), selector="none", jobs=1)
    >>> emolab.test(model, men, jobs=1).speaker_independent
    True
    """
    if not (isinstance(model, Model) and isinstance(corpus, Corpus)):
        raise UserError("test takes a model and a corpus: test(load_model(...), load_corpus(...)).")
    if corpus.features is not None:
        raise UserError("A model takes audio, so it cannot be tested on dataset=table.")
    workers, alterations = Workers.of(jobs), make_conditions(conditions, seed)
    method = build_optional("adaptation", adaptation)
    model_task = model.predictor.task.with_metric(metric)
    check_labelled(corpus)
    # As in `predict`, a model that needs words takes the corpus's, or else transcribes.
    groups = for_prediction(
        model.groups, has_audio=corpus.has_audio, has_text="transcript" in corpus.table
    )
    check_inputs(model.reads, corpus, groups)
    corpus = (align_rating_scales if model.targets else align_class_names)(model, corpus)
    # Adaptation also gets the rows of unknown classes, since removing them would use test labels.
    if not method:
        corpus = corpus.take(_can_be_scored(model, corpus))
    band = model.bandwidth if corpus.has_audio else None
    features = measure_corpus(corpus, groups, band, workers, skip_bad_files, trains=False)
    features = with_transcripts(features, groups, workers)
    features = with_altered_features(replace(features, metric=metric), (), alterations, workers)
    scorable = _can_be_scored(model, features.corpus)
    scored, probes = (
        features.take(scorable),
        common_probes(features.corpus, alterations, trains=False),
    )
    learner = (
        _CorpusAdaptedLearner(_PrefittedLearner(model), method)
        if method
        else _PrefittedLearner(model)
    )
    with on_cores(workers.count):
        result = run_fold(learner, features, probes, _test_fold(scorable))
    results = [result._replace(fold=_test_fold(scorable[scorable]))]
    return ModelTest(
        scored.task if model.targets else model_task,
        Evaluation.of(scored, results).predictions,
        scored,
        results,
        probes,
        learner,
        find_overlap(model, scored, separate_speakers=separate_speakers),
        model.provenance["synthetic"],
    )


def _can_be_scored(model: Model, corpus: Corpus) -> np.ndarray:
    known = corpus.table["label"].isin(model.classes).to_numpy() | bool(model.targets)
    if not known.any():
        raise UserError("No usable audio is left of the classes that the model knows.")
    return known


def _test_fold(rows: np.ndarray) -> Fold:
    return Fold("test", np.arange(0), np.flatnonzero(rows))
