import os
import signal
import sys
from contextlib import closing

import pytest

from twindeck.console import restarted_child
from twindeck.console.restarted_child import RestartedChild

WORKING = "import time\nwhile True:\n    print(flush=True)\n    time.sleep(0.005)"


@pytest.fixture
def kept(monkeypatch):
    monkeypatch.setattr(restarted_child, "command", lambda script: [sys.executable, "-S", "-c", *script])
    monkeypatch.setattr(restarted_child, "PULSE_SECONDS", 0.03)
    monkeypatch.setattr(restarted_child, "_STARTING_PULSES", 1000)
    monkeypatch.setattr(restarted_child, "_SOONEST_RESTART", 0.001)
    return lambda script, **options: closing(RestartedChild([script], **options))


def test_one_that_works_is_left_alone_and_one_that_is_frozen_is_replaced(kept, until):
    with kept(WORKING) as child:
        first = child.child
        until(lambda: child._pulses > 100)
        assert child.child is first and first.poll() is None
        os.kill(first.pid, signal.SIGSTOP)
        until(lambda: child.child is not first)
    assert first.returncode == -signal.SIGKILL and child.child.returncode is not None


def test_one_that_is_only_slow_to_load_gets_longer_each_time(kept, until, capsys):
    script = f"import time\nprint(flush=True)\ntime.sleep(0.5)\nprint('loaded')\n{WORKING}"
    with kept(script, quiet=False) as child:
        first = child.child
        until(lambda: child._pulses > 5)
    assert first.returncode == -signal.SIGKILL and capsys.readouterr().out == "loaded\n"


def test_one_that_crashes_at_once_is_tried_ever_less_often(kept, until):
    pauses = []
    with kept("import os\nos.kill(os.getpid(), 10)") as child:
        wait = child._closing.wait
        child._closing.wait = lambda seconds: pauses.append(seconds) or wait(seconds)
        until(lambda: max(pauses, default=0) > 0.05)
