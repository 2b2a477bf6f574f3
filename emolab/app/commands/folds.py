"""`folds`: write each fold's training and test rows to a file."""

from emolab.api.splitting import folds
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single
from emolab.app.config.setup import load_dataset, make_workers
from emolab.app.outputs import table_path
from emolab.corpora.formats.export import write_table
from emolab.report import terminal


def main(arguments: Arguments) -> None:
    config = compose_single(arguments)
    out = table_path(config, "table of folds")
    table = folds(
        load_dataset(config),
        protocol=config.get("protocol"),
        seed=config["seed"],
        skip_bad_files=config["skip_bad_files"],
        jobs=make_workers(config),
    )
    terminal.remark(table.attrs["notes"])
    write_table(table, out)
    count = table.select_dtypes("category").shape[1]
    terminal.say(
        f"Wrote {count} fold(s) of {len(table)} utterances to {out}. For each column fold_<name>, "
        "train on the rows marked train, and predict those marked test."
    )
