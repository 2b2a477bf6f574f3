"""A summary of predictions, with a row per recording and speaker."""

import numpy as np
import pandas as pd

from emolab.corpora.cells import as_text
from emolab.errors import UserError


def summarize(predictions: pd.DataFrame, classes: list[str], targets: list[str]) -> pd.DataFrame:
    """See `Model.summarize`. A name such as SPEAKER_00 is a different person in each recording."""
    for name in ("file", "start", "end", *(targets or ["label"])):
        if name not in predictions:
            raise UserError(f"A summary needs the column {name}, which these predictions lack.")
    rows = predictions.sort_values(["file", "start"], ignore_index=True)
    speakers = as_text(rows.reindex(columns=["speaker"])["speaker"])
    spoken = rows[targets].notna().any(axis=1) if targets else rows["label"].isin(classes)
    people = [rows["file"], speakers]

    # Time in which a speaker's segments overlap counts once.
    covered = rows["end"].where(spoken, 0).groupby(people).cummax().groupby(people).shift()
    seconds = (rows["end"] - np.fmax(rows["start"], covered)).clip(lower=0).where(spoken, 0)
    starts_turn = spoken & (
        speakers != speakers[spoken].groupby(rows["file"]).shift().reindex(rows.index)
    )
    counts = {"speaking_seconds": seconds, "turns": starts_turn, "utterances": spoken}
    summary = pd.DataFrame(counts).groupby(people).sum().round({"speaking_seconds": 3})
    summary["turns"] = summary["turns"].astype("Int64").mask(speakers.groupby(people).first() == "")

    values = (
        rows[targets]
        if targets
        else pd.DataFrame({f"share_{name}": rows["label"] == name for name in classes})
    )
    weights = (rows["end"] - rows["start"]).where(spoken, 0)
    sums = values.mul(weights, axis=0).groupby(people).sum()
    summary = summary.join(sums.div(weights.groupby(people).sum(), axis=0))
    if "channel" in rows:
        channels = rows["channel"].groupby(people)
        summary.insert(0, "channel", channels.first().where(channels.nunique() == 1))
    return summary.reset_index().drop(columns=[] if "speaker" in rows else ["speaker"])
