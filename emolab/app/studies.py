"""The Optuna study: where it is stored, how it prunes, and what mattered in it."""

from contextlib import nullcontext

import numpy as np
import optuna
import pandas as pd
from filelock import FileLock
from optuna.trial import TrialState
from sklearn.ensemble import RandomForestRegressor
from sqlalchemy.pool import NullPool

from emolab.app.tracking.database import database_file
from emolab.errors import UserError, import_extra


def open_study(name: str, uri: str) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if uri.startswith("postgresql"):
        import_extra("psycopg", extra="postgres")
    database = database_file(uri)
    # No pooled connections, since a forked worker must not inherit one.
    engine = {"poolclass": NullPool, "connect_args": {"timeout": 60} if database else {}}
    with FileLock(f"{database}.lock") if database else nullcontext():
        try:
            storage = optuna.storages.RDBStorage(uri, engine_kwargs=engine)
        except Exception as error:  # each driver has its own errors
            raise UserError(f"Cannot open the study storage {uri}: {error}") from error
        return optuna.create_study(
            storage=storage,
            study_name=name,
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(n_startup_trials=5, n_warmup_steps=2),
            load_if_exists=True,
        )


def history(study: optuna.Study) -> pd.DataFrame:
    """A row per trial: `trial`, `pruned`, `search_score` (at pruning, if pruned), the settings."""
    trials = study.get_trials(False, (TrialState.COMPLETE, TrialState.PRUNED))
    rows = [
        {
            "trial": t.number,
            "pruned": t.state == TrialState.PRUNED,
            "search_score": t.value,
            **t.params,
        }
        for t in trials
    ]
    return pd.DataFrame(rows)


def importances(trials: pd.DataFrame) -> pd.Series:
    """Each setting's share in a random forest of the scores.

    Optuna's own evaluators need complete trials that share their settings, and in a conditional
    space with pruning few do.
    """
    settings = trials.drop(columns=["trial", "pruned", "search_score"])
    if settings.empty:
        return pd.Series(dtype=float)
    # An unused setting is drawn at random, or its absence would take the credit for the choice.
    rng = np.random.default_rng(0)
    settings = settings.apply(lambda own: own.fillna(pd.Series(rng.choice(own.dropna(), len(own)))))
    columns = pd.get_dummies(settings, prefix_sep="=", dtype=float).astype(float)
    forest = RandomForestRegressor(random_state=0).fit(columns.to_numpy(), trials["search_score"])
    shares = pd.Series(forest.feature_importances_, [name.partition("=")[0] for name in columns])
    return shares.groupby(level=0).sum().sort_values(ascending=False)
