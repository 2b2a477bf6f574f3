"""A corpus and its features."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from emolab._runtime.digests import digest
from emolab.corpora.corpus import Corpus
from emolab.dsp.bandwidth import Band, band_edges
from emolab.errors import UserError
from emolab.evaluation.dataset import Dataset
from emolab.features.altered import Alteration, BandLimit
from emolab.features.extraction import read_segments
from emolab.features.group import FeatureGroup, Utterance, column_names, reads_words
from emolab.features.groups.encoders import PretrainedEncoder, encoder_of
from emolab.features.groups.text import TextEncoder
from emolab.features.selection import GroupSettings

NO_TRANSCRIPTS = (
    "the corpus has no column `transcript`. Name a manifest's column with "
    "dataset.columns.transcript=NAME."
)


@dataclass(frozen=True, eq=False)
class Features(Dataset):
    """The result of `extract`: a corpus, its features, and how they were extracted.

    Attributes
    ----------
    corpus : Corpus
        Without the rows that were skipped, and with the notes of the extraction.
    table : DataFrame
        The corpus's table.
    values : DataFrame
        A row for each of its rows and a column per feature, with NaN where one is undefined.
    groups : list of FeatureGroup
        The groups that computed them; empty for a feature table.
    settings : dict
        The groups' YAML settings by family, from which a saved model builds them again.
    bandwidth : float, pair of floats or None
        The band in Hz, if the audio was filtered before extraction.
    skipped : DataFrame
        The rows that `skip_bad_files` left out, with a column `cause`.
    seconds : array
        The length of each utterance; empty without audio.
    identities : array
        Equal for rows with the same audio.
    prints : array
        Each row's audio fingerprint, which starts with a hash of its samples; empty without audio.
    copies, conditions : tuple and dict of DataFrame
        Tables like `values`, for the augmented training copies and for the test conditions.
    alterations, alteration : dict, Alteration or None
        The alteration behind each of those tables, and the one behind `values` itself.
    metric : str or None
        The primary metric of the evaluation that holds these features.
    samples : list of arrays, optional
        Each row's audio, if that is in memory and not in files.
    allow_confounds : bool
        As given to `extract`. A run that reads the words then continues although sentences leak.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> len(features.take(features.table["sex"] == "female").values)
    60
    """

    corpus: Corpus
    groups: Sequence[FeatureGroup] = ()
    settings: GroupSettings = field(default_factory=dict)
    seconds: np.ndarray = field(default_factory=lambda: np.empty(0))
    bandwidth: Band | None = None
    prints: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    skipped: pd.DataFrame = field(default_factory=pd.DataFrame)
    alterations: Mapping[int | str, Alteration] = field(default_factory=dict)
    alteration: Alteration | None = None
    samples: Sequence[np.ndarray] | None = None
    allow_confounds: bool = False

    def __repr__(self) -> str:
        return f"<Features of {self.corpus.name}: {len(self.values)} × {self.values.shape[1]}>"

    def take(self, rows: np.ndarray | pd.Series) -> Self:
        """Some of the rows, numbered from 0 again.

        Parameters
        ----------
        rows : array of bool
            True for each row to keep.

        Returns
        -------
        Features
        """
        if not self.prints.size:
            return super().take(rows)
        mask = np.asarray(rows, dtype=bool)
        return dataclasses.replace(
            super().take(mask), prints=self.prints[mask], seconds=self.seconds[mask]
        )

    @property
    def longest_seconds(self) -> float:
        """The length of the longest utterance."""
        return float(self.seconds.max(initial=0))

    def variant(self, key: int | str) -> Self:
        return dataclasses.replace(super().variant(key), alteration=self.alterations.get(key))

    def read(self, kind: str, rows: np.ndarray) -> Iterator[Any]:
        texts = [group for group in self.groups if isinstance(group, TextEncoder)]
        if kind == "text" and texts:  # it may transcribe
            return map(texts[0].transcript, self.utterances(rows, texts))
        check_inputs([kind], self.corpus, [encoder_of(self.groups)] if kind == "frames" else ())
        if kind == "text":
            return iter(self.table["transcript"].iloc[rows])
        if kind == "frames":
            encoder = encoder_of(self.groups)
            return map(encoder.frames, self.utterances(rows, [encoder]))
        audio = (
            read_segments(self.table.iloc[rows])
            if self.samples is None
            else (self.samples[row] for row in rows)
        )
        if self.alteration:
            audio = map(self.alteration, audio)
        return map(BandLimit(*band_edges(self.bandwidth)), audio) if self.bandwidth else audio

    def utterances(self, rows: np.ndarray, groups: Sequence[FeatureGroup]) -> Iterator[Utterance]:
        """These rows as the groups read them. Audio is decoded only if one of them needs it."""
        texts = (
            self.table["transcript"].iloc[rows] if "transcript" in self.table else [""] * len(rows)
        )
        clips: Iterable[np.ndarray] = [np.empty(0, np.float32)] * len(rows)
        if any("audio" in group.reads for group in groups):
            clips = self.read("audio", rows)
        return (Utterance(clip, transcript=text) for clip, text in zip(clips, texts, strict=True))

    @cached_property
    def labelled(self) -> str:
        """A digest of the audio with its speakers, labels and folds."""
        return digest(self.identities, self.table[["speaker", "label", "fold"]].to_numpy().tolist())

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the audio or of a feature table's values, and of all their targets."""
        further = [self.table.select_dtypes(float).drop(columns=["start", "end"]).to_numpy()]
        further += [] if self.corpus.features is None else [self.corpus.features.to_numpy()]
        return digest(self.labelled, *further) if any(a.size for a in further) else self.labelled


def check_inputs(kinds: Collection[str], corpus: Corpus, groups: Sequence[FeatureGroup]) -> None:
    """Refuse a learner that reads inputs which this corpus and these feature groups lack."""
    absent = {"audio"} if corpus.text_only else {"audio", "frames"}  # a text encoder has frames
    if not corpus.has_audio and (missing := absent & set(kinds)):
        kind = "a corpus of text alone" if corpus.text_only else "a feature table"
        raise UserError(f"The learner reads {min(missing)}, and {kind} has none.")
    check_group_inputs(corpus, groups)
    if "features" in kinds and corpus.features is None and not column_names(groups):
        raise UserError(
            "The learner reads features, so it cannot work with features=none or statistics=[]."
        )
    if "frames" in kinds:
        encoder_of(groups)
        if "features" not in kinds and len(groups) > 1:
            raise UserError(
                "The learner reads only an encoder's frames, and would ignore the other feature "
                f"groups. Set features={encoder_of(groups).name}."
            )
    if "text" in kinds and "transcript" not in corpus.table and not reads_words(groups):
        raise UserError(f"The learner reads text, and {NO_TRANSCRIPTS}")


def check_group_inputs(corpus: Corpus, groups: Sequence[FeatureGroup]) -> None:
    """Refuse feature groups that read audio or transcripts which the corpus lacks."""
    for group in groups:
        if corpus.text_only and "audio" in group.reads:
            raise UserError(
                f"The feature group {group.name} reads audio, and {corpus.name} is text alone. "
                "Use a group that reads the transcript, as in features=text. If a manifest has "
                "recordings, give their folder with dataset.audio=FOLDER, or their column with "
                "dataset.columns.file=NAME."
            )
        if "transcript" in group.reads and "transcript" not in corpus.table:
            remedy = " Or transcribe the audio, with group.text.asr=openai/whisper-small."
            raise UserError(
                f"The feature group {group.name} reads text, and {NO_TRANSCRIPTS}"
                + (remedy if isinstance(group, TextEncoder) else "")
            )


def groups_for_inputs(groups: Sequence[FeatureGroup], kinds: Collection[str]) -> list[FeatureGroup]:
    """The groups to extract for a learner. One that reads no features needs no pooled layers."""
    if "features" not in kinds and "frames" not in kinds:
        groups = [group for group in groups if group.reads_words and "text" in kinds]
    return [
        dataclasses.replace(group, statistics=())
        if isinstance(group, PretrainedEncoder) and "features" not in kinds
        else group
        for group in groups
    ]


def unlabelled_features(
    table: pd.DataFrame,
    values: pd.DataFrame,
    groups: Sequence[FeatureGroup],
    bandwidth: Band | None = None,
    samples: Sequence[np.ndarray] | None = None,
    *,
    text_only: bool = False,
) -> Features:
    """Rows for a trained predictor. Their audio is `samples`, or else the files of `table`."""
    table = table.reset_index(drop=True)
    table = table if "speaker" in table else table.assign(speaker="")
    return Features(
        Corpus("unlabelled", table, text_only=text_only),
        values,
        np.arange(len(table)),
        groups=groups,
        bandwidth=bandwidth,
        samples=samples,
    )
