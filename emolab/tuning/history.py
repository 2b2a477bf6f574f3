"""What a search tried, and what mattered in it."""

import numpy as np
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

OUTCOME = ["trial", "pruned", "search_score"]


def history(trials: list[FrozenTrial]) -> pd.DataFrame:
    """A row per trial: `trial`, `pruned`, `search_score` (at pruning, if pruned), the settings."""
    rows = [
        dict(zip(OUTCOME, (number, trial.state == TrialState.PRUNED, trial.value), strict=True))
        | trial.params
        for number, trial in enumerate(trials)
    ]
    return pd.DataFrame(rows)


def importances(trials: pd.DataFrame) -> pd.Series:
    """Each setting's share in a random forest of the scores.

    Optuna's own evaluators need complete trials that share their settings, and in a conditional
    space with pruning few do.
    """
    from sklearn.ensemble import RandomForestRegressor  # slow to import

    settings = trials.drop(columns=OUTCOME).dropna(axis=1, how="all")
    if settings.empty:
        return pd.Series(dtype=float)
    # An unused setting is drawn at random, or its absence would take the credit for the choice.
    rng = np.random.default_rng(0)
    settings = settings.apply(lambda own: own.fillna(pd.Series(rng.choice(own.dropna(), len(own)))))
    columns = pd.get_dummies(settings, prefix_sep="=", dtype=float).astype(float)
    forest = RandomForestRegressor(random_state=0).fit(columns.to_numpy(), trials["search_score"])
    shares = pd.Series(forest.feature_importances_, [name.partition("=")[0] for name in columns])
    return shares.groupby(level=0).sum().sort_values(ascending=False)
