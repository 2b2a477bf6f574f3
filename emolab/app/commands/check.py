"""`check`: print a summary of a corpus, its confounds and its suspect files."""

import numpy as np
import pandas as pd

from emolab._runtime.large import blocks_of
from emolab.api.checking import check
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single
from emolab.app.config.setup import corpus_notes, load_dataset, make_workers
from emolab.diagnostics.confounds import FORMAT_COLUMNS, Confound
from emolab.report import terminal


def main(arguments: Arguments) -> int:
    """The exit status is 1 if some file cannot be used at all."""
    config = compose_single(arguments)
    corpus = load_dataset(config)
    terminal.remark(corpus_notes(corpus))
    result = check(corpus, jobs=make_workers(config))

    sizes = {
        "utterances": len(corpus.table),
        "classes": result.classes.shape[1],
        "ratings": len(result.ratings),
        "speakers": (corpus.table["speaker"].unique() != "").sum(),
    }
    summary = ", ".join(f"{size} {what}" for what, size in sizes.items() if size)
    summary += ", no labels" if corpus.why_unlabelled else ""
    terminal.say(f"{corpus.name}: {summary}\n")
    if not result.classes.empty:
        _show_classes(result.classes)
    if not result.ratings.empty:
        terminal.show(result.ratings.round(2).reset_index(names="rating"), "Ratings")
    if not result.agreement.empty:
        alphas = ", ".join(f"{name} {alpha:.2f}" for name, alpha in result.agreement.items())
        terminal.say(f"Inter-rater agreement (Krippendorff's alpha): {alphas}\n")
    if corpus.has_audio:
        _show_audio(result.audio)
    elif corpus.features is not None:
        missing = sum(np.isnan(block).sum() for block in blocks_of(corpus.features))
        share = missing / corpus.features.size
        terminal.say(f"{corpus.features.shape[1]} precomputed features, {share:.1%} missing")
    _show_confounds(result.confounds)
    terminal.say(f"{result.suspects['row'].nunique() or 'No'} suspect file(s)")
    for file, finding in result.suspects[["file", "finding"]].to_numpy():
        terminal.say(f"  {file}: {finding}")
    return 0 if result.usable else 1


def _show_classes(counts: pd.DataFrame) -> None:
    rows = [[speaker or "(none named)", *row, row.sum()] for speaker, row in counts.iterrows()]
    rows.append(["all", *counts.sum(), counts.sum().sum()])
    terminal.show(pd.DataFrame(rows, columns=["speaker", *counts, "all"]), "Classes by speaker")


def _show_audio(audio: pd.DataFrame) -> None:
    if (seconds := audio["duration"].dropna()).size:
        terminal.say(
            f"Durations: {seconds.sum():.0f} s in all; shortest {seconds.min():.2f} s, "
            f"median {seconds.median():.2f} s, longest {seconds.max():.2f} s\n"
        )
        terminal.show(
            audio[FORMAT_COLUMNS].value_counts().reset_index(name="utterances"), "Formats"
        )


def _show_confounds(confounds: pd.DataFrame) -> None:
    for row in confounds.itertuples(index=False):
        terminal.say(str(Confound(*row)))
    if len(confounds):
        terminal.say("")
