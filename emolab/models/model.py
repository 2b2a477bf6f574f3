"""A trained model, which predicts from audio and is saved as one file."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from emolab import catalog
from emolab._runtime import files
from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers
from emolab._runtime.progress import show_progress, untracked
from emolab.blocks import Blocks
from emolab.catalog import Named, build_optional
from emolab.corpora.corpus import Corpus
from emolab.datasets.features import unlabelled_features
from emolab.datasets.measuring import mostly_undefined, unusable_files_error, utterance_note
from emolab.diagnostics.bandwidth import parse_bandwidth
from emolab.dsp.audio import END_TOLERANCE_SECONDS
from emolab.dsp.bandwidth import Band
from emolab.dsp.channels import has_several_voices
from emolab.dsp.samples import RATE, as_floats, from_array, to_mono
from emolab.dsp.turns import cut_stream
from emolab.dsp.vad import contains_speech
from emolab.errors import UserError
from emolab.evaluation.adaptation import adapt_outputs
from emolab.evaluation.learner import Predictor, checked_outputs
from emolab.features.altered import band_limited
from emolab.features.extraction import measure_all
from emolab.features.group import FeatureGroup, Utterance, column_names, for_prediction
from emolab.features.selection import GroupSettings, storable_settings
from emolab.learners.ready_made import ReadyMade
from emolab.models.inference import (
    ON_CHANNEL,
    Batch,
    FilePredictor,
    file_notes,
    locate,
)
from emolab.models.inputs import join_listed, resolve_input
from emolab.models.storage import model_file, self_check
from emolab.models.summary import summarize

#: The prefix of the arrays of `Model.memory` in a model file.
_MEMORY_PREFIX = "training_"
# A file is not segmented if it is no longer than this, or than the longest training utterance.
MAX_UNSEGMENTED_SECONDS = 30.0


@dataclass(frozen=True, eq=False)
class Model:
    """Feature groups and a trained predictor. It is returned by `train` and `load_model`.

    Attributes
    ----------
    classes, targets : list of str
        What it predicts: classes or ratings. The other list is empty.
    provenance : dict
        The training corpus, the learner, the seed and the libraries' versions.
    groups, settings : list of FeatureGroup, dict
        The feature groups and their settings, as in `Features`.
    predictor : Predictor
        The fitted predictor. For the pipeline, `pipelines` holds the steps of each target.
    reads : tuple of str
        The inputs that it uses, as in `Learner`.
    bandwidth : float, pair of floats or None
        The band in Hz, if the training audio was filtered. All input is then filtered likewise.
    longest_seconds : float
        The length of its longest training utterance.
    spread : array
        Each feature's standard deviation in training.
    probe_rows : array
        Synthetic features. The model file stores their predictions, and checks them on loading.
    source : tuple, optional
        The file that it was loaded from, and that file's modification time.
    memory : dict of str to array
        Hashes of the training speakers and audio, and the range of each rating, for `test`.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> model = emolab.train(features, selector="none", jobs=1)
    >>> list(model.predict(features.table["file"][0], jobs=1).columns[:5])
    ['file', 'start', 'end', 'label', 'p_anger']
    """

    groups: list[FeatureGroup]
    settings: GroupSettings
    predictor: Predictor
    reads: tuple[str, ...]
    spread: np.ndarray
    probe_rows: np.ndarray
    longest_seconds: float
    provenance: dict[str, Any]
    bandwidth: Band | None = None
    memory: dict[str, np.ndarray] = field(default_factory=dict)
    source: tuple[Path, int] | None = None

    def __repr__(self) -> str:
        return f"<Model of {self.provenance['corpus']}: {', '.join(self.classes or self.targets)}>"

    @property
    def classes(self) -> list[str]:
        """Empty for a model of ratings."""
        return [] if self.targets else list(self.predictor.task.names)

    @property
    def targets(self) -> list[str]:
        """The ratings that it predicts; empty for a model of classes."""
        return list(self.predictor.task.targets)

    @cached_property
    def _prediction_groups(self) -> dict[bool, list[FeatureGroup]]:
        """For rows whose audio is read (True), and for rows of which only the text is."""
        return {audio: for_prediction(self.groups, has_audio=audio) for audio in (True, False)}

    @cached_property
    def _columns(self) -> pd.Index:
        return pd.Index(column_names(self.groups))

    @property
    def _inputs(self) -> set[str]:
        """Which of "audio" and "transcript" the model cannot do without."""
        kinds = {"audio": "audio", "text": "transcript"}
        direct = {kinds[kind] for kind in self.reads if kind in kinds}
        return direct.union(*(group.reads for group in self._prediction_groups[False]))

    @cached_property
    def _transcribes(self) -> bool:
        """Whether it can make the transcripts that it is not given."""
        groups = for_prediction([*self.groups, *self.predictor.feature_groups])
        return any(group.reads_words and "audio" in group.reads for group in groups)

    def _check_inputs(self, *, audio: bool, transcripts: bool) -> list[str]:
        """Refuse input that the model cannot work with. Returns a note if it lacks a part."""
        if "audio" in self._inputs and not audio:
            raise UserError(
                "This model reads audio, and the list names no recordings. Give their folder with "
                "dataset.audio=FOLDER, or their column with dataset.columns.file=NAME."
            )
        transcripts |= audio and self._transcribes
        if "audio" not in self._inputs and not transcripts:
            raise UserError(
                "This model reads only transcripts. Give a list with a column `transcript`, or "
                "transcript= in predict_samples."
            )
        note = "This model also reads transcripts, and got none. Give a list with that column."
        return [note] if "transcript" in self._inputs and not transcripts else []

    def _predict_rows(
        self,
        table: pd.DataFrame,
        values: np.ndarray,
        samples: list[np.ndarray] | None = None,
        *,
        audio: bool = True,
    ) -> pd.DataFrame:
        if not len(table):  # scikit-learn estimators reject an empty table
            return self.predictor.task.outputs(np.empty((0, len(self.predictor.task.names))))
        table = table if "transcript" in table else table.assign(transcript="")
        named = pd.DataFrame(values, columns=self._columns, copy=False)
        groups = self._prediction_groups[audio]
        rows = unlabelled_features(
            table, named, groups, self.bandwidth, samples, text_only=not audio
        ).subset()
        with threadpool_limits(1), untracked():
            return checked_outputs(self.predictor, rows)

    def _predict_utterances(self, utterances: list[Utterance]) -> pd.DataFrame:
        groups = band_limited(self._prediction_groups[True], self.bandwidth)
        with threadpool_limits(1):
            values = np.array([measure_all(groups, one) for one in utterances])
        table = pd.DataFrame({"transcript": [one.transcript for one in utterances]})
        return self._predict_rows(table, values, [one.samples for one in utterances])

    @interruptible()
    @show_progress("Labelling")
    def predict(
        self,
        audio: str | Path | Iterable[str | Path] | Corpus | pd.DataFrame,
        *,
        dataset: Mapping[str, Any] | None = None,
        pause: float = 0.4,
        adaptation: Named | None = None,
        skip_bad_files: bool = False,
        jobs: int | Workers | None = None,
        cache: Path | None = None,
    ) -> pd.DataFrame:
        """Predict classes or ratings for recordings, a list of files or segments, or a corpus.

        Parameters
        ----------
        audio : path, paths, Corpus or DataFrame
            Long files are cut at pauses, and so is each channel of a file with different voices on
            its channels. A path may have the wildcard *. A list is a DataFrame, a manifest, or a
            file of segments such as RTTM, SRT, WebVTT, Whisper's JSON or a TextGrid, and needs no
            labels. Each row of a list or corpus is one utterance, however long.
        dataset : dict, optional
            How to read a list, as in `load_corpus`: {"audio": "wav", "columns": {"file": "id"}}.
        pause : float
            The seconds without speech that end an utterance.
        adaptation : str or dict, optional
            {"name": "unlabelled", "shares": "even"} adapts to all the audio, as one new corpus.
        skip_bad_files : bool
            Leave out unusable files. Otherwise one `UserError` lists them all.
        jobs : int, optional
            Processes; all cores by default.
        cache : Path, optional
            A folder to use as the feature cache instead of the default one.

        Returns
        -------
        DataFrame
            `file`, `start`, `end`; `speaker` and `channel` if they are known; and then the columns
            of `predict_features`, which are empty for a file without speech. `attrs["notes"]` names
            such files, those that were skipped, and those with gaps, several sound tracks or a
            different voice on each channel. A list keeps its order, and its own columns come first.

        Examples
        --------
        >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
        >>> model = emolab.train(features, selector="none", jobs=1)
        >>> files = features.table["file"][:3].tolist()
        >>> model.predict(files, jobs=1)["file"].tolist() == files
        True
        """
        method = build_optional("adaptation", adaptation)
        max_seconds = max(MAX_UNSEGMENTED_SECONDS, self.longest_seconds)
        source = resolve_input(audio, dataset or {})
        reads_audio = "audio" in self._inputs or (self._transcribes and _lacks_words(source))
        groups = band_limited(self._prediction_groups[reads_audio], self.bandwidth)
        predict_rows = functools.partial(self._predict_rows, audio=reads_audio)
        reader = FilePredictor(groups, predict_rows, Workers.of(jobs), cache, reads_audio)
        if isinstance(source, list):
            notes = self._check_inputs(audio=True, transcripts=False)
            batches = reader.predict_files(source, max_seconds, pause)
        else:
            has_words = "transcript" in source.table
            notes = self._check_inputs(audio=not source.text_only, transcripts=has_words)
            batches = reader.predict_utterances(source.table)
        if self._transcribes and _lacks_words(source):
            notes.append("This model reads words. Whisper transcribed where none were given.")
        tables, unreliable, all_segments = [], [], []
        for segments, values, outputs in _concatenate(batches) if method else batches:
            spoken = ~segments["silent"].to_numpy()
            if method and spoken.any():
                X, task = Blocks.of(values)[spoken], self.predictor.task
                with threadpool_limits(1):
                    outputs = adapt_outputs(method, task, outputs, X, segments[spoken])
                notes += outputs.attrs.pop("notes")
            tables.append(outputs.reindex(segments.index).fillna({"label": ""}))
            unreliable.append(segments[mostly_undefined(values, self.groups) & spoken])
            all_segments.append(segments)
        skipped = reader.unusable
        if len(skipped) and not (skip_bad_files and tables):
            raise unusable_files_error(skipped)
        segments = pd.concat(all_segments, ignore_index=True)
        predictions = locate(segments).join(pd.concat(tables, ignore_index=True))
        if isinstance(source, list):
            predictions = predictions.sort_values(["file", "start"], ignore_index=True)
        elif source.listed is not None:
            predictions = join_listed(source, predictions.set_axis(segments["row"]))
            notes += source.notes
        seconds = (segments["end"] - segments["start"]).mask(segments["silent"])
        long = (seconds > max_seconds + END_TOLERANCE_SECONDS) & (not isinstance(source, list))
        findings = {
            "were left out as unusable": skipped,
            "have many undefined features, so their labels are doubtful": pd.concat(unreliable),
            "hold no speech, and have no label": segments[segments["silent"]],
            f"are longer than {max_seconds:.0f} s, but a list's rows are not cut": segments[long],
        }
        notes += [utterance_note(rows, what) for what, rows in findings.items() if len(rows)]
        predictions.attrs["notes"] = notes + file_notes(segments)
        return predictions

    def summarize(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Summarise the result of `predict` in a row per recording and speaker.

        Parameters
        ----------
        predictions : DataFrame
            From `predict`, or some of its rows.

        Returns
        -------
        DataFrame
            `file`, any `speaker` and `channel`, `speaking_seconds`, `turns`, `utterances`, and then
            `share_<class>` for each class or the mean of each rating. Utterances count by their
            length. A turn is a run of one speaker's utterances, and is missing without speakers.

        Examples
        --------
        >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
        >>> model = emolab.train(features, selector="none", jobs=1)
        >>> summary = model.summarize(model.predict(features.table["file"][0], jobs=1))
        >>> list(summary.columns[:5])
        ['file', 'speaking_seconds', 'turns', 'utterances', 'share_anger']
        """
        return summarize(predictions, self.classes, self.targets)

    def predict_samples(
        self, samples: ArrayLike, rate: float = RATE, *, transcript: str = ""
    ) -> pd.Series:
        """Predict the class or ratings of one utterance.

        Parameters
        ----------
        samples : array of shape (samples,) or (samples, channels)
            Floats from -1 to 1, or integers such as int16. Different voices on the channels are
            refused.
        rate : float
            The sample rate in Hz.
        transcript : str, optional
            The words, for a model that reads them.

        Returns
        -------
        Series
            The columns of `predict_features`. They are empty if there is no speech.

        Examples
        --------
        >>> import soundfile
        >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
        >>> model = emolab.train(features, selector="none", jobs=1)
        >>> samples, rate = soundfile.read(features.table["file"][0])
        >>> model.predict_samples(samples, rate)["label"] in model.classes
        True
        """
        if not isinstance(transcript, str):
            raise UserError(f"transcript is the utterance's words as a string, not {transcript!r}.")
        self._check_inputs(audio=True, transcripts=bool(transcript))
        channels = as_floats(samples)
        mono = from_array(channels, rate)
        if has_several_voices(channels, rate):
            raise UserError(
                "The channels hold different voices, so they are not one utterance. Pass one "
                "channel, such as samples[:, 0]. predict and predict_stream label each channel."
            )
        utterance = Utterance(mono, rate, stored_samples=to_mono(channels), transcript=transcript)
        outputs = self._predict_utterances([utterance] if contains_speech(mono) else [])
        return outputs.reindex([0]).fillna({"label": ""}).iloc[0]

    def predict_stream(
        self, blocks: Iterable[ArrayLike], rate: float = RATE, *, pause: float = 0.4
    ) -> Iterator[dict[str, Any]]:
        """Segment a live stream at pauses, and predict each utterance.

        Parameters
        ----------
        blocks : iterable of arrays
            Blocks of any length, in a format that `predict_samples` accepts.
        rate : float
            The sample rate in Hz.
        pause : float
            The seconds without speech that end an utterance.

        Yields
        ------
        dict
            As soon as a pause ends an utterance: its `start` and `end` in seconds, and `label` and
            `probabilities`, or `ratings`. Channels with different voices are cut separately. An
            utterance that is on one channel of several also has `speaker` and `channel`.

        Examples
        --------
        >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
        >>> model = emolab.train(features, selector="none", jobs=1)
        >>> import soundfile
        >>> blocks = soundfile.blocks(features.table["file"][0], 1600)
        >>> list(next(model.predict_stream(blocks, 16_000)))
        ['start', 'end', 'label', 'probabilities']
        """
        self._check_inputs(audio=True, transcripts=False)
        for segment in cut_stream(blocks, rate, pause=pause):
            outputs = self._predict_utterances([Utterance(segment.samples)]).iloc[0].tolist()
            if self.targets:
                prediction = {"ratings": dict(zip(self.targets, outputs, strict=True))}
            else:
                probabilities = dict(zip(self.classes, outputs[1:], strict=True))
                prediction = {"label": outputs[0], "probabilities": probabilities}
            place: dict[str, Any] = {"start": segment.start, "end": segment.end}
            if segment.channel is not None:
                place |= {"speaker": f"{ON_CHANNEL}{segment.channel}", "channel": segment.channel}
            yield place | prediction

    def predict_features(self, values: np.ndarray | pd.DataFrame) -> pd.DataFrame:
        """Predict from features that are already extracted.

        Parameters
        ----------
        values : DataFrame or array
            A DataFrame's columns are matched by name, and an array's by position.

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
        if others := [kind for kind in self.reads if kind != "features"]:
            raise UserError(f"This model reads {others[0]}, so features are not enough for it.")
        names = list(self._columns)
        if isinstance(values, pd.DataFrame):
            if missing := set(names) - set(values.columns):
                raise UserError(f"The table lacks {len(missing)} features, such as {min(missing)}.")
            values = values[names]
        if np.shape(values)[1:] != (len(names),):
            raise UserError(
                f"The model takes rows of {len(names)} features, not {np.shape(values)}."
            )
        values = np.asarray(values, dtype=np.float64)
        return self._predict_rows(pd.DataFrame(index=range(len(values))), values)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model to one file. A pretrained encoder's weights are not included.

        Parameters
        ----------
        path : str or Path
            A model that emolab wrote there earlier is replaced.
        overwrite : bool
            Replace any other file too.
        """
        path = Path(path).expanduser()
        # Replacing the unchanged file that the model was loaded from loses nothing.
        is_source = path.is_file() and self.source == _file_stamp(path)
        if not (overwrite or is_source) and (reason := files.overwrite_conflict(path, "model")):
            raise UserError(f"{reason}. Pass overwrite=True to replace it.")
        description = {
            "provenance": self.provenance,
            "longest_seconds": self.longest_seconds,
            "bandwidth": self.bandwidth,
            "reads": self.reads,
            "settings": storable_settings(self.settings),
        }
        arrays = {"probe_rows": self.probe_rows, "spread": self.spread}
        arrays |= {_MEMORY_PREFIX + name: array for name, array in self.memory.items()}
        model_file.write(path, model_file.Content(description, self.groups, self.predictor, arrays))
        files.record_output(path, "model")


def load_model(path: str | Path, *, trust: Sequence[str] = ()) -> Model:
    """Read a model file without running code from it. It is refused if its features have changed.

    Parameters
    ----------
    path : str or Path
        A file from `Model.save` or the command `train`. Or a ready-made audio classifier in the
        Hugging Face format: its folder, or its name on the hub, which is then downloaded.
    trust : list of str
        Your own classes that the file may contain, as in ["my_module.MyClassifier"].

    Returns
    -------
    Model

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> emolab.train(features, selector="none", jobs=1).save("model.emolab")
    >>> emolab.load_model("model.emolab").classes
    ['anger', 'happiness', 'neutral', 'sadness']
    """
    if _names_ready_made(path):
        return _ready_made_model(str(path))
    path = Path(path).expanduser()
    catalog.allow_imports(catalog.user_folders())  # a trusted class may be defined there
    description, groups, predictor, arrays = model_file.read(path, trust)
    try:
        return Model(
            groups,
            description["settings"],
            predictor,
            tuple(description.get("reads", ["features"])),
            arrays["spread"],
            arrays["probe_rows"],
            description["longest_seconds"],
            description["provenance"],
            parse_bandwidth(description.get("bandwidth")),
            {
                n.removeprefix(_MEMORY_PREFIX): a
                for n, a in arrays.items()
                if n.startswith(_MEMORY_PREFIX)
            },
            _file_stamp(path),
        )
    except (KeyError, TypeError) as error:
        raise model_file.damaged_error(path, error) from error


def _names_ready_made(name: str | Path) -> bool:
    """A mistyped path of a model file must not be sent to the hub."""
    path = Path(name).expanduser()
    is_hub_id = isinstance(name, str) and bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name))
    is_local = path.suffix == ".emolab" or path.parent.exists()
    return (path / "config.json").is_file() or (is_hub_id and not is_local)


def _ready_made_model(name: str) -> Model:
    predictor = ReadyMade.find(name)
    provenance = {
        "corpus": name,
        "ready_made": True,
        "revision": predictor.checkpoint.revision,
        "synthetic": False,
        "scales": predictor.scales,
    }
    memory = {"ranges": np.array([*predictor.scales.values()]).T} if predictor.scales else {}
    probe_rows = self_check.probe_rows(predictor, ["audio"], [], np.empty(0), np.empty(0))
    return Model(
        [], {}, predictor, ("audio",), np.empty(0), probe_rows, 0.0, provenance, memory=memory
    )


def _lacks_words(source: list[str] | Corpus) -> bool:
    """Whether there are recordings without a transcript."""
    if isinstance(source, list):
        return True
    return source.has_audio and not (
        "transcript" in source.table and source.table["transcript"].all()
    )


def _file_stamp(path: Path) -> tuple[Path, int]:
    return path.resolve(), path.stat().st_mtime_ns


def _concatenate(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join all batches into one, since adaptation needs all rows at once."""
    if batches := list(batches):
        segments = pd.concat([batch.segments for batch in batches], ignore_index=True)
        outputs = pd.concat(batch.outputs for batch in batches)
        values = np.concatenate([batch.values for batch in batches])
        yield Batch(segments, values, outputs.set_axis(segments.index[~segments["silent"]]))
