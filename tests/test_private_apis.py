"""These fail when a library moves a private part that emolab uses.

torch's operators are tested in features/test_whisper.py, and the keys of MLflow's UI in
app/test_ui.py.
"""

import pkgutil
import sqlite3
from contextlib import closing

import numpy as np
import optuna
import pytest

from emolab.app.tracking.store import LOCATIONS
from emolab.learn._base import check_parameters, check_sample_weight
from emolab.learn.sffs import SFFS
from emolab.models.storage.foreign import TRUSTED


def test_optuna_draws_from_a_distribution_and_knows_its_range():
    distribution = optuna.distributions.IntDistribution(2, 4)
    trial = optuna.create_study(sampler=optuna.samplers.RandomSampler(0)).ask()
    drawn = trial._suggest("n", distribution)
    assert trial.params == {"n": drawn}
    assert [distribution._contains(value) for value in (drawn, 5)] == [True, False]


def test_scikit_learn_checks_our_parameters_and_weights():
    with pytest.raises(ValueError, match="n_features"):
        check_parameters(SFFS(n_features=0))
    assert check_sample_weight(None, np.zeros((2, 1))).tolist() == [1, 1]
    with pytest.raises(ValueError, match="sample_weight"):
        check_sample_weight([1, 2, 3], np.zeros((2, 1)))


def test_each_trusted_type_is_defined_where_we_say():
    for name in TRUSTED:
        assert pkgutil.resolve_name(name).__module__ == name.rpartition(".")[0]


def test_mlflow_s_tables_have_the_columns_that_we_rewrite(empty_database):
    with closing(sqlite3.connect(empty_database)) as connection:
        for table, column in [*LOCATIONS.items(), ("experiments", "experiment_id")]:
            assert column in [row[1] for row in connection.execute(f"PRAGMA table_info({table})")]
