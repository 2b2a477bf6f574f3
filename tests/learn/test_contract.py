import subprocess
import sys

import pytest
from sklearn.utils.estimator_checks import check_estimator

import emolab.learn

EXPECTED = {
    "check_sample_weight_equivalence_on_dense_data": "repeated rows fall into other inner folds"
}


@pytest.mark.parametrize("name", emolab.learn.__all__)
def test_scikit_learn_accepts_the_estimator(name):
    estimator = getattr(emolab.learn, name)()
    results = check_estimator(
        estimator, expected_failed_checks=EXPECTED, on_skip=None, on_fail=None
    )
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert results
    assert not failed


def test_estimators_without_compiled_loops_do_not_import_numba():
    script = """
import sys
from emolab.learn import GaussianBayes, GMMBayes, QuantileDiscretizer, Ridge
X, y = [[n] for n in range(24)], [n // 12 for n in range(24)]
for estimator in (GaussianBayes, GMMBayes, QuantileDiscretizer, Ridge):
    estimator().fit(X, y)
print("numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
