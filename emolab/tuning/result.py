"""The result of a tuning, the table of its trials, and the importance of each setting."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from emolab.datasets.features import Features
from emolab.evaluation.result import Evaluation
from emolab.evaluation.statistics.comparison import Difference, paired_gain
from emolab.tuning.search import Outcome
from emolab.tuning.space import Configuration, Space

#: The columns of a table of trials that are not settings.
OUTCOME = ["trial", "pruned", "search_score"]


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The result of `tune`.

    Attributes
    ----------
    evaluation : Evaluation
        The nested evaluation: each fold uses the winner of a search without its test speakers.
    baseline : Evaluation
        The untuned configuration that every search starts from, evaluated on the same folds.
    winner : dict
        `features`, `group` and the steps, as the search on all rows chose them.
    trials : DataFrame
        That search's trials.
    gain : named tuple
        The paired `difference` from the baseline, with `low`, `high` and `p`. It is positive if
        tuning helped, also for RMSE and MAE.
    stability : Series
        For each of the winner's parameters, the fraction of the folds' searches that agree.
    space, outcome, searched : Space, Outcome, array
        The search space, the search that chose `winner`, and the rows that it saw.
    fold_winners : list of dict
        The configurations that `evaluation` used, one for each of the folds' searches.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> search = {"classifier": {"naive_bayes": {}, "gaussian": {}}}
    >>> tuning = emolab.tune(features, search=search, trials=2, selector="none", jobs=1)
    >>> len(tuning.trials), len(tuning.evaluation.predictions)
    (2, 120)
    """

    evaluation: Evaluation[Features]
    baseline: Evaluation
    space: Space
    outcome: Outcome
    searched: np.ndarray
    fold_winners: list[Configuration]

    def __repr__(self) -> str:
        return f"<Tuning: {self.evaluation!r}, untuned {self.baseline!r}>"

    @property
    def winner(self) -> Configuration:
        return self.space.configuration(self.outcome.winner)

    @property
    def trials(self) -> pd.DataFrame:
        return _trial_table(self.outcome.trials)

    @property
    def gain(self) -> Difference:
        return paired_gain(self.evaluation.predictions, self.baseline.predictions, self.space.task)

    @property
    def stability(self) -> pd.Series:
        searches = self.evaluation.tables["winners"].drop_duplicates("search")
        chosen = self.outcome.winner
        shares = {key: np.mean(searches.get(key) == value) for key, value in chosen.items()}
        return pd.Series(shares, name="share", dtype=float).rename_axis("setting")


def _trial_table(trials: list[FrozenTrial]) -> pd.DataFrame:
    """One row per trial, with its settings. A pruned trial has its score at the time of pruning."""
    rows = [
        dict(zip(OUTCOME, (number, trial.state == TrialState.PRUNED, trial.value), strict=True))
        | trial.params
        for number, trial in enumerate(trials)
    ]
    return pd.DataFrame(rows)


def importances(trials: pd.DataFrame) -> pd.Series:
    """The importance of each setting in a random forest that predicts the trials' scores.

    Optuna's own evaluators need complete trials that all have the same settings. A conditional
    search space with pruning gives few of those.
    """
    from sklearn.ensemble import RandomForestRegressor  # slow to import

    settings = trials.drop(columns=OUTCOME).dropna(axis=1, how="all")
    if settings.empty:
        return pd.Series(dtype=float)
    # Fill unused settings at random. Otherwise their absence would reveal the choice above them.
    rng = np.random.default_rng(0)
    settings = settings.apply(
        lambda column: column.fillna(pd.Series(rng.choice(column.dropna(), len(column))))
    )
    columns = pd.get_dummies(settings, prefix_sep="=", dtype=float).astype(float)
    forest = RandomForestRegressor(random_state=0).fit(columns.to_numpy(), trials["search_score"])
    shares = pd.Series(forest.feature_importances_, [name.partition("=")[0] for name in columns])
    return shares.groupby(level=0).sum().sort_values(ascending=False)
