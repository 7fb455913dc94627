import dataclasses
import json

import pytest
from msgspec.structs import replace
from perfect_cell import with_safety
from pretend_cell import robot_model, with_cell

from twindeck.comms.messages import AuditEntry, EpisodeEnded, EpisodeStarted, Status, Temperatures
from twindeck.comms.requests import Calibrate, Deploy, Inject, Instruct, Jog, Reset, RollBack, Run, Stop, TakeOver
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.audit import breaks, read_entries
from twindeck.twin.agent.journal import CellInUse, DiskJournal, Journal
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.state_file import Memory
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.agent.versions import Versions
from twindeck.twin.errors import InputError
from twindeck.twin.plant.plant import Plant
from twindeck.twin.spec.cell import Policies, Server

ANA = Console(b"1", "a", "ana")
DEMO = robot_model("demo")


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
@pytest.mark.unmutated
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


def remembering(mode="hold", history=(), **more):
    journal = Journal()
    journal.memory = Memory(mode, "why", history, **more)
    return journal


@pytest.mark.parametrize("simulated", [True, False])
@pytest.mark.parametrize("ended_in", ["policy", "teleop", "hold", "stopped"])
def test_the_mode_in_which_an_agent_starts(perfect, ended_in, simulated):
    cell = perfect(journal=remembering(ended_in), simulated=simulated)
    goes_on = ended_in == "stopped" or (simulated and ended_in == "policy")
    reason = {"policy": "", "stopped": "why"}[ended_in] if goes_on else "the agent has just started"
    assert (cell.mode, cell.status.reason) == (ended_in if goes_on else "hold", reason)
    assert cell.record == [("robot", "start", "Agent started", reason)]
    assert (cell.agent.description.simulated, cell.agent.description.watch_only) == (simulated, False)


@pytest.mark.parametrize(
    ("written", "remembered", "chosen", "active", "previous"),
    [
        ((), (), "", "v3", ""),
        (("v1", "v2"), (), "", "v2", "v1"),
        (("v1", "v2"), ("v3", "gone", "v1"), "", "v1", "v3"),
        (("v1", "v2"), ("gone",), "", "v2", "v1"),
        (("v1", "v2"), (), "V3", "v3", "v2"),
    ],
)
def test_the_version_on_which_an_agent_starts(perfect, written, remembered, chosen, active, previous):
    model = with_cell(DEMO, policies=replace(DEMO.cell.policies, history=written))
    status = perfect(model, journal=remembering(history=remembered), policy=chosen).status
    assert (status.policy, status.previous, status.pending) == (active, previous, "")


def test_two_policies_may_not_share_a_name(bundles):
    with pytest.raises(InputError, match="same name"):
        Versions([bundles[0], bundles[0]], [])


def test_a_cell_without_a_policy_does_not_run(perfect):
    cell = perfect(robot_model("two arms"), simulated=True)
    cell.run(0.01)
    assert cell.why == ("hold", "NO_POLICY") and (cell.status.policy, cell.status.policy_hash) == ("none", "")
    assert "no policy" in cell.ask(Run())


def test_a_cell_that_requires_a_console_does_not_run_before_it_has_heard_one(perfect):
    cell = perfect(with_safety(DEMO, require_console=True), simulated=True)
    cell.run(0.01)
    assert cell.why == ("hold", "NO_CONSOLE")
    cell.agent.heard_operator(cell.now)
    assert cell.must(Run()).run(2, until=lambda: cell.mode == "hold") == pytest.approx(1.02, abs=0.011)


def test_an_order_that_changes_no_mode_expires_after_three_seconds(perfect):
    cell = perfect()
    assert cell.ask(RollBack(), age=3.1) == "it took more than 3 s to arrive" and cell.status.policy == "v2"
    assert cell.ask(RollBack(), age=2.9) == "" and cell.status.policy == "v1"
    cell.must(Inject("payload", 2.0, "elbow"))
    assert cell.robot.faults == [("payload", 2.0, "elbow")] and cell.record[-1][2] == "Demo fault: payload"


def test_the_status_goes_out_twenty_times_a_second_and_at_once_after_a_change_or_a_clip(perfect):
    cell = perfect()
    cell.run(0.12)
    cell.take_over().run(0.02)
    cell.run(0.07, Jog(velocity=(9, 0, 0, 0, 0, 0)))
    cell.must(Deploy("v1")).run(0.01)
    assert [each.time for each in cell.of(Status)] == [0.01, 0.06, 0.11, 0.13, 0.15, 0.2, 0.22]
    assert not cell.status.dropped and cell.status.edition == cell.agent.description.edition == 1


def test_a_calibration_is_refused_while_the_arm_moves_and_brings_its_detector_and_its_floor(perfect, demo):
    cell, order = perfect(), Calibrate(demo.calibration.to_bytes())
    cell.robot.drift[0] = 0.1
    cell.run(0.01)
    assert "at rest" in cell.ask(order)
    cell.robot.drift[0] = 0
    cell.run(0.01)
    assert "at rest" in cell.take_over().ask(order)
    assert cell.agent.controller.collision_detector is None
    cell.must(Stop(), order)
    assert cell.agent.controller.collision_detector is not None
    assert cell.record[-1] == (
        "ana",
        "calibration",
        f"Calibration changed from none to {demo.calibration.hash[:12]}",
        "",
    )


def test_calibrations_are_taken_back_one_by_one_as_far_as_they_are_remembered(perfect, demo, monkeypatch):
    monkeypatch.setattr("twindeck.twin.agent.calibration_history._REMEMBERED", 3)
    cell, sent = perfect(), [replace(demo.calibration, notes=(note,)) for note in "abcd"]
    cell.must(*(Calibrate(each.to_bytes()) for each in sent))
    assert [cell.must(Calibrate()).status.calibration for _ in range(3)] == [sent[2].hash, sent[1].hash, ""]


def test_in_a_cell_with_a_task_only_its_own_episodes_are_streamed(perfect):
    cell = perfect()
    cell.agent.hear(EpisodeStarted(0.0, 1, "", ""))
    cell.agent.hear(EpisodeEnded(0.0, 1, "", 0.0, {"placed": False}))
    cell.agent.hear(Temperatures(0.0, [20.0] * 7))
    assert cell.messages == [Temperatures(0.0, [20.0] * 7)]


def test_an_episode_from_outside_counts_if_nothing_has_changed_since_the_start(perfect):
    cell = perfect(with_cell(DEMO, task=None), simulated=True)
    cell.agent.hear(EpisodeEnded(0.0, 1, "", 1.0, {"placed": False}))
    assert cell.of(EpisodeEnded)[0].counts


@pytest.fixture
def served(perfect, monkeypatch):
    """A cell without a task, on a server that is never asked. ``forgotten`` has each time that it starts afresh."""
    monkeypatch.setattr(RemotePolicy, "identify", lambda policy: None)
    servers = tuple(Server(name, "tcp://127.0.0.1:1", "pick") for name in ("old", "new"))
    cell = perfect(with_cell(robot_model("two arms"), policies=Policies(servers, history=("old",))))
    cell.forgotten, cell.steered, remote = [], [], cell.agent.controller.runner
    monkeypatch.setattr(remote, "steer", lambda policy, reading: cell.steered.append(policy.instruction))
    monkeypatch.setattr(remote, "forget", cell.forgotten.append)
    return cell


@pytest.mark.parametrize(
    ("orders", "duration", "interrupted"), [((), 0.9, False), ((), 1.1, True), ((Stop(),), 0, True)]
)
def test_an_episode_from_outside_counts_only_if_this_policy_drove_all_of_it(served, orders, duration, interrupted):
    served.robot.seeing = False
    served.run(0.5)
    served.must(Run()).run(1)
    served.must(*orders).run(0.1 * len(orders))
    served.agent.hear(EpisodeEnded(served.now, 1, "", duration, {"placed": False}))
    (episode,) = served.of(EpisodeEnded)
    assert (episode.policy, episode.interrupted) == ("old", interrupted)


def test_a_new_instruction_or_version_drops_what_was_planned_under_the_old_one(served):
    served.must(Run()).run(0.02)
    served.must(Instruct("place")).run(0.01)
    assert (served.steered, served.status.instruction) == (["pick", "pick", "place"], "place")
    assert served.record[-1] == ("ana", "intervention", "Instruction changed", "place")
    assert served.must(Deploy("new", "a trial")).status.policy == "new" and served.forgotten == [0, 0.02, 0.03]
    assert [each.name for each in served.agent.description.policies] == ["old", "new"]


def test_closing_lets_go_of_the_policies(served, puppet):
    served.agent.close()
    assert (len(served.forgotten), puppet.let_go, served.record[-1][1:3]) == (1, 1, ("start", "Agent shut down"))
