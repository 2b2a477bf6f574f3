"""`check`: what a corpus holds, and which of its files are suspect."""

from contextlib import suppress

import numpy as np
import pandas as pd

from emolab.api.extracting import places
from emolab.app.arguments import Arguments
from emolab.app.config.composition import single
from emolab.app.config.setup import corpus_of, notes_of, workers_of
from emolab.dsp.audio import AudioError, is_truncated, open_audio
from emolab.evaluation.shared_audio import overlapping
from emolab.features.extraction import extract
from emolab.features.inspection import Inspection, identities, suspects
from emolab.locations import feature_cache
from emolab.parallel import Workers
from emolab.report import terminal

FORMAT = ["sample rate (Hz)", "channels", "format"]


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
            cache=feature_cache(),
            workers=workers,
            stop_at_limit=False,
            progress=progress,
        )
    audio, headers = extracted.values, _headers(table["file"].unique())
    if (seconds := audio["audio.seconds"].dropna()).size:
        terminal.say(
            f"Durations: {seconds.sum():.0f} s in all; shortest {seconds.min():.2f} s, "
            f"median {seconds.median():.2f} s, longest {seconds.max():.2f} s\n"
        )
        terminal.show(headers[FORMAT].value_counts().reset_index(name="files"), "Formats")

    names = np.array(places(table))
    findings = [(row, f"unreadable: {cause}") for row, cause in extracted.problems.items()]
    flags = suspects(audio)
    for copies in table.groupby(identities(audio)).indices.values():
        findings += [(row, f"duplicate of {names[copies[0]]}") for row in copies[1:]]
    findings += [(row, f"overlaps {names[other]}") for other, row in overlapping(table)]
    truncated = headers["file"][headers["truncated"].astype(bool)]
    flags["truncated: shorter than its header says"] = table["file"].isin(truncated)
    findings += [(row, str(kind)) for kind, rows in flags.items() for row in flags.index[rows]]
    terminal.say(f"{len({row for row, _ in findings}) or 'No'} suspect file(s)")
    for row, finding in sorted(findings):
        terminal.say(f"  {names[row]}: {finding}")
    return 1 if extracted.problems else 0


def _headers(files: np.ndarray) -> pd.DataFrame:
    rows = []
    for file in files:
        with suppress(AudioError), open_audio(file) as sound:
            kind = f"{sound.format} {sound.subtype}"
            rows.append((sound.samplerate, sound.channels, kind, file, is_truncated(sound)))
    return pd.DataFrame(rows, columns=[*FORMAT, "file", "truncated"])
