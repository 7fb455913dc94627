import math
import shutil

import numpy as np
import pytest
from made_up_cells import BALLS, ROLLING, SteadyPolicy, made_up_cell

from twindeck.comms.events import Code
from twindeck.comms.messages import Sample, Status
from twindeck.resources import DEMO_CELL
from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.world.default_scenarios import default_scenarios
from twindeck.twin.world.scenario import Scenario, Start

V2 = DEMO_CELL.with_name("v2.bundle").read_bytes()
ROLLING_RIGHT = (1, 0, 0.05, 1, 0, 0, 0, 0, -1, 0, 20, 0, 0)


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    model = made_up_cell(tmp_path_factory.mktemp("cell"), task=ROLLING, scene=BALLS)
    return RolloutRunner(PackedTwin.of(model), "mujoco")


def starting(changes=(), **state):
    return Scenario("a", "incident", dict(changes), start=Start((0.1,) * 5, **state))


def test_the_policy_first_sees_the_whole_state(runner):
    quantities = "joint_position", "joint_velocity", "joint_command", "velocity(ball)", "position(mark)"
    policy = SteadyPolicy(5, 0.0, *quantities, "last_action", "time")
    objects = {"ball": ROLLING_RIGHT, "mark": (3, 2, 1, 1, 0, 0, 0)}
    state = {"velocity": (0.2,) * 5, "command": (0.11,) * 5, "last_action": (0.3,) * 5, "elapsed": 0.75}
    outcome = runner.run(policy, starting({"camera_delay": 50}, objects=objects, **state), 0)
    expected = 0.1, 0.2, 0.11, [0, -1, 0], [3, 2, 1], 0.3, 0.75
    for (name, values), wanted in zip(policy.shown[0].items(), expected, strict=True):
        assert values == pytest.approx(wanted), name
    assert (outcome.seconds, len(policy.shown), outcome.held) == (1.0, 5, "")


def test_a_rolling_ball_rolls_on_and_what_was_met_stays_met(runner):
    def missed(ball, met):
        return runner.run(SteadyPolicy(5, 0.0), starting(objects={"ball": ball}, met=met), 0).missed

    assert missed(ROLLING_RIGHT, ("left",)) == ()
    assert missed(ROLLING_RIGHT, ()) == ("left", "in_time")
    assert missed(ROLLING_RIGHT[:7], ("left",)) == ("right", "in_time")


def test_commands_that_were_on_their_way_still_arrive(runner):
    earlier = tuple((0.2 - 0.01 * step,) * 5 for step in range(1, 11))
    scenario = starting({"latency": 200}, velocity=(0.5,) * 5, command=(0.2,) * 5, earlier_commands=earlier)
    stream = []
    runner.run(SteadyPolicy(5, 0.5), scenario, 0, stream.append)
    samples = [each for each in stream if isinstance(each, Sample)][:30]
    assert np.diff([each.command[4] for each in samples]) == pytest.approx(0.005, abs=6e-4)
    assert [each.velocity[4] for each in samples[8:]] == pytest.approx([0.5] * 22, abs=0.1)


def test_a_change_is_to_the_named_object_alone(runner):
    model = runner.world.arm.model
    changes = {"object_size": {"value": 2, "on": "big box"}, "object_mass": {"value": 3, "on": "big box"}}
    scenario = Scenario("a", "boundary", changes, ((0.9, 1),), "ball")
    runner.begin(SteadyPolicy(5, 0.0), scenario, 0).advance(30)
    assert [model.body(name).mass[0] for name in ("ball", "big box")] == pytest.approx([0.2, 9])
    ball, box = map(runner.world.simulation.scene.object_state, ("ball", "big box"))
    assert (ball[2], box[2]) == pytest.approx((0.05, 0.2), abs=0.002) and 1.08 <= ball[0] <= 1.1
    with pytest.raises(InputError, match="no object 'cube'; the objects are ball, big box, mark"):
        runner.begin(SteadyPolicy(5, 0.0), Scenario("a", "boundary", {"object_mass": {"value": 2, "on": "cube"}}), 0)


def test_a_range_is_drawn_from_the_trials_seed(runner):
    def drawn(seed):
        changes = {"payload": [1, 2], "friction": [1, 2], "push": {"value": [1, 2], "at": 0}, "policy_rate": [0.5, 1]}
        runner.run(SteadyPolicy(5, 0.0), starting(changes, elapsed=0.9), seed)
        now = runner.world.conditions
        return now.payload, math.hypot(*now.push), *now.dry_friction

    first = drawn(1)
    assert first == drawn(1) and len({*first, *drawn(2)}) == 14 and all(1 <= each <= 2 for each in first)


def test_a_fixture_starts_at_each_end_of_its_range(tmp_path):
    drawer = '<body name="drawer" pos="1 0 0"><joint type="slide" axis="1 0 0"/><geom size="0.05"/></body>'
    task = "[task]\ntime_budget = 0.1\nobjects.drawer.joint = [0.1, 0.3]"
    model = made_up_cell(tmp_path, task=task, scene=drawer)
    runner, found = RolloutRunner(PackedTwin.of(model), "mujoco"), {}
    for scenario in default_scenarios(model):
        if "drawer" in scenario.name:
            runner.run(SteadyPolicy(5, 0.0), scenario, 0)
            found[scenario.name] = runner.world.simulation.scene.object_state("drawer")[0]
    assert found == pytest.approx({"drawer at low travel": 1.11, "drawer at high travel": 1.29}, abs=0.01)


def test_an_offset_and_a_push_go_the_given_way_and_otherwise_any(runner):
    def effects(changes, seed):
        policy = SteadyPolicy(5, 0.0, "position(ball)")
        runner.run(policy, starting(changes, objects={"ball": ROLLING_RIGHT[:7]}, elapsed=0.8), seed)
        truly = runner.world.simulation.scene.object_state("ball")
        assert policy.shown[-1]["position(ball)"][:2] == pytest.approx([1, 0], abs=1e-6)
        return (*(ROLLING_RIGHT[:2] - truly[:2]), *runner.world.conditions.push)

    changes = {"camera_offset": 50, "push": {"value": 2, "at": 0.1}}
    aimed = {
        "camera_offset": {"value": 50, "direction": (3, -4, 0)},
        "push": changes["push"] | {"direction": (0, 0, -5)},
    }
    assert effects(aimed, 1) == pytest.approx((0.03, -0.04, 0, 0, -2), abs=1e-6)
    first, second = effects(changes, 1), effects(changes, 2)
    assert math.dist(first, second) > 0.1 and math.hypot(*first[2:]) == pytest.approx(2)


@pytest.mark.parametrize(
    ("target", "table"), [("payload", {"value": 1}), ("push", {"value": 10, "direction": (0, 0, -1), "at": 0})]
)
@pytest.mark.parametrize(("group", "lever"), [("", 0), ("other", 0.3), ("lift", 0.3)])
def test_a_payload_and_a_push_act_on_the_named_limb(tmp_path, target, table, group, lever):
    limb = '<body pos="1 0 1"><joint name="lift" axis="0 1 0" armature="1"/>'
    limb += '<geom size="0.05"/><site name="tip" pos="0.3 0 0"/></body>'
    model = made_up_cell(
        tmp_path, task='groups = { main = "tool", other = "tip" }\n[task]\ntime_budget = 0.4', scene=limb
    )
    runner = RolloutRunner(PackedTwin.of(model), "mujoco")
    runner.run(SteadyPolicy(6, 0.0), Scenario("a", "incident", {target: table | {"on": group}}), 0)
    assert runner.world.simulation.effort[5] == pytest.approx(-10 * lever, abs=0.1)


def test_the_collision_detector_holds_a_trial_as_it_would_the_robot(demo):
    runner, policy = RolloutRunner(PackedTwin.of(demo), "mujoco"), Bundle(V2)
    pushed, stream = Scenario("a", "incident", {"push": 30}), []
    outcome = runner.run(policy, pushed, 1)
    assert outcome.collided and outcome.held_event.code is Code.COLLISION and 0.35 < outcome.seconds < 0.6
    assert runner.run(policy, pushed, 1, stream.append) == outcome
    assert isinstance(stream[-1], Status) and stream[-1].mode == "hold" and max(each.time for each in stream) < 0.7
    assert runner.run(policy, Scenario("a", "incident", {"push": 6}), 1).success, "under the cell's contact force"
    assert RolloutRunner(PackedTwin.of(demo.using(None)), "mujoco").run(policy, pushed, 1).held == ""


def test_an_unstable_simulation_is_one_line_and_no_result(twindeck, tmp_path, home):
    cell = shutil.copytree(DEMO_CELL.parent, tmp_path / "cell") / "cell.toml"
    cell.write_text(cell.read_text().replace('calibration = "calibration.json"', ""))
    scene = cell.with_name("scene.xml")
    scene.write_text(scene.read_text().replace("0 0 -9.82", "0 0 -1e12"))
    result = twindeck("gate", "v2", "--against", "v1", "--robot", cell)
    assert result.failed_with("in the scenario 'nominal', with the seed") and "become unstable" in result.err
    assert not result.out and not (home / "policies/gates").exists()
    assert twindeck("sim", "--cell", cell, "--record", tmp_path / "a.mcap", "--seconds", 1).failed_with("unstable")


def test_a_runner_goes_on_soundly_after_an_unstable_trial(runner):
    flung = starting(objects={"ball": ROLLING_RIGHT}, velocity=(1e6,) * 5)
    calm = starting(objects={"ball": ROLLING_RIGHT}, met=("left",))
    with pytest.raises(InputError, match="unstable"):
        runner.run(SteadyPolicy(5, 0.0), flung, 0)
    assert runner.run(SteadyPolicy(5, 0.0), calm, 0).success


@pytest.mark.parametrize(("changes", "misses"), [({}, False), ({"policy_rate": 0.625}, True)])
def test_a_chunk_policy_that_keeps_to_its_horizon_misses_no_timing(changes, misses):
    model, own = open_cell("push")
    runner = RolloutRunner(PackedTwin.of(model), "mujoco")
    outcome = runner.run(Bundle(own[1].data()), Scenario("one", "nominal", changes), 0)
    assert bool(outcome.timing_misses) == misses
