import dataclasses
import math
import random
import re
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import small_walker
from handed_monitor import HandedMonitor
from msgspec.structs import replace
from piped import through
from pretend_cell import robot_model, with_cell
from pretend_console import alarm

from twindeck.comms.messages import Asset, EpisodeEnded, EpisodeStarted, RiskReference, Status
from twindeck.console.cli.sim import build_agent
from twindeck.twin.faults import Fault
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.history.forecasts import RISK, RISK_COLUMNS, RISK_NEEDS, EarlyWarning, Forecast
from twindeck.twin.history.risk_reading import RiskReading, forecast_at
from twindeck.twin.history.store import Store
from twindeck.twin.pipeline import lookahead
from twindeck.twin.pipeline.risk_signs import RiskSigns
from twindeck.twin.pipeline.risk_watch import RiskWatch
from twindeck.twin.pipeline.stage_results import RobotNow
from twindeck.twin.pipeline.summary import report
from twindeck.twin.pipeline.twin_trials import TwinTrials
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.sources.clips import write_excerpt
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.results import results_of
from twindeck.twin.spec.cell import Criterion, Task, WarningSettings
from twindeck.twin.world.scenario import Start


def calm(policy, count=19, **usual):
    return RiskReference(policy, {name: (value,) * count for name, value in {"risk": 0.0, **usual}.items()})


def streamed(cell, seconds, *faults):
    agent = build_agent(cell, None, 2, [Fault.parse(each) for each in faults], paced=False)
    messages = [*(Asset(*each) for each in agent.assets.items()), agent.description]
    agent.emit = messages.append
    while agent.time < seconds:
        agent.tick(agent.time)
    return agent.controller.versions.active.hash, messages


@pytest.fixture(scope="module")
def late_push():
    """The first episode succeeds. In the second the block is pushed past its mark, long before the time is up."""
    return streamed("push", 6.6, "latency=240@2")


@pytest.fixture(scope="module")
def store(late_push):
    policy, messages = late_push
    return through([calm(policy), *messages])


def test_the_twin_foresees_a_failure_that_is_no_time_out(store):
    success, failure = store.episodes
    warning = store.early_warnings[0]
    assert success.episode.success and failure.episode.criteria == {"on_mark": False, "in_time": True}
    assert warning.episode == 2 and success.time < warning.time < failure.time - 1
    assert str(warning.why).startswith("the twin misses: on mark")
    assert store.series(RISK, 0.3, success.time).max() < 0.1
    assert RiskReading.at(store, warning.time + 0.5).warning == warning
    assert not RiskReading.at(store, warning.time - 0.1).stands


def test_the_predicted_path_is_the_one_that_the_tool_takes_and_ends_with_its_episode(store):
    forecast = forecast_at(store, 0.6)
    (path,) = forecast.paths
    times = np.linspace(forecast.start, forecast.end, len(path))[:-4]
    taken = np.array([store.values(["tool.x", "tool.y", "tool.z"], time) for time in times])
    assert np.ptp(taken, axis=0).max() > 0.08 and np.abs(taken - path[:-4]).max() < 0.015
    assert forecast.success and forecast.end == pytest.approx(store.episodes[0].time, abs=0.2)
    assert forecast_at(store, store.episodes[0].time + 0.03) is None


def test_it_keeps_to_its_allowance_and_to_its_numbers_however_the_messages_arrive(late_push, store, monkeypatch):
    policy, messages = late_push
    simulated, go_on = [], lookahead.Lookahead._go_on

    def counted(self, run, now, seconds):
        before = self._trials.world.time
        forecast = go_on(self, run, now, seconds)
        simulated.append((now, self._trials.world.time - before))
        return forecast

    monkeypatch.setattr(lookahead.Lookahead, "_go_on", counted)
    chance = random.Random(0)
    again = through([calm(policy), *messages], lambda: chance.random() < 0.05)
    np.testing.assert_equal(again.frames.between(RISK_COLUMNS), store.frames.between(RISK_COLUMNS))
    assert (again.forecasts, again.early_warnings) == (store.forecasts, store.early_warnings)
    assert max(seconds for _, seconds in simulated) < 0.25
    assert 3 < sum(seconds for now, seconds in simulated if now > 2.6) <= 3 * 4 + 6.1


def test_a_policy_that_would_cost_too_much_is_not_run_ahead(late_push, monkeypatch):
    monkeypatch.setattr(lookahead, "_cost", lambda *_: 5.0)
    policy, messages = late_push
    store = through([calm(policy), *messages[:900]])
    assert not store.forecasts and store.value(RISK, store.end) == 0


def test_what_was_learned_survives_a_restart_and_goes_with_the_recording(late_push, tmp_path, twindeck):
    policy, messages = late_push
    first = next(row for row, each in enumerate(messages) if isinstance(each, EpisodeEnded)) + 50
    monitor = HandedMonitor()
    monitor.log.keep(calm(policy, 18))
    monitor.take(messages[:first])
    earlier = monitor.live.writer
    monitor.restart(asked=True).take(messages[first:])
    warning = monitor.store.early_warnings[0]
    writer = monitor.live.writer
    monitor.close()
    assert warning.episode == 2
    earlier.path.unlink()
    replayed = Store()
    for update in results_of(source := LogSource(writer.path, SourceOptions())):
        replayed.apply(update)
    assert RiskReading.at(replayed, warning.time).warning == warning and forecast_at(replayed, warning.time)
    write_excerpt(source, tmp_path / "clip.mcap", 2.3, 7)
    listed = r"s, episode 2 of push-v2 is likely to fail: the twin misses: on mark.*; it failed [1-3]\.\d s later"
    assert re.search(listed, twindeck("check", tmp_path / "clip.mcap").out)


def test_without_enough_successes_it_says_what_it_needs(late_push):
    store = through(late_push[1][:900])
    assert report(store)["risk"] == {"not_measurable": "needs 19 more successes"}
    assert str(RiskReading.at(store, store.end).needs) == "19 more successes"


def test_a_walker_is_run_ahead_across_its_windows(tmp_path):
    policy, messages = streamed(str(small_walker.write_cell(tmp_path)), 2.6)
    store = through([calm(policy), *messages])
    forecast = forecast_at(store, 2.5)
    assert forecast.start < store.episodes[0].time < 2.5 and forecast.success is None
    assert np.ptp(forecast.paths[0], axis=0)[0] > 0.6 and not store.early_warnings


class Watched:
    """A policy that the twin cannot run, in the demo cell, whose budget is 6 s."""

    def __init__(self, successes=19, task=None, **settings):
        demo = robot_model("demo")
        model = with_cell(demo, task=task or demo.cell.task, warning=WarningSettings(**settings))
        self.references = {"hash": calm("hash", successes, duration=2.0, chunk_disagreement=0.01)}
        self.told, self.time, self.number = [], 0.0, 0
        self.watch = RiskWatch(model, {}, self.references, self.told.append)

    @property
    def warnings(self):
        return [(each.episode, str(each.why)) for each in self.told if isinstance(each, EarlyWarning)]

    def mode(self, mode, policy="hash", **others):
        self.watch.note(Status(self.time, 0, mode, policy="p", policy_hash=policy, **others), float)

    def run(self, seconds, disagreement=0.01, span=0.02):
        for _ in range(round(seconds / 0.02)):
            self.time += 0.02
            seen = RobotNow(self.time, span, None, None, [], {"chunk_disagreement": disagreement}, [])
            row = self.watch.advance(seen)
        return dict(zip(RISK_COLUMNS, row, strict=True))

    def begin(self):
        self.number += 1
        self.watch.note(EpisodeStarted(self.time, self.number, "p", "hash"), float)

    def end(self, success=True, **others):
        self.watch.note(EpisodeEnded(self.time, self.number, "p", 2.0, {"done": success}, **others), float)

    def episode(self, success=True, **others):
        self.begin()
        row = self.run(1.0)
        self.end(success, **others)
        return row


def test_only_whole_successes_count_towards_the_limit_and_each_version_has_its_own():
    cell = Watched(successes=2, false_alarm_rate=0.2)
    rows = [cell.episode(False), cell.episode(interrupted=True), cell.episode(), cell.episode(), cell.episode()]
    assert [row[RISK_NEEDS] for row in rows] == [2, 2, 2, 1, 0]
    assert [math.isnan(row[RISK]) for row in rows] == [True] * 4 + [False]
    cell.mode("policy", policy="another")
    assert cell.run(0.02)[RISK_NEEDS] == 4


def test_behaviour_alone_warns_where_the_twin_cannot_look_ahead_and_the_warning_lapses():
    cell = Watched()
    cell.begin()
    verdicts = [cell.run(0.5, each)["risk.verdict"] for each in (0.015, 0.1, 0.01, 0.01, 0.01)]
    assert [verdicts[each] for each in (0, 1, 2, 4)] == [Verdict.OK, Verdict.ALARM, Verdict.ALARM, Verdict.OK]
    assert cell.warnings == [(1, "the policy acts unlike in its successes")]


@pytest.mark.parametrize(("speed", "late"), [(1.0, True), (0.5, False)])
def test_an_episode_that_drags_on_is_warned_of_a_second_before_its_time_is_up(speed, late):
    cell = Watched()
    cell.mode("policy", speed=speed)
    cell.begin()
    cell.run(4.0)
    assert not cell.warnings
    cell.run(0.9)
    assert cell.warnings == [(1, "it should have succeeded by now")] * late


def test_two_failures_that_nothing_explains_warn_of_the_next_episode_before_it_begins():
    cell = Watched()
    for warned in ([], [(3, "the last episodes failed")]):
        cell.episode(False)
        cell.run(0.5)
        assert cell.warnings == warned


@pytest.mark.parametrize("interrupted", [True, False])
def test_a_success_after_a_warning_was_acted_on_is_not_learned_from(interrupted):
    """One that is held before it begins ends as a whole episode, though the operator may have mended the fault."""
    cell = Watched()
    cell.begin()
    cell.run(0.1, disagreement=1.0)
    cell.mode("hold")
    assert cell.run(0.1)["risk.verdict"] == Verdict.NOT_MEASURABLE
    cell.mode("policy")
    assert cell.run(0.1)["risk.verdict"] == Verdict.OK
    cell.end(interrupted=interrupted)
    before = calm("hash", duration=2.0, chunk_disagreement=0.01)
    assert cell.references["hash"] == replace(before, floor=0.5, floor_lasts=100)


def test_after_a_gap_in_the_stream_it_waits_for_the_next_episode():
    cell = Watched()
    cell.begin()
    cell.run(1.0)
    cell.run(0.02, span=0.0)
    assert math.isnan(cell.run(6.0)[RISK]) and not cell.warnings
    assert cell.episode()[RISK] == 0


@pytest.mark.parametrize(("faults", "limit"), [([alarm(1, "latency")], 0.5), ([], 0.7)])
def test_successes_that_were_warned_of_lift_the_limit_unless_a_known_fault_goes_on_to_fail_one(faults, limit):
    cell = Watched()
    cell.watch._lookahead = Mock(faults=faults, present=Mock(margins={}), **{"advance.return_value": None})
    cell.begin()
    cell.run(5.5)
    cell.end()
    assert cell.episode(False)["risk.limit"] == 0.7
    assert cell.run(0.02)["risk.limit"] == limit


@pytest.mark.parametrize(
    ("fault", "felt"),
    [({"cause": "latency", "estimate": 90}, True), ({"cause": "camera_moved", "changes": {"camera_moved": 9}}, False)],
)
def test_only_a_fault_that_the_twin_is_given_stands_in_for_the_behaviour(demo, fault, felt):
    policy = build_agent("pick", None, 2, [], paced=False).controller.versions.active
    ahead = lookahead.Lookahead(demo, demo.cell.task, {policy.hash: policy})
    assert not ahead.feels_faults(policy.hash)
    ahead.take_faults([replace(alarm(1, "latency"), **fault)])
    assert ahead.faults and ahead.feels_faults(policy.hash) == felt


def test_a_twin_whose_camera_is_very_late_does_not_lose_sight_of_the_objects_as_it_starts(demo):
    policy = Bundle.read(Path(demo.cell.policies.bundles[1]))
    trials = TwinTrials(demo, demo.cell.task, {policy.hash: policy})
    late = dataclasses.replace(trials.calibrated, perception_delay=0.7)
    trial = trials.begin(policy, late, 0, trials.world.home, start=Start(tuple(trials.world.home)))
    trial.advance(80)
    assert trial.outcome is None


@pytest.mark.parametrize(("ahead", "faulty", "runs"), [(4.0, False, 2), (2.0, False, 1), (4.0, True, 1)])
def test_a_far_failure_that_no_fault_explains_takes_a_second_run_to_be_likely(demo, ahead, faulty, runs):
    signs, likely = RiskSigns(demo.cell.task), []
    for _ in range(2):
        signs.take_forecast(Forecast(1.0, 0.5, 1.0 + ahead, False, ("in_time",), ()), 6.0, faulty=faulty)
        likely.append(max(signs.shares(1.0, {}, {}, 0.0).values()) > 0.5)
    assert likely == [runs == 1, True]


def test_without_resets_a_warning_stands_from_one_window_into_the_next_and_is_told_for_each():
    cell = Watched(task=Task(10.0, reset="none", criteria={"level": Criterion(never="time < 0")}))
    cell.begin()
    cell.run(0.5, disagreement=1.0)
    cell.end(success=False)
    cell.begin()
    assert cell.run(0.04, disagreement=1.0)["risk.verdict"] == Verdict.ALARM
    cell.run(0.2, disagreement=1.0)
    assert [episode for episode, _ in cell.warnings] == [1, 2]
