import pytest
import small_walker
from pretend_cell import ANA, PretendCell, robot_model, with_cell

from twindeck.comms.events import Code
from twindeck.comms.messages import AuditEntry, EpisodeEnded, EpisodeStarted
from twindeck.comms.phrases import Phrase
from twindeck.comms.requests import Deploy, HandBack, ReportWarning, Run, SetSpeed, TakeOver
from twindeck.console.cli.sim import build_agent
from twindeck.twin.spec.cell import WarningSettings

WHY = Phrase("the twin misses: placed")
OUTDATED = str(Code.WARNING_OUTDATED())


def running(hold=True, deployed=False):
    cell = PretendCell(with_cell(robot_model("demo"), warning=WarningSettings(hold=hold)))
    cell.run(0.1)
    if deployed:
        assert cell.ask(Deploy("v3", "a trial")) == ""
    assert cell.ask(Run()) == ""
    begin(cell)
    return cell


def begin(cell):
    cell.messages.clear()
    assert cell.run(3, until=lambda: cell.of(EpisodeStarted))
    cell.run(0.05)


def end(cell, success):
    cell.vision.news.append(EpisodeEnded(0.0, 1, "", 0.0, {"placed": success}))
    assert cell.run(1, until=lambda: cell.of(EpisodeEnded))


def warn(cell, episode=1, age=0.0):
    return cell.ask(ReportWarning(episode, cell.agent.time - age, WHY))


def test_the_robot_holds_records_why_and_is_not_held_again_in_that_episode():
    cell = running()
    assert warn(cell) == ""
    cell.run(0.1)
    why = "the episode is likely to fail: the twin misses: placed"
    assert (cell.status.mode, cell.status.reason) == ("hold", why)
    assert [(each.who, each.why) for each in cell.of(AuditEntry) if each.kind == "mode"][-1] == ("robot", why)
    assert cell.ask(Run()) == ""
    cell.run(0.1)
    assert (warn(cell), cell.status.mode) == (OUTDATED, "policy")
    end(cell, success=True)
    begin(cell)
    assert (warn(cell, 2), cell.status.mode) == ("", "hold")


def test_a_cell_that_has_not_chosen_to_drives_on():
    cell = running(hold=False)
    assert (warn(cell), cell.status.mode) == ("this cell does not hold on a warning", "policy")


def test_a_warning_never_holds_another_episode():
    cell = running()
    assert warn(cell, 2) == OUTDATED
    end(cell, success=True)
    assert warn(cell, 1) == OUTDATED
    begin(cell)
    assert (warn(cell, 1), cell.status.mode) == (OUTDATED, "policy")


def test_a_warning_never_holds_an_operator_or_what_they_hand_back():
    cell = running()
    assert cell.ask(TakeOver()) == ""
    assert (warn(cell), cell.status.mode) == ("the policy is not driving", "teleop")
    cell.run(0.1)
    assert cell.ask(HandBack()) == ""
    cell.run(0.1)
    assert (warn(cell, age=0.15), cell.status.mode) == (OUTDATED, "policy")
    assert (warn(cell, age=0.05), cell.status.mode) == ("", "hold")


@pytest.mark.parametrize(("age", "mode"), [(1.6, "policy"), (1.4, "hold"), (-0.1, "policy")])
def test_only_a_fresh_warning_holds(age, mode):
    cell = running()
    cell.ask(SetSpeed(0.1))
    cell.run(1.7)
    warn(cell, age=age)
    assert cell.status.mode == mode


def test_a_held_episode_counts_against_passing_a_probation_and_never_towards_a_rollback():
    cell = running(deployed=True)
    assert warn(cell) == ""
    cell.run(0.1)
    cell.ask(Run())
    end(cell, success=False)
    assert (cell.status.policy, cell.status.probation) == ("v3", "0 of 0 succeeded, 1 excused")


def test_an_episode_that_is_held_before_it_begins_counts_once_and_as_it_goes():
    cell = running(deployed=True)
    end(cell, success=True)
    assert (warn(cell, 2), cell.status.mode) == ("", "hold")
    cell.ask(Run())
    begin(cell)
    assert warn(cell, 2) == OUTDATED
    end(cell, success=True)
    assert cell.status.probation == "2 of 2 succeeded"


def test_a_walker_holds_by_standing_in_balance(tmp_path):
    agent = build_agent(str(small_walker.write_cell(tmp_path, more="warning.hold = true")), None, 0, [], paced=False)

    def run(until):
        while agent.time < until:
            agent.tick(agent.time)

    run(0.6)
    assert agent.request(ANA, ReportWarning(1, agent.time, WHY), agent.time, agent.time) is None
    run(1.6)
    status = agent.status(agent.time)
    assert (status.mode, status.stance, status.velocity_command) == ("hold", "balance", (0, 0, 0))
