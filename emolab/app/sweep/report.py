"""The reports at the end of a sweep: its ranking, and the tables and figures of a study."""

from pathlib import Path

from emolab import catalog
from emolab._runtime.digests import digest
from emolab._runtime.files import write_output
from emolab.app.outputs import objection, output_path
from emolab.app.record import escape_key
from emolab.app.tracking.logger import DESCRIPTION, Record
from emolab.catalog import Config
from emolab.report import terminal
from emolab.report.export import to_pdf, to_png
from emolab.report.scores import rank_runs, ranking_table
from emolab.report.stored_run import StoredRun
from emolab.report.tables import escape_markdown

#: MLflow limits the length of a description.
DESCRIBED_RUNS = 10


def report_ranking(runs: list[StoredRun]) -> Record:
    ranked = rank_runs(runs)
    table, metrics = ranking_table(ranked), dict.fromkeys(run.task.title for run in runs)
    title = f"Ranked by {' or '.join(metrics)}, within each set of test items"
    advice = (
        "The best run was selected on the test data, so its score is optimistic. Use `compare` to "
        "test the differences, and `tune` for a score to report."
    )
    terminal.show(table, title)
    terminal.say(advice)
    best = table.sort_values("rank", kind="stable")[:DESCRIBED_RUNS].sort_index()
    # The UI draws a Markdown table without any space between its columns.
    lines = [
        f"Rank {row['rank']}: {escape_markdown(row['run'])}, "
        f"**{row[ranked[position][1].task.metric.short_title]}** "
        f"(95% interval {row['95% interval']})" + f"; {row.get('caveat')}" * bool(row.get("caveat"))
        for position, row in best.to_dict("index").items()
    ]
    lines += [f"ranking.csv has all {len(table)} runs."] * (len(best) < len(table))
    description = "\n\n".join([f"**{title}.**", *lines, advice])
    return Record(tags={DESCRIPTION: description}, files={"ranking.csv": table})


def report_study(config: Config, runs: list[StoredRun]) -> Record:
    """Build the config's `report` from the runs, show it, and write it under results/."""
    study = catalog.build(config["report"], offered={"runs": runs})
    for title, table in study.tables.items():
        terminal.show(table, title)
    # Named by its runs, so that a study of another corpus does not overwrite it.
    corpora = escape_key("-".join(dict.fromkeys(run.params["dataset"] for run in runs)))
    identity = digest([run.tags["sweep_job"] for run in runs])[:6]
    folder = Path("results", config.get("experiment", "study"), f"{corpora}-{identity}")
    files = {"tables.md": study.markdown().encode()}
    for name, figure in study.figures.items():
        files |= {name: to_png(figure), str(Path(name).with_suffix(".pdf")): to_pdf(figure)}
    for name, content in files.items():
        path = folder / name
        if (reason := objection(path, "study")) and path.read_bytes() != content:
            terminal.remark([f"{reason}. It is kept; the new file is in the run's artifacts."])
            continue
        with write_output(output_path(path, {"overwrite": True}, "study")) as stream:
            stream.write(content)
    terminal.say(f"{study.caption}\nWritten to {folder}: {', '.join(files)}")
    return Record(files=files)
