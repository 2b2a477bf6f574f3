"""A saved model on labelled data: the second half of a fold."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emolab.api import heard
from emolab.api.altering import with_copies
from emolab.api.choices import Named, make_conditions
from emolab.api.evaluating import probes_for
from emolab.api.extracting import extract
from emolab.api.features import Features
from emolab.api.model import Model
from emolab.corpora.cells import examples
from emolab.corpora.corpus import Corpus
from emolab.corpora.joining import synonyms
from emolab.corpora.judgements.scales import on_one_scale
from emolab.corpora.judgements.voting import with_classes
from emolab.errors import UserError
from emolab.evaluation.dataset import Part
from emolab.evaluation.fitted import Fitted
from emolab.evaluation.loop import cross_validate
from emolab.evaluation.protocols import Fold, GivenFolds
from emolab.evaluation.result import Evaluation
from emolab.features.extraction import Progress
from emolab.interrupts import interruptible
from emolab.parallel import Workers


@dataclass(frozen=True)
class Trained:
    """A learner that has nothing left to learn."""

    fitted: Fitted

    def fit(self, train: Part) -> Fitted:
        return self.fitted


@dataclass(frozen=True, eq=False, repr=False)
class ModelTest(Evaluation):
    """An evaluation whose training rows are known only by what the model remembers."""

    data: Features
    #: How many of the rows were trained on, and the mask of those whose speaker was, if known.
    heard_audio: int = 0
    heard_speakers: np.ndarray | None = None

    @property
    def speaker_independent(self) -> bool:
        return self.heard_speakers is None or not self.heard_speakers.any()

    @property
    def notes(self) -> list[str]:
        speakers, audio = self.data.table["speaker"], self.heard_audio
        if self.heard_speakers is None:
            found = "This model does not record its training rows, so an overlap would go unseen."
        elif audio:
            found = f"The model was trained on {audio} of these {len(speakers)} utterances."
        elif self.heard_speakers.any():
            names = examples(speakers[self.heard_speakers].unique())
            found = f"The model was trained on other audio of speakers named {names}."
        else:
            found = "The model was trained on none of this audio, and on no speaker of these names."
        return [found, *super().notes]


@interruptible()
def test(
    model: Model,
    corpus: Corpus,
    *,
    conditions: Sequence[Named] = (),
    adaptation: Named | None = None,
    skip_bad_files: bool = False,
    seed: int = 0,
    jobs: int | Workers | None = None,
    progress: Progress | None = None,
) -> ModelTest:
    """Score a trained model on every row of a labelled corpus.

    Parameters
    ----------
    model : Model
        From `train` or `load_model`.
    corpus : Corpus
        Synonyms of the model's classes are joined, and rows of other classes left out. For a model
        of ratings, load it with `targets`.
    conditions, adaptation, skip_bad_files, seed, jobs
        As on the command line.

    Returns
    -------
    Evaluation
        Its `notes` say whether the model was trained on any of this audio or these speakers.

    Examples
    --------
    >>> women, men = (emolab.load_corpus("demo", where={"sex": sex}) for sex in ("female", "male"))
    >>> model = emolab.train(emolab.extract(women, "std.pitch"), selector="none")
    >>> emolab.test(model, men).speaker_independent
    True
    """
    workers, changes = Workers.of(jobs), make_conditions(conditions, seed)
    learner = Trained(model.adapted(adaptation))
    corpus = _with_ratings_of(model, corpus) if model.targets else _with_classes_of(model, corpus)
    if corpus.features is not None:
        raise UserError("A model labels audio, so it cannot be tested on dataset=table.")
    features = extract(
        corpus,
        model.groups,
        skip_bad_files=skip_bad_files,
        bandwidth=model.bandwidth,
        jobs=workers,
        progress=progress,
    )
    features = with_copies(features, (), changes, workers, progress)
    everything = Fold("test", np.arange(0), np.arange(len(features.table)))
    probes = probes_for(features.corpus, changes, trains=False)
    done = cross_validate(learner, features, GivenFolds([everything]), probes)
    task = done.task if model.targets else model.fitted.task
    overlap = _overlap(model, features)
    return ModelTest(task, done.predictions, features, done.results, probes, learner, *overlap)


def _overlap(model: Model, features: Features) -> tuple[int, np.ndarray | None]:
    if "speakers" in model.memory:
        audio = heard.heard_audio(model.memory, features)
        speakers = features.table["speaker"]
        known = heard.heard_names(model.memory, features) | speakers.isin(speakers[audio])
        return int(audio.sum()), known.to_numpy()
    # Format 1 knows its corpus only as a whole.
    if model.provenance.get("data_fingerprint") == features.labelled:
        return len(features.table), np.ones(len(features.table), dtype=bool)
    return 0, None


def _with_classes_of(model: Model, corpus: Corpus) -> Corpus:
    if corpus.targets:
        raise UserError("This model gives classes, not ratings. Leave dataset.targets unset.")
    own = set(corpus.table["label"])
    names = synonyms([own, set(model.classes)])
    theirs = {names.get(label, label): label for label in model.classes}
    mapping = {label: theirs.get(names.get(label, label)) for label in sorted(own)}
    kept = sorted({label for label in mapping.values() if label})
    if not kept:
        raise UserError(
            f"The model knows {', '.join(model.classes)}, and the corpus has "
            f"{examples(mapping, 10)}. Rename them with dataset.mapping."
        )
    findings = {
        "Tested on the classes": kept,
        "Read as the model's names": [f"{a} as {b}" for a, b in mapping.items() if b and a != b],
        "Left out, as the model does not know them": [a for a, b in mapping.items() if not b],
        "Not in this corpus, and so wrong wherever the model gives them": sorted(
            set(model.classes).difference(kept)
        ),
    }
    notes = [f"{what}: {', '.join(labels)}." for what, labels in findings.items() if labels]
    return with_classes(corpus, None, mapping).noting(" ".join(notes))


def _with_ratings_of(model: Model, corpus: Corpus) -> Corpus:
    if not corpus.targets or not set(corpus.targets) <= set(model.targets):
        raise UserError(
            f"This model gives ratings: set dataset.targets=[{','.join(model.targets)}]."
        )
    trained = Corpus(
        "the model's training data",
        pd.DataFrame(model.memory["ranges"], columns=model.targets),
        targets=tuple(model.targets),
        scales={target: tuple(ends) for target, ends in model.provenance["scales"].items()},
    )
    # A scale that is stated for this corpus alone is taken to be the model's too, if that fits.
    for target, (low, high) in corpus.scales.items():
        if trained.table[target].between(low, high).all() and target not in trained.scales:
            trained = dataclasses.replace(trained, scales={**trained.scales, target: (low, high)})
    return on_one_scale([trained, corpus])[1]
