"""A real cell, its monitor and consoles without their windows."""

import os
import signal
import socket
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from twindeck.comms.address import Address
from twindeck.comms.requests import Inject, RollBack, Run, Stop, TakeOver
from twindeck.console.bench.kills import VICTIMS, rounds
from twindeck.console.cli import alarm_client
from twindeck.console.cli import monitor as command
from twindeck.console.cli.control import commander_for
from twindeck.console.cli.metrics import MetricsOptions
from twindeck.console.model import cell_client
from twindeck.console.model.audit_copy import AuditCopy
from twindeck.console.model.session import Session
from twindeck.twin.errors import InputError
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.logs.recording import Recording
from twindeck.twin.storage import key_ring


@pytest.fixture
def connect(until):
    opened = []

    def open_session(address):
        opened.append(session := Session.connect(address))
        session.until = lambda condition: until(lambda: session.update() or session.communicate() or condition())
        session.ask = lambda order: session.operator.commander.ask(order)
        return session

    yield open_session
    for session in opened:
        session.close()


@pytest.mark.slow
def test_each_process_is_killed_in_turn_and_both_consoles_come_back_to_the_same_cell():
    outcomes, faults, cell = rounds(len(VICTIMS) + 1, seed=3)
    assert [fault for each in outcomes for fault in each.faults] + faults == []
    assert cell["notes"] and cell["incidents"] and any(cause == "collision" for cause, *_ in cell["alarms"].values())


def test_with_the_monitor_frozen_the_robot_is_still_stopped_taken_over_rolled_back_and_acknowledged(
    sim, connect, twindeck
):
    address, _ = sim(monitored=True)
    session = connect(address)
    session.until(lambda: not session.stale)
    session.sign_in("Ana")
    os.kill(monitor := session.monitor.pid, signal.SIGSTOP)
    try:
        session.ask(Inject("push", 80))
        session.until(lambda: [row.key[0] for row in session.alarm_list.rows] == ["collision", "console"])
        assert "alarms are unknown" in str(session.monitor_problem) and session.status.mode == "hold"
        assert "must be acknowledged" in session.ask(Run()).refusal
        with pytest.raises(InputError, match="does not answer"):
            session.note("It would be lost")
        session.shift.acknowledge(session.alarm_list.rows[0])
        session.until(lambda: not session.status.unacknowledged)
        assert session.ask(RollBack()).status.policy == "v1" and session.ask(TakeOver()).status.mode == "teleop"
        assert "stale" in str(session.jog_obstacle) and session.ask(Stop()).status.mode == "stopped"
    finally:
        with suppress(ProcessLookupError):  # it has been found to hang
            os.kill(monitor, signal.SIGKILL)
    session.until(lambda: any(each.acknowledged_by == "Ana" for each in session.store.alarms.values()))
    gap = next(each for each in twindeck("alarms", address, "--json").json["alarms"] if each["cause"] == "console")
    listed = twindeck("alarms", address, "--acknowledge", gap["id"], "--as", "Bo", "--json").json["alarms"]
    assert {each["cause"]: each["acknowledged_by"] for each in listed}.items() >= {("console", "Bo")}
    assert twindeck("alarms", address, "--acknowledge", "nothing").failed_with("no alarm 'nothing'")


def test_a_monitor_on_another_computer_is_the_only_one_bars_run_and_serves_the_past(
    sim, spawn, connect, twindeck, tmp_path, monkeypatch, home
):
    def on(computer):
        monkeypatch.setenv("TWINDECK_HOME", str(tmp_path / computer))

    address, robot = sim("--fresh")
    for computer in ("server", "laptop"):
        key_ring().invite(computer, "engineer", tmp_path / f"{computer}.key")
    for computer in ("server", "laptop"):
        on(computer)
        key_ring().join(tmp_path / f"{computer}.key", address)
    monkeypatch.setattr(cell_client, "_STARTING_SECONDS", 0.0)
    session = connect(address)
    session.until(lambda: "has no monitor" in str(session.monitor_problem) and session.alarm_list.rows)

    on("server")
    assert "The monitor of" in spawn("monitor", address, "--port", Address.unused().port).stdout.readline()
    on("laptop")
    session.until(lambda: not session.stale and session.store.end - session.store.start > 2)
    on("home")
    assert spawn("monitor", address).wait(60) == 1
    on("laptop")
    session.ask(Inject("encoder_offset", 0.05, "elbow_joint"))
    session.until(lambda: any(each.cause == "encoder_offset" for each in session.status.unacknowledged))
    os.kill(first := session.monitor.pid, signal.SIGKILL)
    session.until(lambda: session.monitor.pid != first and not session.stale)
    moment = session.store.start + 1
    position = session.store.value("elbow_joint.position", moment)
    robot.kill()

    later = connect(address)
    later.until(lambda: len(later.store) and later.store.incidents)
    later.go_to(moment)
    later.until(lambda: later.value("elbow_joint.position") == position and later.picture("front")[1])
    fetched = []
    later.with_file(fetched.append)
    later.until(lambda: fetched)
    assert fetched[0].is_relative_to(tmp_path / "laptop") and len(Recording(fetched[0]).parts) == 2
    assert not Catalogue().incidents() and not list(home.glob("recordings/*.mcap"))


def test_an_audit_log_that_comes_back_cut_is_an_alarm(sim, connect, home, twindeck):
    address, robot = sim(monitored=True)
    session = connect(address)
    session.until(lambda: session.description)
    for order in ("stop", "reset", "run"):
        twindeck(order, address)
    session.until(lambda: (held := AuditCopy(session.description).read()) and held.number >= 3)
    session.until(lambda: any(each.entry.number >= 3 for each in session.store.audit))  # so the monitor has it too
    robot.terminate()
    robot.wait()
    log = next(home.glob("cells/*/audit.jsonl"))
    log.write_bytes(log.read_bytes().splitlines(keepends=True)[0])
    for state in log.parent.glob("state.*"):
        state.unlink()
    sim(address=address, monitored=True)
    session.until(lambda: any("was cut or rewritten" in each.what for each in session.alarm_list.history))
    session.until(lambda: session.store.audit[-1].entry.number == 1)
    session.until(lambda: "no longer has entry" in str(session.audit_fault))
    assert twindeck("audit", address).failed_with("as this computer saw it", status=1)


def test_a_script_sees_a_collision_of_the_first_second_with_its_recording_and_runs_on_at_once(sim, twindeck, until):
    address, _ = sim("--fault", "push=60@1", monitored=True)
    (alarm,) = until(lambda: twindeck("alarms", address, "--json").json["alarms"])
    assert twindeck("run", address).failed_with(alarm["id"], status=1)
    assert twindeck("alarms", address, "--acknowledge", "").failed_with("needs an alarm's id")
    assert twindeck("alarms", address, "--acknowledge", alarm["id"], "--as", " ").failed_with("needs a name")
    assert "acknowledged by Ana" in twindeck("alarms", address, "--acknowledge", alarm["id"], "--as", "Ana").out
    assert twindeck("run", address).status == 0
    (incident,) = until(lambda: twindeck("incidents", "--json").json["incidents"])
    until(Path(incident["path"]).exists)


def test_without_a_monitor_a_script_lists_and_acknowledges_what_bars_run(sim, twindeck, until, monkeypatch):
    monkeypatch.setattr(alarm_client, "_PATIENCE_SECONDS", 0.5)
    monkeypatch.setattr(alarm_client, "_CATCH_UP_SECONDS", 0.0)
    address, _ = sim("--fault", "push=60@1")
    (listed,) = until(lambda: twindeck("status", address, "--json").json["unacknowledged"])
    result = twindeck("alarms", address, "--json")
    assert result.failed_with("has no monitor") and [each["id"] for each in result.json["alarms"]] == [listed["id"]]
    result = twindeck("alarms", address, "--acknowledge", listed["id"], "--as", "Ana", "--json")
    (alarm,) = result.json["alarms"]
    assert (result.status, alarm["acknowledged_by"], alarm["time"]) == (0, "Ana", pytest.approx(1, abs=0.3))
    assert twindeck("run", address).status == 0


@pytest.mark.parametrize("monitored", [False, True])
def test_record_keeps_an_incident_unless_the_cells_monitor_does_so_here(sim, twindeck, monitored):
    address, _ = sim("--fresh", monitored=monitored)
    with commander_for(str(address)) as commander:
        push = threading.Timer(2.0, commander.ask, [Inject("push", 60)])
        push.start()
        twindeck("record", address, "--seconds", 3)
        push.join()
    assert [each["cause"] for each in twindeck("incidents", "--json").json["incidents"]] == ["collision"]


def test_a_frozen_monitor_does_not_outlive_its_agent(sim, connect, until):
    address, robot = sim(monitored=True)
    session = connect(address)
    os.kill(monitor := session.until(lambda: session.monitor.pid), signal.SIGSTOP)
    stat = Path(f"/proc/{monitor}/stat")
    until(lambda: ") T " in stat.read_text())
    robot.kill()
    try:
        with suppress(FileNotFoundError, ProcessLookupError):
            until(lambda: ") Z " in stat.read_text(), 10)
    finally:
        with suppress(ProcessLookupError):
            os.kill(monitor, signal.SIGKILL)


def test_no_monitor_is_started_for_a_port_that_another_cell_has(monkeypatch, twindeck):
    monkeypatch.setattr(command, "RestartedChild", None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert twindeck("sim", "--fresh", "--port", taken.getsockname()[1]).failed_with("in use")


def test_an_installation_that_has_only_the_agent_says_where_to_run_the_monitor(monkeypatch, capsys, twindeck):
    monkeypatch.setattr(command, "find_spec", lambda _: None)
    monkeypatch.setattr(command, "RestartedChild", None)
    with command.cell_monitor(address := Address.unused(), None, MetricsOptions()):
        assert f"twindeck monitor tcp://THIS-COMPUTER:{address.port}" in capsys.readouterr().err
    assert twindeck("monitor", address).failed_with("install all of twindeck")
