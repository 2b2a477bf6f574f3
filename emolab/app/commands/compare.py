"""`compare`: show stored runs side by side, with significance tests."""

from emolab.api.comparing import FORMATS, MainTable
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single
from emolab.app.outputs import output_path
from emolab.app.tracking.lookup import lookup_runs
from emolab.app.tracking.store import Store
from emolab.errors import UserError
from emolab.report import terminal
from emolab.report.export import file_format
from emolab.report.grouping import as_names, group_runs


def main(arguments: Arguments) -> None:
    config = compose_single(arguments)
    if out := config["out"] and output_path(config["out"], config, "comparison"):
        file_format(out, FORMATS)
    rows = group_runs(lookup_runs(Store.existing(), arguments.names), as_names(config["names"]))
    if sum(map(len, rows.values())) < 2:
        raise UserError(
            "compare needs at least two different runs, or a sweep. Give their names or ids."
        )
    table = MainTable(rows, config["all_pairs"], config["metric"])
    verdicts = table.verdicts()
    for summary in verdicts[:1]:
        terminal.say(summary, "bold")
    for title, scores in table.score_tables().items():
        terminal.show(scores, title if table.systems.has_several_corpora else "")
    for details in (table.differences(), table.corpora()):
        if len(details):
            terminal.show(details)
    for line in (*verdicts[1:], table.legend):
        terminal.say(line)
    if out:
        table.save(out, overwrite=True)
        terminal.say(f"Wrote {out}")
