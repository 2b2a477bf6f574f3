"""`check`: what a corpus holds, and which of its files are suspect."""

from contextlib import suppress

import numpy as np
import pandas as pd

from emolab.api.extracting import places
from emolab.app.arguments import Arguments
from emolab.app.config import single
from emolab.app.setup import corpus_of, notes_of, workers_of
from emolab.dsp.audio import AudioError, open_audio
from emolab.features.extraction import extract
from emolab.features.inspection import Inspection, suspects
from emolab.locations import cache_folder
from emolab.parallel import Workers
from emolab.report import terminal


def main(arguments: Arguments) -> int:
    """The exit status is 1 if some file cannot be used at all."""
    config = single(arguments)
    corpus = corpus_of(config)
    table = corpus.table
    terminal.remark(notes_of(corpus))
    speakers = table["speaker"].replace("", "(none named)")
    terminal.say(
        f"{corpus.name}: {len(table)} utterances, {table['label'].nunique()} classes, "
        f"{(table['speaker'].unique() != '').sum()} speakers\n"
    )
    counts = pd.crosstab(speakers, table["label"])
    rows = [[speaker, *row, row.sum()] for speaker, row in counts.iterrows()]
    rows.append(["all", *counts.sum(), len(table)])
    terminal.show(pd.DataFrame(rows, columns=["speaker", *counts, "all"]), "Classes by speaker")
    if corpus.features is not None:
        missing = corpus.features.isna().to_numpy().mean()
        terminal.say(f"{corpus.features.shape[1]} ready-made features, {missing:.1%} missing")
        return 0
    return _check_audio(table, workers_of(config))


def _check_audio(table: pd.DataFrame, workers: Workers) -> int:
    with terminal.progress("Reading audio") as progress:
        extracted = extract(
            table,
            [Inspection()],
            cache=cache_folder() / "features",
            workers=workers,
            stop_at_limit=False,
            progress=progress,
        )
    audio = extracted.values
    if (seconds := audio["audio.seconds"].dropna()).size:
        terminal.say(
            f"Durations: {seconds.sum():.0f} s in all; shortest {seconds.min():.2f} s, "
            f"median {seconds.median():.2f} s, longest {seconds.max():.2f} s\n"
        )
        terminal.show(_formats(table["file"].unique()), "Formats")

    names = np.array(places(table))
    findings = [(row, f"unreadable: {cause}") for row, cause in extracted.problems.items()]
    flags = suspects(audio)
    for _, copies in audio[flags.pop("duplicate")].groupby("audio.identity"):
        first, *others = copies.index
        findings += [(row, f"duplicate of {names[first]}") for row in others]
    findings += [(row, str(kind)) for kind, rows in flags.items() for row in flags.index[rows]]
    terminal.say(f"{len({row for row, _ in findings}) or 'No'} suspect file(s)")
    for row, finding in sorted(findings):
        terminal.say(f"  {names[row]}: {finding}")
    return 1 if extracted.problems else 0


def _formats(files: np.ndarray) -> pd.DataFrame:
    headers = []
    for file in files:
        with suppress(AudioError), open_audio(file) as sound:
            headers.append((sound.samplerate, sound.channels, f"{sound.format} {sound.subtype}"))
    formats = pd.DataFrame(headers, columns=["sample rate (Hz)", "channels", "format"])
    return formats.value_counts().reset_index(name="files")
