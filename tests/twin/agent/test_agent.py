import dataclasses
import json

import pytest
from msgspec.structs import replace

from twindeck.comms.messages import AuditEntry
from twindeck.comms.requests import Calibrate, Deploy, Jog, Reset, RollBack, Run, Stop, TakeOver
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.audit import breaks, read_entries
from twindeck.twin.agent.journal import CellInUse, DiskJournal, Journal
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.agent.versions import Versions
from twindeck.twin.errors import InputError
from twindeck.twin.plant.plant import Plant

ANA = Console(b"1", "a", "ana")


def start(model, journal, simulated=True, cell=None):
    plant = Plant(model, 0)
    plant.simulated = simulated
    return Agent(dataclasses.replace(model, cell=cell or model.cell), plant, journal, "session", None)


def order(agent, *orders):
    for each in orders:
        agent.request(ANA, each, agent.time, agent.time)
        for _ in range(10):
            agent.tick(agent.time)


def test_the_latch_the_history_and_the_chain_survive_a_restart(demo, tmp_path):
    first = start(demo, DiskJournal(tmp_path))
    with pytest.raises(CellInUse):
        DiskJournal(tmp_path)
    order(first, Stop(), Deploy("v3", "a trial"), RollBack(), RollBack())
    first.close()
    with (tmp_path / "audit.jsonl").open("ab") as log:
        log.write(b'{"type":"AuditEntry","numb')  # the power failed here
    second = start(demo, DiskJournal(tmp_path))
    status = second.status(0.0)
    second.close()
    assert (status.mode, status.reason, status.policy, status.previous) == ("stopped", "stopped by ana", "v1", "")
    assert not list(breaks(read_entries(tmp_path / "audit.jsonl"), whole=True))
    assert second.description.audit_id == first.description.audit_id


def test_real_hardware_and_an_interrupted_takeover_start_in_hold(demo, tmp_path):
    assert start(demo, Journal(), simulated=False).status(0.0).mode == "hold"
    first = start(demo, DiskJournal(tmp_path))
    assert first.status(0.0).mode == "policy"
    order(first, TakeOver())
    first.close()
    second = start(demo, DiskJournal(tmp_path))
    second.close()
    assert second.status(0.0).mode == "hold"


def test_a_cell_may_require_a_console(demo):
    agent = start(demo, Journal(), cell=replace(demo.cell, safety=replace(demo.cell.safety, require_console=True)))
    agent.heard_operator(0.0)
    agent.tick(0.9)
    assert agent.status(0.9).mode == "policy"
    agent.tick(1.1)
    assert agent.status(1.1).mode == "hold"


def test_the_record_says_who_did_what_why_and_from_which_state(demo):
    agent, sent = start(demo, Journal()), []
    agent.emit = sent.append
    order(
        agent, TakeOver(), Jog(), *[Jog(velocity=(9, 0, 0, 0, 0, 0))] * 3, Deploy("v3", "trial"), Stop(), Run(), Reset()
    )
    entries = [each for each in sent if isinstance(each, AuditEntry)]
    assert [(each.who, each.what, each.why, each.mode_before) for each in entries[1:]] == [
        ("ana", "Mode policy to teleop", "taken over by ana", "policy"),
        ("ana", "Motion limited", "slowed to the tool speed limit", "teleop"),
        ("ana", "Switched from v2 to v3", "gate overridden: trial", "teleop"),
        ("ana", "Mode teleop to stopped", "stopped by ana", "teleop"),
        ("ana", "Run refused", "the robot is stopped: Reset first", "stopped"),
        ("ana", "Mode stopped to hold", "reset by ana", "stopped"),
    ]
    assert entries[-1].policy_hash == agent.description.policies[2].hash
    assert len(entries[-1].position) == 7


@pytest.mark.parametrize(
    ("tamper", "fault"),
    [
        (lambda lines: lines[1:], "entry 0 is missing"),
        (lambda lines: lines[:1] + lines[2:], "entry 1 is missing"),
        (lambda lines: [line.replace("ana", "bo") for line in lines], "entry 1 has been changed"),
    ],
)
def test_the_audit_command_finds_tampering(demo, tmp_path, twindeck, tamper, fault):
    agent = start(demo, DiskJournal(tmp_path))
    order(agent, Stop(), Reset())
    agent.close()
    log = tmp_path / "audit.jsonl"
    assert twindeck("audit", log, "--json").json["verified"]
    log.write_text("".join(tamper(log.read_text().splitlines(keepends=True))))
    assert twindeck("audit", log).failed_with(fault, status=1)


def test_a_disk_that_refuses_costs_no_entry_and_never_stops_control(demo, tmp_path, until):
    agent = start(demo, DiskJournal(tmp_path))
    log = tmp_path / "audit.jsonl"
    until(lambda: log.stat().st_size)
    log.rename(tmp_path / "away")
    order(agent, Stop())
    until(lambda: agent.status(0.0).dropped.get("audit entry not on disk"))
    (tmp_path / "away").rename(log)
    agent.close()
    assert [json.loads(line)["mode"] for line in log.read_text().splitlines()] == ["policy", "stopped", "stopped"]


def test_a_calibration_is_taken_only_at_rest_survives_a_restart_and_can_be_reverted(demo, tmp_path):
    first, other = start(demo, DiskJournal(tmp_path)), replace(demo.calibration, notes=("another",))
    assert "held or stopped" in str(first.request(ANA, Calibrate(other.to_bytes()), 0.0, 0.0))
    order(first, Stop())
    assert "not a calibration" in str(first.request(ANA, Calibrate(b"{}"), first.time, first.time))
    order(first, Calibrate(other.to_bytes()))
    first.close()
    second = start(demo, DiskJournal(tmp_path))
    assert second.assets[second.status(0.0).calibration] == other.to_bytes()
    order(second, Calibrate())
    assert second.description.calibration == demo.calibration.hash
    assert "already has" in str(second.request(ANA, Calibrate(), second.time, second.time))
    second.close()
    changes = [each.what for each in read_entries(tmp_path / "audit.jsonl") if each.kind == "calibration"]
    assert [each.split()[1] for each in changes] == ["changed", "reverted"]


def test_rolling_back_twice_never_restores_the_bad_version(bundles):
    versions, seen = Versions(bundles, ["v1", "v2"]), []
    versions.deploy("v3")
    versions.roll_back()
    assert (versions.history, versions.pending) == (["v1", "v2"], ""), "a waiting deployment is only withdrawn"
    versions.deploy("v3")
    versions.switch()
    for _ in range(2):
        versions.roll_back()
        seen.append(versions.active.manifest.name)
    assert seen == ["v2", "v1"]
    for target, text in (("", "no earlier version"), ("v3", "not an earlier version"), ("v9", "v1, v2, v3")):
        with pytest.raises(InputError, match=text):
            versions.roll_back(target)
