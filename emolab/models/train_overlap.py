"""Detect leakage: audio or speakers that a test corpus shares with a model's training data."""

import re
from dataclasses import dataclass

import numpy as np

from emolab import catalog
from emolab._runtime.digests import digest
from emolab.corpora.cells import examples
from emolab.corpora.corpus import Corpus
from emolab.corpora.loading import public_name
from emolab.datasets.features import Features
from emolab.diagnostics.duplicates import duplicates_of
from emolab.diagnostics.inspection import Inspection
from emolab.evaluation.protocols import RandomFolds
from emolab.evaluation.sentence_leakage import MIN_GAIN, PHRASE_BYTES, find_sentence_leak
from emolab.evaluation.sentences import normalize_sentences
from emolab.models.model import Model
from emolab.speakers import identified

# At most this many fingerprints are stored. For the other rows, only exact duplicates are found.
MAX_FINGERPRINTS = 20_000
_FINGERPRINTS = f"fingerprints_{Inspection.version}"
#: Spreadsheets turn the speaker 03 into 3 or 3.0.
_REDUNDANT_ZEROS = re.compile(r"(?<!\d)0+(?=\d)|(?<=\d)[.,]0+$")


@dataclass(frozen=True)
class Overlap:
    """What a corpus shares with a model's training rows."""

    note: str
    utterances: int = 0
    #: Whether some speaker is in both; None where that is unknown.
    speakers: bool | None = None


NOT_RECORDED = Overlap(
    "This model does not record its training rows, so overlap with the test data cannot be "
    "detected."
)
READY_MADE = Overlap(
    "The overlap with this ready-made model's training data is unknown. If it was trained on this "
    "corpus or its speakers, the score is too high: check its model card."
)


def hash_training_data(features: Features, *, reads_words: bool = False) -> dict[str, np.ndarray]:
    """The hashes of the speakers' names, the audio and any leaking script, which a model stores."""
    prints = features.prints
    return {
        "speakers": np.array(
            sorted({_hash_speaker(*key) for key in _speaker_keys(features.corpus).values()}),
            dtype=str,
        ),
        "identities": prints[:, 0] if prints.size else features.identities,
        _FINGERPRINTS: prints[:: 1 + len(prints) // MAX_FINGERPRINTS],
    } | (_hash_script(features) if reads_words and "transcript" in features.table else {})


def _hash_script(features: Features) -> dict[str, np.ndarray]:
    """A script that was read only once shows no leak in training, but may show one in a test."""
    if _is_scripted(features):
        return {"sentences": np.unique(_hash_sentences(features))}
    sentences = normalize_sentences(features.table["transcript"])
    labels = features.table["label"].groupby(np.asarray(sentences))
    has_one_target = labels.transform("size" if features.corpus.targets else "nunique") == 1
    is_long = np.array([len(sentence.encode()) >= PHRASE_BYTES for sentence in sentences])
    return {"labelled_sentences": np.unique(_hash_with_labels(features)[has_one_target & is_long])}


def _hash_with_labels(features: Features) -> np.ndarray:
    table = features.table
    labels = [""] * len(table) if features.corpus.targets else table["label"]
    pairs = zip(normalize_sentences(table["transcript"]), labels, strict=True)
    return np.array([digest(*pair) for pair in pairs], dtype=str)


def _is_scripted(features: Features) -> bool:
    return bool(find_sentence_leak(features.corpus, RandomFolds().split(features.table)))


def _hash_sentences(features: Features) -> np.ndarray:
    """A hash for each row that has a transcript."""
    sentences = normalize_sentences(features.table["transcript"])
    return np.array([digest(sentence) for sentence in sentences if sentence], dtype=str)


def find_overlap(model: Model, features: Features, *, separate_speakers: bool = False) -> Overlap:
    """With `separate_speakers`, equal speaker names are taken as different people."""
    overlap = _find_shared_rows(model, features, separate_speakers)
    if overlap.utterances or "transcript" not in features.table:
        return overlap
    seen = int(np.isin(_hash_sentences(features), model.memory.get("sentences", [""])).sum())
    if not seen:
        same = np.isin(_hash_with_labels(features), model.memory.get("labelled_sentences", [""]))
        seen = int(same.sum()) if same.mean() >= MIN_GAIN else 0
    if not seen:
        return overlap
    note = (
        f"The model reads the words, and was trained on the sentences of {seen} of these "
        f"{len(features.table)} utterances, in a corpus whose sentences predict the target. The "
        "score may measure how well it memorised them."
    )
    return Overlap(note, seen, overlap.speakers)


def _find_shared_rows(model: Model, features: Features, separate_speakers: bool) -> Overlap:
    rows = len(features.table)
    if "speakers" in model.memory:
        seen = int(_is_training_row(model.memory, features).sum())
    elif model.provenance.get("data_fingerprint") == features.labelled:
        seen = rows  # format 1 stores only a hash of the whole corpus
    else:
        return READY_MADE if model.provenance.get("ready_made") else NOT_RECORDED
    if seen:
        return Overlap(f"The model was trained on {seen} of these {rows} utterances.", seen, True)

    content = "text" if features.corpus.text_only else "audio"
    no_audio = f"The model was trained on none of this {content}"
    keys, trained = _speaker_keys(features.corpus), set(model.memory["speakers"])
    if separate_speakers:
        return Overlap(f"{no_audio}, and its speakers are taken as other people.", speakers=False)
    public = {public_name({"name": name}) for name in catalog.choices("dataset")}
    shared = [
        speaker
        for speaker, (corpus, name) in keys.items()
        # A manifest may list a public corpus's files, but 03 of EmoDB is not 03 of RAVDESS.
        if any(
            _hash_speaker(source, name) in trained
            for source in ({corpus, None} if corpus else public)
        )
    ]
    if shared:
        return Overlap(
            f"{no_audio}, but on speakers named {examples(shared)}. If those were other people, "
            "set dataset.separate_speakers=true.",
            speakers=True,
        )
    if not trained or not features.table["speaker"].isin(keys).all():
        return Overlap(
            f"{no_audio}. Some speakers have no name, so it may have been trained on their voices."
        )
    return Overlap(f"{no_audio}, and on no speaker of these names.", speakers=False)


def _is_training_row(memory: dict[str, np.ndarray], features: Features) -> np.ndarray:
    prints = features.prints
    seen = np.isin(prints[:, 0] if prints.size else features.identities, memory["identities"])
    if prints.size and np.size(memory.get(_FINGERPRINTS, ())):
        seen |= duplicates_of(memory[_FINGERPRINTS], prints)
    return seen


def _speaker_keys(corpus: Corpus) -> dict[str, tuple[str | None, str]]:
    """Map each named speaker to their public corpus (or None) and their name within it."""
    table = corpus.table
    named = table[(table["speaker"] != "") & identified(table["speaker"])]
    parts = dict(zip(named["speaker"], named.get("corpus", [""] * len(named)), strict=True))
    public = {name: public_name({"name": name}) for name in {corpus.name, *parts.values()}}
    return {
        speaker: (public[corpus.name] or public[part], speaker.removeprefix(f"{part}:"))
        for speaker, part in parts.items()
    }


def _hash_speaker(public_corpus: str | None, speaker: str) -> str:
    key = f"{public_corpus}:{speaker}" if public_corpus else speaker
    return digest(_REDUNDANT_ZEROS.sub("", key.casefold()))
