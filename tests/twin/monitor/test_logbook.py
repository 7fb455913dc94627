import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from twindeck.comms.messages import Note
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.errors import InputError
from twindeck.twin.monitor import logbook as module
from twindeck.twin.monitor.logbook import Logbook

WRITER = """
import itertools, pathlib, sys
from twindeck.comms.messages import Note
from twindeck.twin.monitor.logbook import Logbook
logbook = Logbook(pathlib.Path(sys.argv[1]))
for number in itertools.count(1):
    for half in "ab":
        logbook.write(Note(number, half))
    logbook.state.time = number
    commit = logbook.commit()
    while logbook.durable < commit:
        pass
    print(number, flush=True)
"""


def reopened(folder):
    with closing(Logbook(folder)) as logbook:
        return logbook


def test_a_kill_loses_nothing_that_was_durable_and_splits_no_commit(tmp_path):
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], stdout=subprocess.PIPE) as writer:
        confirmed = max(int(writer.stdout.readline()) for _ in range(10))
        writer.kill()
    logbook = reopened(tmp_path)
    assert len(logbook.store.notes) == 2 * logbook.state.time >= 2 * confirmed and not logbook.damage


def test_nothing_is_durable_while_the_disk_refuses_and_all_of_it_is_afterwards(tmp_path, monkeypatch, until):
    def refuse(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(module, "RETRY_SECONDS", 0.01)
    with closing(Logbook(tmp_path)) as logbook:
        with monkeypatch.context() as full:
            full.setattr(sqlite3, "connect", refuse)
            logbook.write(Note(1.0, "first"))
            commit = logbook.commit()
            assert "disk is full" in str(until(lambda: logbook.problem)) and logbook.durable < commit
        until(lambda: logbook.durable == commit and not logbook.problem)
    assert [each.text for each in reopened(tmp_path).store.notes] == ["first"]


def test_it_is_bounded_and_keeps_the_alarms_that_still_matter(tmp_path, monkeypatch):
    monkeypatch.setitem(module.KEPT, Alarm, 10)
    with closing(Logbook(tmp_path)) as logbook:
        for number in range(1, 101):
            priority, cleared = "high" if number == 1 else "low", None if number == 2 else 1.0
            logbook.write(Alarm(number, 0, 0, "friction", priority, "", "", cleared=cleared, id=str(number)))
    kept = list(reopened(tmp_path).store.alarms)
    assert kept == list(logbook.store.alarms) and len(kept) <= 11 and kept[:2] == [1, 2] and kept[-1] == 100


@pytest.mark.parametrize("whole_file", [False, True])
def test_damage_is_named_and_set_aside_and_what_is_whole_is_kept(tmp_path, whole_file):
    with closing(Logbook(tmp_path)) as logbook:
        for text in ("one", "two"):
            logbook.write(Note(1.0, text))
    with closing(sqlite3.connect(path := tmp_path / "logbook.sqlite")) as database, database:
        database.execute("UPDATE records SET body = x'c1' WHERE rowid = 1")
    if whole_file:
        path.write_bytes(b"not a database" * 100)
    damaged = path.read_bytes()
    assert "logbook.damaged" in str(reopened(tmp_path).damage)
    again = reopened(tmp_path)
    assert [each.text for each in again.store.notes] == ([] if whole_file else ["two"]) and not again.damage
    assert (tmp_path / "logbook.damaged").read_bytes() == damaged


def filled(folder):
    with closing(Logbook(folder)) as logbook:
        for number in range(300):
            logbook.write(Note(number, "a note " * 10))
        logbook.state.time = 300.0
    return folder / "logbook.sqlite"


def test_no_damage_keeps_it_from_opening_and_taking_notes_and_none_loses_a_note_unsaid(tmp_path):
    whole, rng = filled(tmp_path).read_bytes(), random.Random(1)
    starts = [100, *range(4096, len(whole), 4096), *rng.sample(range(100, len(whole)), 10)]
    copies = [whole[:start] + rng.randbytes(300) + whole[start + 300 :] for start in starts]
    copies += [whole[:length] for length in (0, 50, 4096, len(whole) - 100)]
    copies += [whole.replace(b"CREATE", b"CRE\xffTE"), whole.replace(b"records", b"recordz")]
    for index, data in enumerate(copies):
        (folder := tmp_path / str(index)).mkdir()
        (folder / "logbook.sqlite").write_bytes(data)
        with closing(Logbook(folder)) as logbook:
            kept = len(logbook.records(Note))
            assert kept == 300 or logbook.damage
            for number in range(100):
                logbook.write(Note(number, "afterwards"))
        again = reopened(folder)
        assert len(again.records(Note)) == kept + 100 and not again.damage


def test_a_file_that_is_cut_keeps_its_first_notes_and_their_timeline(tmp_path):
    path = filled(tmp_path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    logbook = reopened(tmp_path)
    assert logbook.damage and 50 < len(logbook.store.notes) < 300
    assert logbook.state.time == logbook.store.notes[-1].time


@pytest.mark.parametrize("left", [None, b"", b"not a database" * 100])
def test_a_file_that_is_removed_or_damaged_while_it_is_open_is_written_anew(tmp_path, left):
    path = filled(tmp_path)
    with closing(Logbook(tmp_path)) as logbook:
        path.unlink()
        if left is not None:
            path.write_bytes(left)
        logbook.write(Note(301, "last"))
    assert reopened(tmp_path).store.notes == logbook.store.notes and len(logbook.store.notes) == 301


def test_a_second_monitor_and_a_newer_format_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_LOCK_SECONDS", 0)
    with closing(Logbook(tmp_path)), pytest.raises(InputError, match="another monitor"):
        Logbook(tmp_path)
    with closing(sqlite3.connect(tmp_path / "logbook.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="newer twindeck"):
        Logbook(tmp_path)
