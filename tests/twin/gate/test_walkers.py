from types import SimpleNamespace

import msgspec
import numpy as np
import odd_walkers
import pytest
import small_walker
from two_arm_cell import monitored

from twindeck.comms.messages import BasePose, Decision, EpisodeEnded, EpisodeStarted, Sample
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS
from twindeck.twin.gate import gating, reproducing
from twindeck.twin.gate.delay_margin import LONGEST, DelayMargin
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.result_files import gate_texts, keep_result
from twindeck.twin.gate.rollout import RolloutRunner, Trials, record_trial
from twindeck.twin.gate.scenario_check import check_runnable
from twindeck.twin.physics.base import tilt_of
from twindeck.twin.pipeline.episode_rollouts import EpisodeRollouts
from twindeck.twin.pipeline.reward_watch import RewardWatch
from twindeck.twin.policy.registry import register
from twindeck.twin.world.default_scenarios import default_scenarios
from twindeck.twin.world.scenario import Scenario, Start
from twindeck.twin.world.scenario_files import add_scenario, library

IN_LINE = SimpleNamespace(map=lambda work, jobs, progress: [work(job) for job in jobs])
TOPPLED = Scenario("toppled", "incident", {"push": {"value": 150, "direction": [0, 1, 0], "at": 0.5}})
STUBBORN = "velocity_command * 0 + [0.3, 0, 0]"


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    return small_walker.small_walker(tmp_path_factory.mktemp("walker"))


@pytest.fixture(scope="module")
def runner(walker):
    return RolloutRunner(PackedTwin.of(walker), "mujoco")


def named(model, name):
    return next(each for each in default_scenarios(model) if each.name == name)


def test_the_default_scenarios_are_a_walkers_and_follow_its_size(walker, tmp_path):
    found = {each.name: each.changes for each in default_scenarios(walker)}
    steering = {"turning", "sideways", "stopped in mid-gait"}
    others = {"nominal", "pushed", "extra payload", "weak motor", "slippery floor", "sloping floor", "late commands"}
    assert found.keys() == steering | others and found["weak motor"]["weak_motor"]["on"] == "fl_knee"
    assert {each.name for each in default_scenarios(walker, steered=False)} == others
    heavy = small_walker.small_walker(tmp_path, "time_budget = 9", mjcf=small_walker.scene().replace('"4"', '"60"'))
    assert named(heavy, "extra payload").changes["payload"] == 9 * found["extra payload"]["payload"]
    assert named(heavy, "pushed").changes["push"]["value"] > 6 * found["pushed"]["push"]["value"]
    assert named(heavy, "pushed").command == named(heavy, "walking").command != "", "a task that asks for nothing"


@pytest.mark.parametrize(
    ("scenario", "command", "missed"),
    [
        ("stopped in mid-gait", "velocity_command", ()),
        ("stopped in mid-gait", f"({STUBBORN})", ("stands_still",)),
        ("stopped in mid-gait", "[0.3, 0, 0]", ("no_fall",)),
        ("turning", "velocity_command", ()),
        ("turning", "(velocity_command * [1, 1, 0])", ("follows",)),
        ("turning", "abs(velocity_command)", ("follows",)),
        ("sideways", "(velocity_command * [1, 0, 1])", ("follows",)),
    ],
)
def test_a_policy_has_to_stand_after_stop_and_to_follow_its_command(walker, runner, scenario, command, missed):
    assert runner.run(small_walker.trot(command=command), named(walker, scenario), 1).missed == missed


@pytest.mark.parametrize("first_fall", [*range(0, LONGEST + 1, 10), None])
def test_the_search_finds_any_first_delay_in_a_few_rounds(first_fall):
    margin = DelayMargin()
    while (delay := margin.next_delay) is not None:
        margin = margin.after(delay, 3 if first_fall is not None and delay >= first_fall else 2)
    assert margin.falls_from == first_fall and len(margin.falls) <= 8
    assert margin.stands_to == {0: None, None: LONGEST}.get(first_fall, (first_fall or 0) - 10)
    assert str(margin.text("v1")).startswith("v1 ")


@pytest.mark.parametrize(("limit", "verdict"), [(60, "pass"), (90, "pass"), (40, "fail")])
def test_a_candidate_that_bears_less_delay_fails_though_it_passes_all_else(walker, monkeypatch, limit, verdict):
    candidate, incumbent = (register(small_walker.trot(name).data) for name in ("new", "old"))
    limits = {candidate.data(): limit, incumbent.data(): 60}

    def run_trials(trials):
        falls = trials.scenario.changes.get("latency", 0) >= limits[trials.bundle]
        return [gating.Outcome(seed, 1.0, ("no_fall",) * falls) for seed in trials.seeds]

    monkeypatch.setattr(gating, "run_trials", run_trials)
    result = gating.gate(walker, candidate, incumbent, IN_LINE)
    keep_result(result, PackedTwin.of(walker))
    assert result.judgement.verdict == verdict and [each.falls_from for each in result.delay_margins] == [limit, 60]
    assert str(gate_texts()[candidate.hash]) == f"{verdict} against old; falls from {limit} ms late"
    assert f"new starts to fall with commands {limit} ms late: 10 of 10" in "\n".join(map(str, result.summary()))
    total = dict(zip(map(str, result.headings), result.rows()[-1], strict=True))
    assert total["Falls"] == ("16 / 0" if verdict == "fail" else "0 / 0")
    with pytest.raises(InputError, match="PyBullet takes only"):
        gating.gate(walker, candidate, incumbent, IN_LINE, crosscheck=True)


@pytest.mark.parametrize(("command", "verdict"), [("velocity_command", "fail"), ("[0.3, 0, 0]", "pass")])
def test_a_steered_candidate_must_stand_after_stop_even_if_its_incumbent_cannot(walker, monkeypatch, command, verdict):
    def run_trials(trials):
        return [gating.Outcome(seed, 1.0, ("stands_still",) if trials.scenario.stop else ()) for seed in trials.seeds]

    monkeypatch.setattr(gating, "run_trials", run_trials)
    versions = (register(small_walker.trot(name, command=command).data) for name in ("new", "old"))
    assert gating.gate(walker, *versions, IN_LINE).judgement.verdict == verdict


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"changes": {"slope": 3}}, "slope is for a base that moves"),
        ({"start": Start((0.0,), base=(0, 0, 0, 1, 0, 0, 0))}, "its start is for a base that moves"),
        ({"stop": (1, 2)}, "only a walker's"),
        ({"command": "[1, 0, 0]"}, "command: this robot's base is fixed"),
        ({"criteria": {}}, "it has no criteria"),
    ],
)
def test_a_walkers_scenario_does_not_run_on_an_arm(demo, changes, told):
    with pytest.raises(InputError, match=told):
        check_runnable([Scenario("mine", "incident", **changes)], demo)


def test_a_trials_fall_is_recorded_until_it_has_landed(walker, runner):
    stream = []
    outcome = runner.run(small_walker.trot(), TOPPLED, 0, stream.append)
    last = [each for each in stream if isinstance(each, BasePose)][-1]
    assert outcome.fell and last.time > outcome.seconds + 1 and tilt_of(np.array(last.state)) > 1
    assert monitored(walker, stream).latest_status.stance == "damp"


def test_a_case_starts_in_mid_gait_with_the_recorded_commands_and_goes_on_as_the_log_did(walker, runner, tmp_path):
    command = "schedule([0, 1.5], [0.3, 0, 0.5], [-0.2, 0.1, 0])"
    driven = Scenario("driven", "nominal", command=command, criteria={}, time_budget=3.0)
    record_trial(Trials(PackedTwin.of(walker), small_walker.trot().data, driven, [3]), tmp_path / "log.mcap")
    case = reproducing.case_in(tmp_path / "log.mcap", at=1.1)
    add_scenario(case.scenario)
    (scenario,) = library(walker.cell.name, "")
    assert scenario.hash == case.scenario.hash and not case.failed and scenario.start.clock == pytest.approx(1.1)
    check_runnable([scenario], walker)

    def place_at(time, scenario):
        stream = []
        runner.run(small_walker.trot(), msgspec.structs.replace(scenario, criteria={}), 3, stream.append)
        return next(each.position for each in stream if isinstance(each, BasePose) and each.time >= time)

    assert place_at(1.4, scenario) == pytest.approx(place_at(2.5, driven), abs=0.015)


def test_a_fall_is_reproduced_from_before_its_cause_and_not_without_it(walker, tmp_path, monkeypatch):
    push = {"push": {"value": 150, "direction": [0, 1, 0], "at": 4.0}}
    turning = Scenario("toppled", "incident", push, command="[0.1, 0, 0.6]", criteria={}, time_budget=6.0)
    record_trial(Trials(PackedTwin.of(walker), small_walker.trot().data, turning, [0]), tmp_path / "fall.mcap")
    results_of = reproducing.results_of

    def diagnosed(source):
        """The twin of a trial has no calibration by which to find a push, so it is told of this one."""
        yield from (each for each in results_of(source) if not isinstance(each, Alarm) or each.cause == "fall")
        yield Alarm(
            99, 4.0, 4.1, "push", "medium", "physical", "", estimate=150, direction=(-0.8, -0.6, 0), cleared=4.5
        )

    monkeypatch.setattr(reproducing, "results_of", diagnosed)
    case = reproducing.case_in(tmp_path / "fall.mcap")
    found = reproducing.reproduce(case, case.own[0], IN_LINE, 4, 0)
    assert case.failed and 1 < case.time < 2 and (found.verdict, found.failures_without_cause) == ("reproduced", 0)
    (again,) = found.scenario.perturbations
    assert again.direction[1] > 0.8 and again.at == pytest.approx(4 - case.time, abs=0.01) and found.scenario.required


@pytest.mark.parametrize(("command", "least", "most"), [("velocity_command", 0, 0.02), ("[0.1, 0, 0]", 0.05, 1)])
def test_the_twins_own_window_begins_in_mid_gait_anywhere(tmp_path, command, least, most):
    task = 'time_budget = 2.1\nreset = "none"\ncommand = "[drawn(0.25, 0.35), 0, drawn(-0.5, 0.5)]"\n'
    model = small_walker.small_walker(
        tmp_path, task + 'base = { low = [40, 7, 0], high = [41, 8, 0], rotation = "yaw" }'
    )
    stream = []
    policy = small_walker.trot(command=command)
    trial = RolloutRunner(PackedTwin.of(model), "mujoco").begin(policy, Scenario("n", "nominal"), 0, emit=stream.append)
    for tick in range(600):
        trial.controller.tick(tick / 100)
    rollouts = EpisodeRollouts(model, {policy.hash: small_walker.trot()}, RewardWatch(model))
    found = []
    for each in stream:
        if isinstance(each, EpisodeStarted):
            rollouts.start(each, np.zeros(12), None)
        elif isinstance(each, EpisodeEnded):
            rollouts.end(each)
        elif isinstance(each, Decision):
            rollouts.decided(each)
        elif isinstance(each, Sample) and round(each.time / 0.01) % 2:
            found.append(rollouts.advance(BLOCK_SECONDS, np.array(each.position)))
    _, second = filter(None, found)
    assert least <= second.path_distance < most and second.twin_outcome.success


def test_a_hexapod_from_a_bare_urdf_is_drafted_run_and_tried_without_a_task(twindeck, tmp_path):
    cell = odd_walkers.write_hexapod(tmp_path)
    files = tmp_path / "policy.onnx", "--manifest", tmp_path / "policy.toml"
    assert twindeck("policy", "add", *files, "--name", "tripod", "--robot", cell).status == 0
    assert (
        twindeck("sim", "--cell", cell, "--policy", "tripod", "--record", tmp_path / "a.mcap", "--seconds", 1).status
        == 0
    )
    case = reproducing.case_in(tmp_path / "a.mcap", at=0.5)
    scenarios = [named(case.model, name) for name in ("walking", "turning", "stopped in mid-gait", "pushed")]
    work = [Trials(PackedTwin.of(case.model), case.own[0].data(), each, [0]) for each in scenarios]
    assert all(outcome.success for (outcome,) in gating.outcomes(work, IN_LINE))


def test_init_writes_a_walkers_cell_file_whose_hints_load(twindeck, tmp_path):
    odd_walkers.on_terrain(tmp_path)
    assert twindeck("init", tmp_path / "scene.xml", tmp_path / "new.toml").status == 0
    text = (tmp_path / "new.toml").read_text()
    for key in ("command", "criteria", "stiffness", "damping", "floating"):
        text = text.replace(f"\n# {key}", f"\n{key}")
    (tmp_path / "new.toml").write_text(text)
    task = odd_walkers.checked_model(tmp_path / "new.toml").cell.task
    assert task.command and task.lasts_its_time and task.home["fl_knee"] == -1.4
