import signal
import time
from contextlib import suppress

import numpy as np
import pytest

from emolab._runtime.interrupts import interruptible

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")


def swallow_an_interrupt():
    with suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def test_an_interrupt_inside_numpy_ends_the_work():
    names, rounds = np.arange(100_000).astype(str), 0
    before = signal.getsignal(signal.SIGVTALRM)
    with pytest.raises(KeyboardInterrupt), interruptible():
        signal.signal(signal.SIGVTALRM, signal.getsignal(signal.SIGINT))
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
        while (rounds := rounds + 1) < 500:
            set(names)
    signal.signal(signal.SIGVTALRM, before)
    assert rounds < 500


def test_a_dropped_interrupt_comes_again_but_lets_the_tidying_finish():
    steps = []
    with pytest.raises(KeyboardInterrupt), interruptible(), interruptible():
        try:
            swallow_an_interrupt()
            time.sleep(30)
            steps.append("went on")
        finally:
            time.sleep(0.2)
            steps.append("tidied")
    assert steps == ["tidied"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


@pytest.mark.parametrize("then", [int, lambda: 1 / 0])
def test_no_other_ending_hides_an_interrupt(then):
    with pytest.raises(KeyboardInterrupt), interruptible():
        swallow_an_interrupt()
        then()
