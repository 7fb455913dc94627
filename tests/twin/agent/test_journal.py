import json
import queue
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from pretend_cell import Disk, PretendCell, robot_model

from twindeck.comms.events import Code
from twindeck.comms.messages import AuditEntry
from twindeck.comms.requests import Reset, RollBack, Run, Stop
from twindeck.twin.agent import journal as journals
from twindeck.twin.agent import state_file
from twindeck.twin.agent.journal import DiskJournal, Journal
from twindeck.twin.agent.state_file import Memory, ProbationRecord, State, StateFile
from twindeck.twin.errors import InputError

ENTRY = AuditEntry(0, 0, 0, "", "", "", "", "hold", "hold", "", "", [])
HOLD, STOPPED = Memory("hold", "", ()), Memory("stopped", "", ())


@pytest.fixture
def disk(monkeypatch):
    return Disk(monkeypatch)


@pytest.fixture
def cell(disk, tmp_path):
    made = PretendCell(robot_model("demo"), folder=tmp_path / "cell")
    made.run(0.2)
    made.ask(Run())
    return made


def restart(cell, disk):
    cell.kill()
    disk.state = "well"
    cell.start()
    cell.run(0.1)
    return cell.status


def test_the_latch_and_the_version_survive_a_full_disk_and_the_hole_shows(cell, disk, twindeck):
    disk.state = "full"
    cell.ask(Stop())
    cell.ask(RollBack())
    assert cell.status.trouble == "the robot cannot write its audit log (No space left on device)"
    log = cell.folder / "audit.jsonl"
    assert twindeck("audit", log).failed_with("entries 2 to 3 are missing", status=1)
    status = restart(cell, disk)
    assert (status.mode, status.reason, status.policy, status.trouble) == ("stopped", "stopped by ana", "v1", "")
    assert twindeck("audit", shutil.copy(log, log.with_name("copy"))).failed_with("entries 2 to 3 are", status=1)
    assert [each.number for each in cell.journal.page(2)] == [4]
    assert [each.number for each in cell.journal.page(None)] == [0, 1, 4]


def test_a_disk_that_has_room_again_gets_every_entry(cell, disk, twindeck):
    disk.state = "full"
    cell.ask(Stop())
    disk.state = "well"
    cell.ask(Reset())
    assert (
        not cell.status.trouble and len(twindeck("audit", cell.folder / "audit.jsonl", "--json").json["entries"]) == 4
    )
    assert restart(cell, disk).mode == "hold"


def test_a_state_that_cannot_be_stored_is_told_and_restarts_stopped(cell, disk, twindeck):
    disk.state = "dead"
    cell.ask(RollBack())
    assert cell.status.trouble == "the robot cannot store its state (Input/output error), so it will restart stopped"
    status = restart(cell, disk)
    assert status.mode == "stopped" and "check the policy version" in status.reason
    assert twindeck("audit", cell.folder / "audit.jsonl").failed_with("may be missing before entry 2", status=1)
    cell.ask(Reset())
    assert restart(cell, disk).mode == "hold"


def test_a_state_that_is_stored_after_all_leaves_no_doubt(cell, disk):
    disk.state = "dead"
    cell.ask(RollBack())
    disk.state = "well"
    cell.close()
    cell.start()
    assert (cell.status.mode, cell.status.policy) == ("hold", "v1")


@pytest.mark.parametrize(("shut_down", "mode"), [(True, "hold"), (False, "stopped")])
def test_after_a_power_cut_the_robot_is_stopped(cell, disk, shut_down, mode):
    if shut_down:
        cell.close()
    disk.boots += 1
    assert restart(cell, disk).mode == mode


@pytest.mark.parametrize("spoilt", [0, 1])
@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda data: data.replace(b"v", b"w"), None])
def test_one_damaged_file_leaves_the_other_and_a_doubt(tmp_path, spoilt, damage):
    file = StateFile(tmp_path)
    for version in ("v1", "v2", "v3"):
        file.store(State(Memory("hold", "", (version,))))
    assert (StateFile(tmp_path).state.memory.history, StateFile(tmp_path).doubt) == (("v3",), None)
    path = tmp_path / f"state.{spoilt}"
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    file = StateFile(tmp_path)
    assert file.state.memory.history == (("v2",), ("v3",))[spoilt] and file.doubt
    file.store(State(Memory("hold", "", ("v4",))))
    assert (StateFile(tmp_path).state.memory.history, StateFile(tmp_path).doubt) == (("v4",), None)


def test_a_state_of_the_first_format_is_taken_over(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "formats" / "1" / "state.json", tmp_path)
    for _ in range(2):
        cell = PretendCell(robot_model("demo"), folder=tmp_path)
        status = cell.status
        cell.close()
        assert (status.mode, status.reason, status.policy, status.previous) == ("stopped", "stopped by ana", "v3", "v2")
        assert status.probation and not (tmp_path / "state.json").exists()
        assert status.events.reason == Code.STOPPED_BY("ana"), "an operator's stop is no fault"


def test_any_other_stop_of_the_first_format_is_no_operators(tmp_path):
    sample = Path(__file__).parents[2] / "formats" / "1" / "state.json"
    (tmp_path / "state.json").write_text(sample.read_text().replace("stopped by ana", "the door is open"))
    memory = StateFile(tmp_path).state.memory
    assert (memory.reason, memory.event) == ("the door is open", None)


def test_a_damaged_state_or_log_starts_the_robot_stopped_and_the_log_says_so(tmp_path, twindeck):
    (tmp_path / "state.json").write_text("")
    (tmp_path / "audit.jsonl").write_text("not an entry\n")
    cell = PretendCell(robot_model("demo"), folder=tmp_path)
    assert cell.status.mode == "stopped"
    cell.close()
    assert twindeck("audit", tmp_path / "audit.jsonl").failed_with("line 1, is not an audit entry")


def test_an_entry_that_lacks_only_its_line_end_is_kept(cell, disk, twindeck):
    log = cell.folder / "audit.jsonl"
    log.write_bytes(log.read_bytes()[:-1])
    restart(cell, disk)
    assert [json.loads(line)["number"] for line in log.read_text().splitlines()] == [0, 1, 2]


def test_the_writer_tries_again_by_itself(disk, tmp_path, until, monkeypatch):
    monkeypatch.setattr(journals, "_RETRY_SECONDS", 0.01)
    journal = DiskJournal(tmp_path)
    disk.state = "full"
    journal.append(ENTRY, HOLD)
    until(lambda: journal.trouble, 3)
    disk.state = "well"
    until(lambda: not journal.trouble, 3)
    journal.close()
    assert (tmp_path / "audit.jsonl").stat().st_size and not StateFile(tmp_path).doubt


def test_a_disk_that_hangs_holds_up_nobody_and_is_told(disk, tmp_path, until, monkeypatch):
    journal, freed, store = DiskJournal(tmp_path), threading.Event(), StateFile.store
    monkeypatch.setattr(StateFile, "store", lambda *given: freed.wait(3) and store(*given))
    monkeypatch.setattr(journals, "_STALLED_SECONDS", 0.0)
    assert journal.trouble is None
    journal.append(ENTRY, STOPPED)
    assert until(lambda: journal.trouble, 1).name == "DISK_STALLED" and not journal.settled()
    freed.set()
    journal.close()
    assert journal.trouble is None and len(journal.settled()) == 1
    disk.boots += 1
    assert (StateFile(tmp_path).state.memory, StateFile(tmp_path).doubt) == (STOPPED, None)


def test_a_writer_that_dies_is_reported_and_leaves_a_doubt(disk, tmp_path, until, monkeypatch):
    journal, deaths = DiskJournal(tmp_path), []
    journal.append(ENTRY, HOLD)
    until(journal.settled, 1)
    monkeypatch.setattr(threading, "excepthook", deaths.append)
    monkeypatch.setattr(StateFile, "store", lambda *_: 1 / 0)
    journal.remember(STOPPED)
    assert until(lambda: deaths, 1)[0].thread.daemon and StateFile(tmp_path).doubt.name == "STATE_NOT_STORED"
    journal.close()


def test_a_file_that_cannot_even_be_emptied_is_deleted(disk, tmp_path, monkeypatch):
    file = StateFile(tmp_path)
    file.store(State(HOLD))
    disk.state = "dead"
    monkeypatch.setattr(Path, "write_bytes", lambda *_: disk._refuse(grows=False))
    with pytest.raises(OSError, match="Input/output"):
        file.store(State(STOPPED))
    assert (StateFile(tmp_path).state.memory, StateFile(tmp_path).doubt.name) == (HOLD, "STATE_NOT_STORED")


def test_the_state_is_on_the_disk_before_anything_goes_on(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr("os.fsync", lambda descriptor: synced.append(Path(f"/dev/fd/{descriptor}").read_bytes()))
    journal = DiskJournal(tmp_path, threaded=False)
    journal.append(ENTRY, HOLD)
    synced.clear()
    journal.append(ENTRY, STOPPED)
    assert b"stopped" in synced[0] and synced[1].count(b"\n") == len(synced) == 2
    journal.close()


def test_a_torn_last_line_is_written_over_whole(disk, tmp_path):
    (log := tmp_path / "audit.jsonl").write_bytes(b"x" * 5000)
    journal = DiskJournal(tmp_path, threaded=False)
    journal.append(ENTRY, HOLD)
    journal.close()
    assert json.loads(log.read_text())["number"] == 0


def test_a_kept_file_that_is_damaged_is_refused(tmp_path):
    journal = DiskJournal(tmp_path / "cells" / "one", threaded=False)
    journal.keep("0" * 64, b"something else")
    with pytest.raises(InputError, match="does not match its hash"):
        journal.kept("0" * 64)
    journal.close()


def test_entries_are_handed_out_in_pages_of_fifty():
    journal = Journal()
    for _ in range(70):
        journal.append(ENTRY, HOLD)
    assert journal.settled()[0].hash == journal.identity
    pages = [[each.number for each in journal.page(start)] for start in (None, 3, 60)]
    assert pages == [list(range(20, 70)), list(range(3, 53)), list(range(60, 70))]


def test_after_each_restart_the_newest_state_wins_and_a_refused_write_spoils_only_the_older(disk, tmp_path):
    for number in range(5):
        StateFile(tmp_path).store(State(HOLD, number))
        assert StateFile(tmp_path).state.entries == number
    file, disk.state = StateFile(tmp_path), "dead"
    with pytest.raises(OSError, match="Input/output"):
        file.store(State(HOLD, 9))
    assert StateFile(tmp_path).state.entries == 4 and min(path.stat().st_size for path in tmp_path.glob("state.*")) == 0
    disk.state = "well"
    file.store(State(HOLD, 5))
    assert (StateFile(tmp_path).state.entries, StateFile(tmp_path).doubt) == (5, None)


@pytest.mark.parametrize("probation", [True, False])
def test_the_first_formats_probation_is_the_active_versions(tmp_path, probation):
    old = {"mode": "hold", "reason": "", "history": ["v1", "v2", "v3"], "probation": probation}
    (tmp_path / "state.json").write_text(json.dumps(old))
    assert StateFile(tmp_path).state.memory.probations == (ProbationRecord("v3"),) * probation


def test_a_start_of_the_computer_is_known_by_linuxs_id_and_elsewhere_every_run_is_another(monkeypatch):
    boot_id, path = state_file.boot_id.__wrapped__, Path("/proc/sys/kernel/random/boot_id")
    assert (boot_id() == boot_id()) == path.exists()
    monkeypatch.setattr(Path, "exists", lambda _: False)
    assert boot_id() != boot_id()


def test_the_chain_goes_on_from_the_log_where_the_state_is_lost(disk, tmp_path):
    for _ in range(3):
        journal = DiskJournal(tmp_path, threaded=False)
        journal.append(ENTRY, HOLD)
        journal.close()
        for path in tmp_path.glob("state.*"):
            path.unlink()
    entries = [json.loads(line) for line in (tmp_path / "audit.jsonl").read_text().splitlines()]
    assert [(each["number"], each.get("previous", "")) for each in entries] == list(
        enumerate(["", entries[0]["hash"], entries[1]["hash"]])
    )


def test_the_writer_sleeps_until_a_refusal_retries_each_second_and_is_given_five_to_close(disk, tmp_path, monkeypatch):
    waits, join = [], threading.Thread.join

    class Queue(queue.SimpleQueue):
        def get(self, timeout):
            waits.append(timeout)
            return super().get()

    monkeypatch.setattr(queue, "SimpleQueue", Queue)
    monkeypatch.setattr(threading.Thread, "join", lambda thread, seconds: join(thread, 2) or waits.append(seconds))
    journal, disk.state = DiskJournal(tmp_path), "full"
    journal.append(ENTRY, HOLD)
    journal.close()
    assert waits == [None, 1, 5]


def test_a_write_counts_as_stalled_after_three_seconds(disk, tmp_path, monkeypatch):
    journal, clock, told = DiskJournal(tmp_path, threaded=False), iter([0, 2.9, 3.1]), []
    monkeypatch.setattr(journals, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(StateFile, "store", lambda *_: told.extend(bool(journal.trouble) for _ in range(2)))
    journal.remember(HOLD)
    assert told == [False, True]
