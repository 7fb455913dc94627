import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pretend_cell import PretendCell, robot_model, with_cell

from twindeck.comms import groot
from twindeck.comms.address import Address
from twindeck.comms.messages import EpisodeEnded, EpisodeStarted
from twindeck.comms.requests import Deploy, RollBack, Run, Stop, TakeOver
from twindeck.console.bench.probation import probation
from twindeck.twin.agent.fault_watch import FaultWatch
from twindeck.twin.agent.probation import Probation, sequential_verdict
from twindeck.twin.agent.state_file import ProbationRecord
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import PolicyAnswer
from twindeck.twin.spec.cell import Policies, Server


@pytest.fixture
def cell(tmp_path):
    made = PretendCell(robot_model("demo"), folder=tmp_path / "cell")
    made.run(0.2)
    return made


def deploy(cell, *versions):
    for version in versions:
        assert cell.ask(Deploy(version, "a trial")) == ""


def play(cell, *outcomes):
    """Each episode ends as soon as it has begun, as a PLC says."""
    for success in outcomes:
        cell.messages.clear()
        assert cell.run(3, until=lambda: cell.of(EpisodeStarted))
        cell.vision.news.append(EpisodeEnded(0.0, 1, "", 0.0, {"placed": success}))
        assert cell.run(1, until=lambda: cell.of(EpisodeEnded))


def test_five_failures_roll_back_and_the_line_goes_on(cell):
    deploy(cell, "v3")
    cell.ask(Run())
    play(cell, *[False] * 4)
    assert (cell.status.policy, cell.status.probation) == ("v3", "0 of 4 succeeded")
    play(cell, False)
    status = cell.status
    assert (status.mode, status.policy, status.previous, status.probation) == ("policy", "v2", "v1", "")
    assert status.release == "v3 failed its probation (0 of 5 succeeded), so the robot went back to v2"
    assert "has not passed the gate" in cell.ask(Deploy("v3"))


def test_twenty_successes_pass_and_after_that_failures_roll_nothing_back(cell):
    deploy(cell, "v3")
    cell.ask(Run())
    play(cell, *[True] * 19)
    assert cell.status.probation == "19 of 19 succeeded"
    play(cell, True, *[False] * 15)
    assert (cell.status.policy, cell.status.probation) == ("v3", "")
    assert cell.status.release == "v3 has passed its probation: 20 of 20 succeeded"


def test_no_detour_and_no_restart_escapes_or_resets_a_probation(cell):
    deploy(cell, "v3")
    cell.ask(Run())
    play(cell, False, False)
    cell.kill()
    cell.start()
    deploy(cell, "v1")
    assert cell.status.probation == "0 of 0 succeeded"
    cell.ask(RollBack())
    assert (cell.status.policy, cell.status.probation) == ("v3", "0 of 2 succeeded")
    deploy(cell, "v1", "v3")
    assert cell.status.probation == "0 of 2 succeeded"
    cell.ask(RollBack("v2"))
    assert cell.status.probation == ""
    deploy(cell, "v3")
    assert cell.status.probation == "0 of 0 succeeded"


def test_a_version_that_fails_with_nothing_before_it_holds_and_stays_on_probation(cell):
    deploy(cell, "v3", "v1", "v2")
    cell.ask(RollBack("v3"))
    cell.ask(Run())
    play(cell, *[False] * 5)
    assert (cell.status.mode, cell.status.probation) == ("hold", "0 of 0 succeeded")
    assert "no earlier version" in cell.status.reason


def test_a_version_that_fails_as_the_next_takes_over_is_not_one_to_roll_back_to(cell):
    deploy(cell, "v3")
    cell.ask(Run())
    play(cell, *[False] * 4)
    cell.messages.clear()
    cell.run(3, until=lambda: cell.of(EpisodeStarted))
    deploy(cell, "v1")
    cell.vision.news.append(EpisodeEnded(0.0, 1, "", 0.0, {"placed": False}))
    cell.run(0.1)
    assert (cell.status.policy, cell.status.previous) == ("v1", "v2")
    assert cell.status.release == "v3 failed its probation (0 of 5 succeeded)"


def test_interrupted_episodes_do_not_count(cell):
    deploy(cell, "v3")
    cell.ask(Run())
    cell.run(3, until=lambda: cell.of(EpisodeStarted))
    cell.ask(TakeOver())
    cell.vision.news.append(EpisodeEnded(0.0, 1, "", 0.0, {"placed": False}))
    assert cell.run(1, until=lambda: cell.of(EpisodeEnded))
    assert cell.status.probation == "0 of 0 succeeded"


def test_excuses_run_out_and_end_in_hold_each_time(cell, monkeypatch):
    monkeypatch.setattr(FaultWatch, "faulty_during", lambda *_: True)
    deploy(cell, "v3")
    cell.ask(Run())
    play(cell, *[False] * 7)
    assert (cell.status.mode, cell.status.probation) == ("policy", "0 of 0 succeeded, 7 excused")
    play(cell, False)
    assert (cell.status.mode, cell.status.policy) == ("hold", "v3")
    assert cell.status.reason.endswith("8 excused): mend the fault, or roll back")
    cell.ask(Run())
    play(cell, True, True)
    assert cell.status.mode == "policy"
    play(cell, False)
    assert cell.status.mode == "hold"


def count(probation, moment, success, faulty=False):
    return probation.count(EpisodeEnded(moment, 1, "", 1.0, {"placed": success}), 0.9, faulty=faulty)


def test_a_fault_excuses_the_failures_of_the_last_fifteen_seconds_once():
    probation = Probation(ProbationRecord("v"))
    for moment in (84.9, 85.0, 90.0):
        count(probation, moment, False)
    for moment in (100.0, 101.0):
        count(probation, moment, True, faulty=True)
        assert probation.record == ProbationRecord("v", int(moment) - 99, 1, 2)


def test_once_the_excuses_have_run_out_only_another_excused_failure_holds_the_arm():
    probation = Probation(ProbationRecord("v", excused=8))
    assert [count(probation, 0.0, True), count(probation, 1.0, False, faulty=True)] == ["", "out of excuses"]


def test_excused_failures_count_against_passing():
    probation = Probation(ProbationRecord("v", excused=7))
    assert [count(probation, 0.0, True) for _ in range(40)].index("passed") == 34


@pytest.mark.parametrize("act", [lambda *_: PolicyAnswer(np.full((1, 5), np.nan)), lambda *_: 1 / 0])
def test_a_policy_that_breaks_is_rolled_back_at_once_and_the_arm_holds(cell, monkeypatch, act):
    deploy(cell, "v3")
    monkeypatch.setattr(Bundle, "act", act)
    cell.ask(Run())
    cell.run(1)
    assert (cell.status.mode, cell.status.policy) == ("hold", "v2")
    cell.ask(Run())
    cell.run(1)
    assert (cell.status.mode, cell.status.policy) == ("hold", "v2"), "only a version on probation is rolled back"


def test_a_silent_camera_is_not_the_policys_fault(cell):
    deploy(cell, "v3")
    cell.ask(Run())
    cell.run(0.5)
    cell.vision.seeing = False
    cell.run(1)
    assert (cell.status.mode, cell.status.policy) == ("hold", "v3")


@pytest.fixture
def served():
    """An SO-101 without episodes, and two servers. ``new`` answers NaN if it is told to, and else nothing."""
    model, done, address = robot_model("so101"), threading.Event(), Address.unused()
    joints = {"arm": model.arm.joints[:5]}
    servers = Server("old", str(Address.unused()), joints=joints), Server("new", str(address), joints=joints)
    config = {groot.CONFIG: True, "as_json": {"delta_indices": [0], "modality_keys": ["arm"]}}
    endpoints = {
        "get_modality_config": lambda: {"state": config, "action": config},
        "reset": lambda options: {},
        "get_action": lambda observation, options: [{"arm": np.full((1, 1, 5), np.nan, np.float32)}, {}],
    }
    thread = threading.Thread(target=groot.answer_calls, args=(address, endpoints, done.is_set))

    def start(history, answering=False):
        if answering:
            thread.start()
        return PretendCell(with_cell(model, policies=Policies(servers, history=history)))

    yield start
    done.set()
    if thread.is_alive():
        thread.join()


@pytest.mark.parametrize(("answering", "why"), [(True, "not a number"), (False, "no answer")])
@pytest.mark.unmutated
def test_a_nan_or_hung_policy_is_rolled_back_in_a_cell_without_episodes(served, answering, why):
    cell = served(("old",), answering)
    deploy(cell, "new")
    cell.ask(Run())
    assert cell.run(3, until=lambda: time.sleep(0.02 * answering) or cell.status.mode == "hold")
    cell.close()
    assert cell.status.policy == "old" and why in cell.status.release


@pytest.mark.unmutated
def test_an_agent_starts_on_no_server_that_its_history_does_not_name(served):
    cell = served(())
    assert cell.status.policy == "none" and "no policy" in cell.ask(Run())
    assert "has not passed the gate" in cell.ask(Deploy("new"))
    deploy(cell, "new")
    assert (cell.status.policy, cell.status.previous, cell.ask(Run()), cell.ask(Stop())) == ("new", "", "", "")
    cell.close()


@pytest.mark.unmutated
def test_the_robot_rolls_a_bad_policy_back_by_itself_but_not_one_on_a_faulty_robot():
    rolled_back, episodes = probation("v3", "", 20, 1)
    assert rolled_back and episodes <= 20
    assert probation("v2", "part_offset=30", 7, 1) == (False, 7)


@pytest.mark.unmutated
def test_the_sequential_test_keeps_its_error_rates():
    def rolled_back(success, most):
        verdicts = []
        for counts in (np.random.default_rng(0).random((1500, most)) < success).cumsum(axis=1).tolist():
            each = (sequential_verdict(good, number - good, 0.9) for number, good in enumerate(counts, 1))
            verdicts.append(next(filter(None, each), ""))
        return verdicts.count("failed") / len(verdicts)

    assert rolled_back(0.9, 200) <= 0.01 and rolled_back(0.3, 20) >= 0.95


@pytest.mark.parametrize("limit", [0.5, 0.9, 0.99])
def test_the_verdict_is_walds_ratio_of_likelihoods(limit):
    from scipy.stats import binom

    successes, failures = np.mgrid[:210, :130].reshape(2, -1)
    trials = successes + failures
    ratio = binom.logpmf(successes, trials, 0.7 * limit) - binom.logpmf(successes, trials, limit)
    passed = (trials >= 200) | ((trials >= 20) & (ratio <= np.log(0.05 / 0.995)))
    expected = np.where(ratio >= np.log(0.95 / 0.005), "failed", np.where(passed, "passed", ""))
    assert [sequential_verdict(*each, limit) for each in zip(successes, failures, strict=True)] == expected.tolist()


@given(st.integers(0, 300), st.integers(0, 100))
def test_a_success_never_fails_a_policy(successes, failures):
    before, after = (sequential_verdict(count, failures, 0.9) for count in (successes, successes + 1))
    assert before == "failed" or after != "failed"
