import re
import time

import pytest

from emolab._runtime import progress
from emolab._runtime.parallel import Workers
from emolab._runtime.progress import advance, reporting_to, show_progress, tracked, untracked


def test_parts_nest_by_their_weights():
    heard = []
    with reporting_to(heard.append):
        for count in tracked([2, 1], weights=[3, 1]):
            for _ in tracked(range(count)):
                with untracked():
                    advance(0.9)
    assert heard == [0.375, 0.75, 0.75, 1, 1]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_task_is_heard_of_before_it_ends(tmp_path, jobs):
    def task(_):
        advance(0.5)
        for _ in range(3000):
            if (tmp_path / "heard").exists():
                return True
            time.sleep(0.01)
        return False

    with reporting_to(lambda share: share > 0 and (tmp_path / "heard").touch()):
        assert list(Workers(jobs).map(task, range(2))) == [True, True]


def test_a_log_gets_the_time_left_early_and_then_rarely(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    with show_progress("Quick"):
        advance(0.5)
    with show_progress("Slow"):
        for _ in tracked(range(3600)):
            now[0] += 1
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "Slow: 0%, about 60 min left"
    assert 10 < len(lines) < 20
    assert all(re.fullmatch(r"Slow: \d+%, about \d+ (s|min) left", line) for line in lines)
