import threading

import pytest

from twindeck.console.model.rereading import Rereading


def until_read(rereading, read, state):
    while not rereading.poll(read, state):
        pass
    return rereading.content


def test_a_slow_disk_holds_nothing_up_and_a_change_meanwhile_is_read_afterwards():
    disk, rereading = threading.Event(), Rereading()
    assert not rereading.poll(lambda: disk.wait(30) and "old", 1) and rereading.content is None
    assert not rereading.poll(lambda: "new", 2)
    disk.set()
    assert until_read(rereading, lambda: "new", 2) == "old"
    assert until_read(rereading, lambda: "new", 2) == "new"


def test_it_reads_again_only_in_time_and_hides_no_error(monkeypatch):
    rereading = Rereading()
    until_read(rereading, lambda: "first", 1)
    monkeypatch.setattr("twindeck.console.model.rereading._EVERY_SECONDS", 1e9)
    assert not rereading.poll(pytest.fail, 1)
    monkeypatch.setattr("twindeck.console.model.rereading._EVERY_SECONDS", 0.0)
    with pytest.raises(ZeroDivisionError):
        until_read(rereading, lambda: 1 / 0, 1)
    assert until_read(rereading, lambda: "later", 1) == "later"
