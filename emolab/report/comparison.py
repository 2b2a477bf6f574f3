"""Runs side by side: a ranking, paired differences, and a self-contained HTML report."""

import base64
from collections.abc import Sequence
from importlib import resources

import jinja2
import numpy as np
import pandas as pd

from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task
from emolab.report.stored_run import StoredRun
from emolab.report.tables import span

METHOD = (
    "Scores are in percent. Intervals are 95% and resample speakers. p is a two-sided paired "
    "permutation test over speakers, and p (Holm) corrects it for the comparisons shown. Where a "
    "single speaker was tested, utterances take the place of speakers."
)
SHORT = {"ua_recall": "UA", "ccc": "CCC"}
FURTHER = {"wa_recall": "WA", "macro_f1": "macro F1", "pearson": "r", "rmse": "RMSE"}


def score_table(runs: Sequence[StoredRun]) -> pd.DataFrame:
    rows = [
        {
            "run": run.name,
            **{SHORT[run.kind.primary]: run.kind.shown(run.score)},
            "95% interval": span(run.kind, *run.interval),
            **{
                n: run.kind.shown(run.metrics[key])
                for key, n in FURTHER.items()
                if key in run.metrics
            },
            "caveat": run.caveats,
        }
        for run in runs
    ]
    table = pd.DataFrame(rows)
    return table if table["caveat"].any() else table.drop(columns="caveat")


def ranking(runs: Sequence[StoredRun]) -> pd.DataFrame:
    """Best first within each set of test items, since other scores are not comparable."""
    ranked = sorted(
        runs,
        key=lambda run: (run.params["dataset"], run.tags["test_items"], -run.score),
    )
    table = score_table(ranked)
    ranks = table.groupby([run.tags["test_items"] for run in ranked]).cumcount() + 1
    return pd.concat([ranks.rename("rank"), table], axis=1)


def difference_table(differences: pd.DataFrame, kind: type[Task] = Classes) -> pd.DataFrame:
    """From the rows of `emolab.evaluation.comparison.compare`."""
    rows = [
        {
            "run": row["run"],
            "against": row["baseline"],
            **({"target": row["target"]} if "target" in row else {}),
            f"{SHORT[kind.primary]} difference": kind.shown(row["difference"], signed=True),
            "95% interval": span(kind, row["low"], row["high"], signed=True),
            "p": p_value(row["p"]),
            "p (Holm)": p_value(row["p_holm"]),
        }
        for _, row in differences.iterrows()
    ]
    return pd.DataFrame(rows)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def html_report(runs: Sequence[StoredRun], differences: pd.DataFrame) -> str:
    from emolab.report import figures  # Matplotlib is slow to import, and only this needs it

    scores = [[run.metrics[f"ua_recall{end}"] for end in ("", "_low", "_high")] for run in runs]
    pairs = [f"{row['run']}\n− {row['baseline']}" for _, row in differences.iterrows()]
    gains = differences[["difference", "low", "high"]].to_numpy()
    pictures = {
        "UA recall": figures.interval_picture(
            [run.name for run in runs], np.array(scores), "UA recall (%), with 95% interval"
        ),
        "Differences": figures.interval_picture(
            pairs, gains, "difference in UA recall (points), with 95% interval", zero=True
        ),
        **{
            f"Confusion matrix of {run.name}": figures.confusion_picture(run.confusion, run.name)
            for run in runs
        },
    }
    settings = pd.DataFrame([dict(run.params) for run in runs], [run.name for run in runs]).fillna(
        ""
    )
    tables = {
        "Scores": score_table(runs),
        "Paired differences": difference_table(differences),
        "Settings that differ": settings.loc[:, settings.nunique() > 1].T.reset_index(
            names="setting"
        ),
    }
    template = resources.files(__package__).joinpath("comparison.html").read_text("utf-8")
    return jinja2.Template(template, autoescape=True).render(
        method=METHOD,
        tables=tables,
        pictures={title: base64.b64encode(data).decode() for title, data in pictures.items()},
    )
