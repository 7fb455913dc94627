"""A console's part: the commands, and the line. The robots are real agents, which run on at each question."""

from contextlib import nullcontext

import pytest
from perfect_cell import PerfectCell
from staged_cells import linear, taskless

from twindeck.comms.address import LinkError
from twindeck.comms.channel import Channel
from twindeck.comms.commander import Commander
from twindeck.comms.events import text_of
from twindeck.comms.messages import Reply
from twindeck.comms.requests import Ping, Query, RollBack, Run, Stop
from twindeck.console.cli import release as commands
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.gate import line_release
from twindeck.twin.policy.registry import register

A, B, C = (f"tcp://127.0.0.1:{port}" for port in (1, 2, 3))
ANA = Console(b"", "a", "ana")
TRIAL = "--override=a trial"


class Robot:
    def __init__(self, folder):
        self.cell = PerfectCell(taskless(folder), period=0.05).must(Run())
        self.on_question = lambda: None

    def ask(self, body, patience=0.0):
        self.on_question()
        cell = self.cell
        cell.run(0.2)
        refusal = None if isinstance(body, Query) else cell.agent.request(ANA, body, cell.now, cell.now)
        return Reply("", 0, 0, "engineer", text_of(refusal), cell.status, cell.agent.description, refusal_event=refusal)


@pytest.fixture
def line(tmp_path, monkeypatch):
    robots = {address: Robot(tmp_path) for address in (A, B, C)}
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    monkeypatch.setattr("twindeck.twin.agent.driving_windows.WINDOW_SECONDS", 0.1)
    monkeypatch.setattr(commands, "_commander", lambda address, person="": nullcontext(robots[address]))
    register(linear("new", bias=[0]).data)
    return robots


@pytest.fixture
def proven(line, twindeck):
    assert twindeck("release", "start", A, "new", TRIAL, "--wait").status == 0
    assert twindeck("release", "drive", A, "--wait").out.startswith("new is released on this cell")
    return line


def policies(line):
    return [each.cell.status.policy for each in line.values()]


def states(line):
    return [each.state for each in line[A].cell.status.staged.line]


@pytest.mark.parametrize("command", [("start", A, "new"), ("drive", A), ("line", A, B)], ids=lambda each: each[0])
def test_a_command_that_may_wait_for_hours_is_not_the_console_that_a_cell_may_require(twindeck, monkeypatch, command):
    sent = []

    def ask(commander, body, patience=0.0):
        commander.poll(measure=False)
        commander.send(Ping())
        raise LinkError("no answer")

    monkeypatch.setattr(Channel, "send", lambda channel, body, *rest: sent.append(body))
    monkeypatch.setattr(Commander, "ask", ask)
    assert twindeck("release", *command).failed_with("no answer")
    assert set(sent) == {Ping(attended=False)}


def test_each_stage_is_told_with_its_evidence(line, twindeck):
    assert twindeck("release", "show", A, "--json").json == {"release": None, "refusal": None}
    assert twindeck("release", "start", A, "new").failed_with("has not passed the gate against old", 1)
    assert twindeck("release", "start", A, "nothing").failed_with("there is no policy 'nothing'", 1)
    for command, refusal in (("drive", "no version is in shadow"), ("withdraw", "no release is under way")):
        assert twindeck("release", command, A).failed_with(refusal, 1)
    assert twindeck("release", "line", A, B).failed_with("no staged release", 1)
    found = twindeck("release", "start", A, "new", TRIAL, "--wait", "--json").json["release"]
    assert [each["standing"] for each in found["steps"]] == ["passed", "waiting", "to come", "to come"]
    assert found["stage"] == "ready" and found["shadow"]["departures"][0]["joint"] == "left_pan"
    assert "with left_pan -3°" in twindeck("release", "show", A).out
    assert twindeck("release", "drive", A, "other").failed_with("other is not in shadow", 1)
    assert twindeck("release", "line", A, B, TRIAL).failed_with("has not been released on this cell", 1)
    assert twindeck("release", "drive", A, "NEW", "--json").json["release"]["stage"] == "slow"
    found = twindeck("release", "withdraw", A, "--json").json["release"]
    assert [each["standing"] for each in found["steps"]] == ["passed", "withdrawn", "not reached", "not reached"]
    assert found["why"] == "rolled back to old" and policies(line) == ["old"] * 3


def test_a_candidate_that_fails_or_does_not_fit_is_an_error(line, twindeck):
    register(linear("wild", bias=[1e7]).data)
    register(linear("misfit", joints="tail").data)
    assert twindeck("release", "start", A, "wild", TRIAL, "--wait").failed_with("is not a number", 1)
    assert twindeck("release", "start", A, "misfit", TRIAL).failed_with("does not fit this cell", 1)


def test_an_agent_that_knows_no_stages_is_sent_nothing(line, twindeck):
    agent = line[A].cell.agent
    agent.description = line_release.replace(agent.description, stages_releases=False)
    assert twindeck("release", "start", A, "new", TRIAL).failed_with("too old")
    assert len(agent.description.policies) == 1


def test_each_cell_gets_it_only_once_the_one_before_has_passed(proven, twindeck):
    seen = set()
    proven[C].on_question = lambda: seen.add((proven[B].cell.status.policy, proven[B].cell.status.probation))
    found = twindeck("release", "line", A, B, C, B, TRIAL, "--json").json["release"]
    assert (found["stage"], [each["address"] for each in found["line"]]) == ("released", [B, C])
    assert policies(proven) == ["new"] * 3 and seen == {("new", "")} and not proven[C].cell.status.probation


def test_each_cell_checks_the_gate_itself_and_a_refusal_halts_the_line(proven, twindeck):
    assert twindeck("release", "line", A, B, C).failed_with("has not passed the gate against old", 1)
    assert (policies(proven), states(proven)) == (["new", "old", "old"], ["refused", "waiting"])
    assert twindeck("release", "line", A, B, C, TRIAL).status == 0


@pytest.mark.parametrize(("rolled_back", "during"), [(A, B), (B, B), (B, C)])
def test_a_rollback_on_any_cell_halts_the_line(proven, twindeck, rolled_back, during):
    def roll_back():
        if proven[during].cell.status.probation and proven[rolled_back].cell.status.policy == "new":
            proven[rolled_back].cell.must(RollBack())

    proven[during].on_question = roll_back
    assert twindeck("release", "line", A, B, C, TRIAL).status == 1
    assert proven[A].cell.status.staged.stage == ("withdrawn" if rolled_back == A else "halted")
    assert during == C or policies(proven)[2] == "old"


def test_a_failed_probation_halts_the_line_and_is_not_tried_again_without_a_reason(proven, twindeck):
    def break_it():
        if proven[B].cell.status.policy == "new":
            proven[B].cell.agent.controller.versions.active.act = lambda inputs, memory: 1 / 0

    proven[B].on_question = break_it
    assert twindeck("release", "line", A, B, C, TRIAL).failed_with("rolled back, the policy raised", 1)
    assert twindeck("release", "line", A, B, C).failed_with("refused, new failed its probation", 1)
    assert policies(proven) == ["new", "old", "old"]


@pytest.mark.parametrize("rolled_back", [False, True])
def test_another_console_goes_on_from_the_cells_record_and_starts_no_motion(proven, twindeck, rolled_back):
    def leave():
        if "not driving" in str(proven[A].cell.status.staged.line[0].detail):
            raise KeyboardInterrupt

    proven[B].cell.must(Stop())
    proven[B].on_question = leave
    assert twindeck("release", "line", A, B, C, TRIAL).status == 130
    assert (proven[B].cell.mode, states(proven)) == ("stopped", ["probation", "waiting"])
    proven[B].on_question = lambda: None
    proven[B].cell.agent.controller.supervisor.mode = "policy"
    if rolled_back:
        proven[B].cell.must(RollBack())
    assert twindeck("release", "line", A, B, C, TRIAL).status == rolled_back
    assert policies(proven) == (["new", "old", "old"] if rolled_back else ["new"] * 3)


@pytest.mark.parametrize(
    ("patience", "silent_from", "stage"), [(60, 6, "released"), (-1, 6, "halted"), (60, 0, "halted")]
)
def test_a_cell_may_restart_during_its_probation_but_not_stay_away(
    proven, twindeck, monkeypatch, patience, silent_from, stage
):
    questions = iter(range(10_000))

    def fall_silent():
        if silent_from <= next(questions) < silent_from + 2:
            raise LinkError("no answer")

    monkeypatch.setattr(line_release, "RESTART_SECONDS", patience)
    proven[B].on_question = fall_silent
    assert twindeck("release", "line", A, B, C, TRIAL, "--json").json["release"]["stage"] == stage
    assert stage == "released" or states(proven) == ["unreachable", "waiting"]
