"""A trained model: audio in, labels out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers
from emolab._runtime.progress import uncounted, watched
from emolab.blocks import Blocks
from emolab.catalog import Named, build_optional
from emolab.corpora.corpus import Corpus
from emolab.corpora.loading import load_corpus
from emolab.datasets.measuring import mostly_undefined, naming, unusable
from emolab.dsp.bandwidth import Band
from emolab.dsp.samples import RATE, from_array, from_stream
from emolab.dsp.speech import cut_at_pauses, holds_speech
from emolab.errors import UserError
from emolab.evaluation.adaptation import Adapter
from emolab.evaluation.learner import Predictor
from emolab.evaluation.tasks.classes import Classes
from emolab.features.altered import band_limited
from emolab.features.extraction import measure_all
from emolab.features.group import FeatureGroup
from emolab.features.selection import GroupSettings
from emolab.models.inference import Batch, Recordings, audio_paths, file_notes

# Files up to this length, or up to the longest training utterance, are one utterance.
WHOLE_SECONDS = 30.0


@dataclass(frozen=True, eq=False)
class Model:
    """Feature groups and the steps fitted on them. `train` and `load_model` make one.

    Attributes
    ----------
    classes, targets : list of str
        What it predicts: classes or ratings. The other list is empty.
    provenance : dict
        The training corpus, the steps, the seed and the libraries' versions.
    groups, settings : list of FeatureGroup, dict
        What measures the features, as in `Features`.
    fitted : Fitted
        Its `pipelines` hold the fitted steps for the label, or for each rating.
    bandwidth : float, pair of floats or None
        Hz, if its training audio was filtered, as all that it hears then is.
    longest_seconds : float
        The length of its longest training utterance.
    spread : array
        Each feature's standard deviation in training.
    memory : dict of str to array
        Summaries of its training rows.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> model = emolab.train(features, selector="none", jobs=1)
    >>> list(model.predict(features.table["file"][0], jobs=1).columns[:5])
    ['file', 'start', 'end', 'label', 'p_anger']
    """

    groups: list[FeatureGroup]
    settings: GroupSettings
    fitted: Predictor
    spread: np.ndarray
    longest_seconds: float
    provenance: dict[str, Any]
    bandwidth: Band | None = None
    memory: dict[str, np.ndarray] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Model of {self.provenance['corpus']}: {', '.join(self.classes or self.targets)}>"

    @property
    def classes(self) -> list[str]:
        """Empty for a model of ratings."""
        return list(self.fitted.task.classes) if isinstance(self.fitted.task, Classes) else []

    @property
    def targets(self) -> list[str]:
        """The ratings that it gives; empty for a model of classes."""
        return list(self.fitted.task.parts())

    @cached_property
    def _heard_groups(self) -> list[FeatureGroup]:
        return band_limited(self.groups, self.bandwidth)

    def adapted(self, adaptation: Named | None) -> Predictor:
        """The fitted steps, set to adapt to the rows that they are given together.

        Parameters
        ----------
        adaptation : str, dict or None
            As for `predict`.

        Returns
        -------
        Fitted
        """
        method = build_optional("adaptation", adaptation)
        return replace(self.fitted, adapt=Adapter(method)) if method else self.fitted

    @interruptible()
    @watched("Labelling")
    def predict(
        self,
        audio: str | Path | Iterable[str | Path] | Corpus | pd.DataFrame,
        *,
        pause: float = 0.4,
        adaptation: Named | None = None,
        skip_bad_files: bool = False,
        jobs: int | Workers | None = None,
        cache: Path | None = None,
    ) -> pd.DataFrame:
        """Label files, folders or a corpus.

        Parameters
        ----------
        audio : path, paths, Corpus or DataFrame
            Long files are cut at their pauses. A corpus's row is one utterance, however long. A
            table is read as by `load_corpus`, and needs no labels.
        pause : float
            The seconds without speech that end an utterance.
        adaptation : str or dict, optional
            {"name": "unlabelled", "shares": "even"} adapts to all the audio as one new corpus.
        skip_bad_files : bool
            Leave out unusable files. Otherwise one `UserError` lists them all.
        jobs : int, optional
            Processes; all cores by default.
        cache : Path, optional
            Another folder for the cache of features than the usual one.

        Returns
        -------
        DataFrame
            `file`, `start`, `end`, and then the columns of `predict_features`, which are empty for
            a file without speech. `attrs["notes"]` names such files, those that were skipped, and
            those with gaps, several sound tracks or a different voice on each channel.

        Examples
        --------
        >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
        >>> model = emolab.train(features, selector="none", jobs=1)
        >>> files = features.table["file"][:3].tolist()
        >>> model.predict(files, jobs=1)["file"].tolist() == files
        True
        """
        fitted = self.adapted(adaptation)
        recordings = Recordings(self._heard_groups, Workers.of(jobs), cache)
        if isinstance(audio, pd.DataFrame):
            audio = load_corpus(audio.assign(label="any"))
        if isinstance(audio, Corpus):
            batches = recordings.utterances(audio.table)
        else:
            whole_seconds = max(WHOLE_SECONDS, self.longest_seconds)
            batches = recordings.measure(audio_paths(audio), whole_seconds, pause)
        tables, doubtful, measured, notes = [], [], [], []
        for places, values in _as_one(batches) if fitted.adapt else batches:
            spoken = ~places["silent"].to_numpy()
            outputs = _outputs(fitted, values, spoken, places)
            notes += outputs.attrs.pop("notes", [])
            tables.append(places[["file", "start", "end"]].join(outputs))
            doubtful.append(places[mostly_undefined(values, self.groups) & spoken])
            measured.append(places)
        skipped = recordings.unusable
        if len(skipped) and not (skip_bad_files and tables):
            raise unusable(skipped)
        predictions = pd.concat(tables, ignore_index=True)
        if not isinstance(audio, Corpus):  # whose rows keep their order
            predictions = predictions.sort_values(["file", "start"], ignore_index=True)
        places = pd.concat(measured, ignore_index=True)
        findings = {
            "were left out as unusable": skipped,
            "have many undefined features, so their labels are doubtful": pd.concat(doubtful),
            "hold no speech, and have no label": places[places["silent"]],
        }
        notes += [naming(rows, what) for what, rows in findings.items() if len(rows)]
        predictions.attrs["notes"] = notes + file_notes(places)
        return predictions

    def predict_samples(self, samples: ArrayLike, rate: float = RATE) -> pd.Series:
        """Label one utterance.

        Parameters
        ----------
        samples : array of shape (samples,) or (samples, channels)
            Floats from -1 to 1, or integers such as int16.
        rate : float
            The sample rate in Hz.

        Returns
        -------
        Series
            A row as of `predict_features`, which is empty if nothing is spoken.

        Examples
        --------
        >>> import soundfile
        >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
        >>> model = emolab.train(features, selector="none", jobs=1)
        >>> samples, rate = soundfile.read(features.table["file"][0])
        >>> model.predict_samples(samples, rate)["label"] in model.classes
        True
        """
        mono = from_array(samples, rate)
        values, spoken = measure_all(self._heard_groups, mono)[None], np.array([holds_speech(mono)])
        return _outputs(self.fitted, values, spoken, pd.DataFrame(index=[0])).iloc[0]

    def predict_stream(
        self, blocks: Iterable[ArrayLike], rate: float = RATE, *, pause: float = 0.4
    ) -> Iterator[dict[str, Any]]:
        """Label blocks of samples as they arrive.

        Parameters
        ----------
        blocks : iterable of arrays
            Of any lengths, each like the samples of `predict_samples`.
        rate : float
            The sample rate in Hz.
        pause : float
            The seconds without speech that end an utterance.

        Yields
        ------
        dict
            As soon as a pause ends an utterance: its `start` and `end` in seconds, and `label` and
            `probabilities`, or `ratings`.

        Examples
        --------
        >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
        >>> model = emolab.train(features, selector="none", jobs=1)
        >>> import soundfile
        >>> blocks = soundfile.blocks(features.table["file"][0], 1600)
        >>> list(next(model.predict_stream(blocks, 16_000)))
        ['start', 'end', 'label', 'probabilities']
        """
        for piece in cut_at_pauses(from_stream(blocks, rate), pause=pause):
            with threadpool_limits(1):  # not around the yield, where it would bind the caller too
                values = measure_all(self._heard_groups, piece.samples)[None]
                outputs = self.fitted.outputs(values).iloc[0].tolist()
            if self.targets:
                said = {"ratings": dict(zip(self.targets, outputs, strict=True))}
            else:
                probabilities = dict(zip(self.classes, outputs[1:], strict=True))
                said = {"label": outputs[0], "probabilities": probabilities}
            yield {"start": piece.start, "end": piece.end, **said}

    def predict_features(self, values: np.ndarray | pd.DataFrame) -> pd.DataFrame:
        """Label rows of this model's features.

        Parameters
        ----------
        values : DataFrame or array
            Columns are found by name, or in an array by their order.

        Returns
        -------
        DataFrame
            `label` and `p_<class>`, or each rating.

        Examples
        --------
        >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
        >>> model = emolab.train(features, selector="none", jobs=1)
        >>> len(model.predict_features(features.values[:3]))
        3
        """
        names = [name for group in self.groups for name in group.column_names()]
        if isinstance(values, pd.DataFrame):
            if lacking := set(names) - set(values.columns):
                raise UserError(f"The table lacks {len(lacking)} features, such as {min(lacking)}.")
            values = values[names]
        if np.shape(values)[1:] != (len(names),):
            raise UserError(
                f"The model takes rows of {len(names)} features, not {np.shape(values)}."
            )
        with threadpool_limits(1):
            return self.fitted.outputs(np.ascontiguousarray(values, dtype=np.float64))

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write one file that holds all but a pretrained encoder's weights.

        Parameters
        ----------
        path : str or Path
            An earlier model there is replaced.
        overwrite : bool
            Replace any other file too.
        """
        from emolab.models.storage.saving import save_model  # it imports this module

        save_model(self, path, overwrite=overwrite)


def _as_one(batches: Iterable[Batch]) -> Iterator[Batch]:
    if gathered := list(batches):
        places, values = zip(*gathered, strict=True)
        yield pd.concat(places, ignore_index=True), np.concatenate(values)


def _outputs(
    fitted: Predictor, X: np.ndarray, spoken: np.ndarray, rows: pd.DataFrame
) -> pd.DataFrame:
    """Empty where nothing is spoken."""
    used = np.flatnonzero(spoken)
    with threadpool_limits(1), uncounted():
        if len(used):
            outputs = fitted.together(Blocks.of(X)[used], rows.iloc[used])
        else:  # an estimator takes no empty table, so a row stands in to give the columns
            outputs = fitted.outputs(X[:1])[:0]
    whole = outputs.set_axis(used).reindex(range(len(X))).fillna({"label": ""})
    whole.attrs = outputs.attrs
    return whole
