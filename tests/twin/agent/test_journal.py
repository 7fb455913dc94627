import json
import shutil
from pathlib import Path

import pytest
from pretend_cell import Disk, PretendCell, robot_model

from twindeck.comms.messages import AuditEntry
from twindeck.comms.requests import Reset, RollBack, Run, Stop
from twindeck.twin.agent.journal import DiskJournal
from twindeck.twin.agent.state_file import Memory, State, StateFile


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


def test_the_writer_tries_again_by_itself(disk, tmp_path, until):
    journal = DiskJournal(tmp_path)
    disk.state = "full"
    journal.append(AuditEntry(0, 0, 0, "", "", "", "", "hold", "hold", "", "", []), Memory("hold", "", ()))
    until(lambda: journal.trouble)
    disk.state = "well"
    until(lambda: not journal.trouble)
    journal.close()
    assert (tmp_path / "audit.jsonl").stat().st_size and not StateFile(tmp_path).doubt
