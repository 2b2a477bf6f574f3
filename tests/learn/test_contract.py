import pytest
from sklearn.utils.estimator_checks import check_estimator

import emolab.learn


@pytest.mark.parametrize("name", emolab.learn.__all__)
def test_scikit_learn_accepts_the_estimator(name):
    results = check_estimator(getattr(emolab.learn, name)(), on_skip=None, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert results
    assert not failed
