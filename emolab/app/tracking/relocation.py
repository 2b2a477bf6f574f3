"""MLflow stores absolute artifact paths; these keep them pointing beside the database."""

import sqlite3
from contextlib import closing
from pathlib import Path

LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def follow_moved_folder(database: Path) -> None:
    """Point all that lay in the `mlruns` beside this database to where that folder is now."""
    here = database.parent / "mlruns"
    if not here.is_dir():
        return
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        roots = connection.execute("SELECT DISTINCT artifact_location FROM experiments").fetchall()
        for (old,) in roots:
            # MLflow's own locations end in the experiment's number, and are left alone.
            if old.startswith("file:") and old.endswith("/mlruns") and old != here.as_uri():
                for table, column in LOCATIONS.items():
                    connection.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column}, 1, length(:old)) = :old",
                        {"old": old, "new": here.as_uri()},
                    )


def keep_artifacts_beside(database: Path, experiment_id: str) -> None:
    """An experiment made in the UI sends its new runs' artifacts to a server, and there is none."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.execute(
            "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
            ((database.parent / "mlruns").as_uri(), experiment_id),
        )
