"""`compare`: stored runs side by side."""

import pandas as pd

from emolab.app.arguments import Arguments
from emolab.app.config.composition import single
from emolab.app.outputs import output_path
from emolab.app.tracking.lookup import lookup
from emolab.app.tracking.store import Store
from emolab.atomic import replacing
from emolab.errors import UserError, unknown
from emolab.evaluation.comparison import compare
from emolab.report import terminal
from emolab.report.comparison import METHOD, difference_table, html_report, score_table
from emolab.report.stored_run import StoredRun
from emolab.report.tables import to_latex, to_markdown


def markdown(runs: list[StoredRun], differences: pd.DataFrame) -> str:
    tables = map(to_markdown, [score_table(runs), difference_table(differences)])
    return "\n".join([*tables, METHOD, ""])


def latex(runs: list[StoredRun], differences: pd.DataFrame) -> str:
    tables = map(to_latex, [score_table(runs), difference_table(differences)])
    return "\n".join([f"% Needs the package booktabs. {METHOD}", *tables])


FORMATS = {".md": markdown, ".tex": latex, ".html": html_report}


def main(arguments: Arguments) -> None:
    config = single(arguments)
    out = output_path(config["out"], config, "comparison") if config["out"] else None
    if out and out.suffix.lower() not in FORMATS:
        raise unknown("format", out.suffix, FORMATS)
    runs = lookup(Store.existing(), arguments.names)
    if len(runs) < 2:
        raise UserError("compare needs two different runs or more, or a sweep: by name or id.")
    differences = compare(
        {run.name: run.predictions for run in runs}, all_pairs=config["all_pairs"]
    )
    terminal.show(score_table(runs))
    terminal.show(difference_table(differences, runs[0].kind))
    terminal.say(METHOD)
    if out:
        with replacing(out) as stream:
            stream.write(FORMATS[out.suffix.lower()](runs, differences).encode())
        terminal.say(f"Wrote {out}")
