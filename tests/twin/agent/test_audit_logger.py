"""What the record says."""

import numpy as np
import pytest
from perfect_cell import with_safety, with_task
from pretend_cell import robot_model

from twindeck.comms.events import Code
from twindeck.comms.messages import AuditEntry
from twindeck.comms.requests import (
    AskForControl,
    Deploy,
    GatePass,
    HandBack,
    Instruct,
    Jog,
    Reset,
    RollBack,
    Run,
    Stop,
    TakeOver,
)
from twindeck.twin.agent.policy_loader import PolicyLoader
from twindeck.twin.agent.supervisor import Console

BO = Console(b"2", "b", "bo")


@pytest.fixture
def cell(perfect):
    made = perfect()
    assert len(made.record) == 1
    return made


def test_a_deployment_its_withdrawal_its_switch_and_its_rollback(cell, monkeypatch):
    monkeypatch.setattr(PolicyLoader, "check_gate", lambda *_: None)
    cell.must(Run()).begin_episode()
    cell.must(Deploy("v3", "a trial"), RollBack(), Deploy("v3", gate=GatePass("g1", "", ""))).end_episode(True)
    cell.must(RollBack(), Deploy("v2"))
    assert cell.record == [
        ("ana", "mode", "Mode hold to policy", "started by ana"),
        ("ana", "policy", "Deployed v3", "gate overridden: a trial"),
        ("ana", "policy", "Deployment of v3 withdrawn", ""),
        ("ana", "policy", "Deployed v3", "passed gate g1"),
        ("robot", "policy", "Switched from v2 to v3", ""),
        ("ana", "policy", "Rolled back from v3 to v2", ""),
        ("ana", "intervention", "Deploy, which changed nothing", ""),
    ]


def test_control_that_is_asked_for_taken_and_lost(cell):
    cell.take_over()
    cell.ask(AskForControl(), BO)
    cell.ask(TakeOver("ana is away"), BO)
    cell.robot.time += 2
    cell.must(Stop())
    assert cell.record[1:] == [
        ("bo", "intervention", "Ask for control", ""),
        ("bo", "mode", "Control taken", "taken from ana by bo: ana is away"),
        ("robot", "mode", "Mode teleop to hold", "the link to the operator was lost"),
        ("ana", "mode", "Mode hold to stopped", "stopped by ana"),
    ]


def test_a_change_that_comes_with_a_refusal_is_the_robots(cell):
    cell.take_over().ask(Jog(home=True), Console(b"3", "a", "ana"))
    assert [each[:3] for each in cell.record[1:]] == [
        ("robot", "mode", "Mode teleop to hold"),
        ("ana", "refusal", "Jog refused"),
    ]


def test_a_clip_is_put_down_to_the_policy_that_drives(cell):
    cell.robot.writable = False
    cell.run(0.02)
    cell.must(Run()).run(0.02)
    assert cell.record[-1][:3] == ("policy v2", "clip", "Motion limited")


def test_a_repeat_within_five_seconds_and_a_flood_are_only_counted(perfect):
    cell = perfect(period=0.1)
    cell.run(3)
    for wait in (4.9, 0.2, 0):
        cell.ask(Instruct(""))
        cell.run(wait)
    assert (len(cell.record), cell.status.dropped) == (3, {"repeated refusal": 1})
    for number in range(30):
        cell.ask(RollBack(f"x{number}"), BO)
    cell.ask(RollBack("x"))
    assert [who for who, *_ in cell.record] == ["bo"] * 21 + ["ana"] and cell.status.dropped["repeated refusal"] == 10


def test_an_entry_has_the_time_and_the_position_in_numbers_that_json_holds(perfect):
    cell = perfect(epoch=1000.0)
    cell.robot.held[:], cell.robot.position = True, np.array([0.123456, np.nan, np.inf, -np.inf, 0, 0, 0])
    cell.run(0.01)
    cell.must(Stop()).run(0.01)
    entry = cell.of(AuditEntry)[-1]
    assert (entry.wall, entry.position) == (1000.01, [0.12346, 0, 0, 0, 0, 0, 0])
    assert [str(each) for each in (entry.phrases.who, entry.phrases.why)] == ["ana", "stopped by ana"]
    assert cell.of(AuditEntry)[0].phrases.who.template == "robot"


def test_the_empty_jogs_that_follow_a_hand_back_are_not_recorded(cell):
    assert cell.take_over().must(HandBack()).record
    assert "do not have control" in cell.ask(Jog()) and cell.record == []


def test_a_limit_that_a_policy_meets_in_every_cycle_is_recorded_once_for_each_run(perfect, puppet):
    def clips_in_a_cycle():
        for speed in (1, 0, -1, 0):
            puppet.action = [speed, 0, 0, 0, -1]
            cell.run(0.1)
        cell.robot.time += 5
        cell.agent.controller.runner.forget(0)
        return [why for _, kind, _, why in cell.record if kind == "clip"]

    cell = perfect(with_task(with_safety(robot_model("demo"), tool_speed=0.05), time_budget=60)).must(Run())
    assert clips_in_a_cycle() == ["slowed to the tool speed limit"] and clips_in_a_cycle() == []
    assert cell.status.dropped["repeated clip"] == 3
    cell.must(Stop(), Reset(), Run())
    assert clips_in_a_cycle() == ["slowed to the tool speed limit"]


def test_a_change_of_mode_carries_its_reason_as_an_event(cell):
    cell.must(Stop()).run(0.01)
    assert cell.of(AuditEntry)[-1].event == Code.STOPPED_BY("ana")
