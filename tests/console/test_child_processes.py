import signal

import pytest

from twindeck.console.child_processes import closing_event


@pytest.mark.timeout(10)
def test_a_signal_that_comes_while_another_is_handled_does_not_freeze_the_process(monkeypatch):
    """``timeout``, for one, signals its command and then the whole group."""
    handlers = {}
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    closing = closing_event()
    monkeypatch.setattr(closing._cond, "notify_all", lambda: handlers[signal.SIGINT](signal.SIGINT, None))
    handlers[signal.SIGTERM](signal.SIGTERM, None)
    assert closing.is_set()
