"""`compare`: stored runs side by side."""

from emolab.api.comparing import FORMATS, MainTable
from emolab.api.reporting import format_of, listed
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single
from emolab.app.outputs import output_path
from emolab.app.tracking.lookup import lookup_runs
from emolab.app.tracking.store import Store
from emolab.errors import UserError
from emolab.report import terminal
from emolab.report.arranging import rows_of


def main(arguments: Arguments) -> None:
    config = compose_single(arguments)
    if out := config["out"] and output_path(config["out"], config, "comparison"):
        format_of(out, FORMATS)
    rows = rows_of(lookup_runs(Store.existing(), arguments.names), listed(config["names"]))
    if sum(map(len, rows.values())) < 2:
        raise UserError("compare needs two different runs or more, or a sweep: by name or id.")
    table = MainTable(rows, config["all_pairs"])
    verdicts = table.verdicts()
    for summary in verdicts[:1]:
        terminal.say(summary, "bold")
    for title, scores in table.score_tables().items():
        terminal.show(scores, title * table.several_corpora)
    for further in (table.differences(), table.corpora()):
        if len(further):
            terminal.show(further)
    for line in (*verdicts[1:], table.legend):
        terminal.say(line)
    if out:
        table.save(out, overwrite=True)
        terminal.say(f"Wrote {out}")
