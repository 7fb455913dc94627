"""Tasks of a base that moves: its commands, their criteria, and what its policy may observe."""

import math

import numpy as np
import pytest
import small_walker

from twindeck.comms.messages import Decision, EpisodeStarted
from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.policy.manifest import Input
from twindeck.twin.policy.observer import InputHistory, Observer
from twindeck.twin.task.checking import checked_model
from twindeck.twin.task.quantities import Quantities
from twindeck.twin.world.scenario import Scenario

GOAL = '<body name="goal" mocap="true" pos="1 0 0"><geom size="0.02"/></body></worldbody>'
REACH = """time_budget = 12.0
objects.goal = { low = [-0.8, 0.4, 0], high = [-0.4, 0.8, 0] }
command = "towards(goal, 0.3)"
criteria.there = { end = "norm(position(goal, base)[:2]) < 0.15", seconds = 0.3 }
"""


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    return small_walker.small_walker(tmp_path_factory.mktemp("walker"))


@pytest.fixture
def quantities(walker):
    return Quantities(SceneState.of(walker.arm.mjcf), walker.cell.task)


def run(model, policy, seed=0):
    stream = []
    outcome = RolloutRunner(PackedTwin.of(model), "mujoco").run(policy, Scenario("n", "nominal"), seed, stream.append)
    return outcome, stream


@pytest.mark.parametrize(
    ("point", "expected"),
    [("[1, 5]", [0.5, 0, 0]), ("[1, 2.15, 7]", [0.25, 0, 0]), ("[-3, 2]", [0, 0, 0.8]), ("[1.35, 2]", [0, -0.5, -0.4])],
)
def test_towards_turns_to_face_a_point_and_slows_near_it(quantities, point, expected):
    facing_north = np.array([1, 2, 0.2, math.sqrt(0.5), 0, 0, math.sqrt(0.5)])
    quantities.set(quantities.home, quantities.velocity, quantities.home, None, facing_north)
    assert quantities.compile(f"towards({point})")() == pytest.approx(expected, abs=1e-9)


def test_a_schedule_and_a_draw_change_at_their_times(quantities):
    texts = "schedule([0, 2], [1, 2], [3, 4])", "[drawn(0, 1, 2), drawn(0, 1, 2), drawn([5, 7], [6, 7])]"
    schedule, drawn = map(quantities.compile, texts)
    found = {}
    for quantities.draw, quantities.time in ((1, 0), (1, 1.99), (1, 2), (2, 0)):
        found[quantities.draw, quantities.time] = drawn()
        assert schedule().tolist() == ([3, 4] if quantities.time >= 2 else [1, 2])
    first = found[1, 0]
    assert np.array_equal(first, found[1, 1.99]) and first[0] != first[1] and 5 < first[2] < 6 and first[3] == 7
    assert (first == found[1, 2]).tolist() == [False, False, True, True] and (first != found[2, 0])[:3].all()


def test_a_mean_is_over_its_last_seconds_and_begins_anew(quantities):
    mean = quantities.compile("mean(time, 1)")
    for _ in range(2):
        mean.begin()
        for quantities.time in np.arange(0, 3.01, 0.25).tolist():
            mean.advance(quantities.time)
            assert mean() == pytest.approx(max(quantities.time / 2, quantities.time - 0.375))


def test_the_judge_and_the_policy_get_the_same_drawn_commands_and_each_trial_others(tmp_path):
    task = """time_budget = 2.0\ncommand = "[drawn(-0.35, 0.35, 1), 0, 0]"
    criteria.follows = { never = "abs(mean(base_velocity - velocity_command, 0.4)[0]) > 0.12", seconds = 0.7 }"""
    model = small_walker.small_walker(tmp_path, task)
    told = set()
    for seed in range(4):
        outcome, stream = run(model, small_walker.trot(), seed)
        assert outcome.success and next(each.draw for each in stream if isinstance(each, EpisodeStarted))
        told |= {each.velocity_command[0] for each in stream if isinstance(each, Decision)}
    assert len(told - {0}) >= 8
    assert not all(run(model, small_walker.trot(command="[0, 0, 0]"), seed)[0].success for seed in range(4))


CLOCK = "phase(1.25 + min(norm(velocity_command), 1.5) / 3) + [0, pi] if norm(velocity_command) >= 0.01 else pi"


def test_a_phase_whose_rate_varies_is_added_up_step_by_step_and_replays(tmp_path):
    task = 'time_budget = 1.5\ncommand = "schedule([0, 0.5, 1], [0.1, 0, 0], [0, 0, 0], [0.3, 0, 0])"'
    model = small_walker.small_walker(tmp_path, task)
    policy = small_walker.trot(inputs=[f"0.1 * sin({CLOCK})", "[0, 0, 0]"])
    seen = []
    act, policy.act = policy.act, lambda inputs, memory: seen.append(inputs["obs"]) or act(inputs, memory)
    decisions = [each for each in run(model, policy)[1] if isinstance(each, Decision)]
    observer = Observer(model.arm.mjcf, model.cell.task, policy.manifest.inputs, 12)
    angles = np.array([0, np.pi])
    for decision, inputs in zip(decisions, seen, strict=True):
        speed = np.linalg.norm(decision.velocity_command)
        assert inputs[:2] == pytest.approx(0.1 * np.sin(angles if speed else [np.pi] * 2), abs=1e-6)
        replayed = observer.replayed(decision, np.array(decision.position), np.array(decision.velocity))
        assert replayed["obs"] == pytest.approx(inputs)
        angles += math.tau * 0.02 * (1.25 + speed / 3)
    assert {each.velocity_command[0] for each in decisions} == {0, 0.1, 0.3}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("[phase(tilt), phase(2 * tilt)]", "only one phase can have a rate that varies"),
        ("phase(velocity_command)", "only one phase can have a rate that varies"),
        ("drawn(0, 1)", "only as velocity_command"),
        ("[1, 2] if tilt > 0 else [1, 2, 3]", "the sizes do not fit"),
    ],
)
def test_what_a_policy_could_not_be_told_rightly_is_refused(quantities, text, told):
    with pytest.raises(InputError, match=told):
        Observer(quantities.scene.arm.mjcf, None, {"obs": Input((text,))}, 12)


def test_the_arithmetic_of_a_training_script(quantities):
    quantities.time = 1.0
    text = "[time % 0.8, min([1, 5], 3, 4), max(time, 2), max([1, 5]), sqrt(4), phase(1 / 0.8), 7 if time > 2 else 8]"
    assert quantities.compile(text)() == pytest.approx([0.2, 1, 3, 2, 5, 2, math.pi / 2, 8])


def test_a_walker_reaches_a_goal_behind_it_and_one_that_ignores_its_command_does_not(tmp_path):
    model = small_walker.small_walker(tmp_path, REACH, mjcf=small_walker.scene().replace("</worldbody>", GOAL))
    assert run(model, small_walker.trot())[0].success
    assert run(model, small_walker.trot(command="[0.3, 0, 0]"))[0].missed == ("there", "in_time")


def test_a_walker_without_criteria_succeeds_by_staying_up(tmp_path):
    outcome, _ = run(small_walker.small_walker(tmp_path, "time_budget = 0.5"), small_walker.trot())
    assert outcome.success and outcome.seconds == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ('command = "[0.5, 0]"', r"task\.command: a command has 3 numbers"),
        ('command = "towards(gaol)"', r"task\.command: there is no body or site 'gaol'"),
        ('command = "towards([1, 2], -1)"', r"task\.command: '-1' is not a number from"),
        ('command = "towards(3)"', r"task\.command: '3' is not a name"),
        ('command = "schedule([0, 1], [1, 0, 0])"', r"task\.command: .*a schedule needs rising times"),
        ('command = "drawn([0, 0, 0])"', r"task\.command: drawn cannot take 1 arguments"),
        ('command = "mean(base_velocity, 1)"', r"task\.command: only a criterion or a reward"),
        ('command = "velocity_command"', r"task\.command: the quantity 'velocity_command' is defined by itself"),
        ('command = "[phase(tilt), 0, 0]"', r"task\.command: only a policy can observe a phase whose rate varies"),
        ('criteria.x = "phase(tilt) > 0"', r"task\.criteria\.x: only a policy can observe a phase whose rate"),
        ("base.joint = [0, 1]", r"task\.base: a base takes"),
        ("start_noise = -1", r"task\.start_noise"),
    ],
)
def test_a_mistake_is_told_with_its_line(tmp_path, line, told):
    with pytest.raises(InputError, match=f"line 9, {told}"):
        small_walker.small_walker(tmp_path, f"time_budget = 2.0\n{line}")


def test_a_fixed_base_takes_no_command(tmp_path):
    path = tmp_path / "cell.toml"
    path.write_text('format = 2\nname = "A"\nrobot.model = "so101"\n[task]\ntime_budget = 1\ncommand = "[1, 0, 0]"')
    with pytest.raises(InputError, match=r"line 6, task\.command: this robot's base is fixed"):
        checked_model(path)


def test_a_policy_observes_the_accelerometer_the_gyro_and_contacts(walker):
    inputs = {"obs": Input(("sensor(accelerometer)", "sensor(gyro)", "touching(fl_foot, floor)"))}
    _, stream = run(walker, small_walker.trot())
    observer = Observer(walker.arm.mjcf, walker.cell.task, inputs, 12)
    decisions = [each for each in stream if isinstance(each, Decision)]
    seen = np.array([observer.replayed(each, *np.array([each.position, each.velocity]))["obs"] for each in decisions])
    assert seen[:, 2].mean() == pytest.approx(9.81, abs=1) and 0.2 < seen[:, 6].mean() < 0.8
    assert seen[:, 3:6] == pytest.approx(np.array([each.base[10:] for each in decisions]))


@pytest.mark.parametrize(
    ("order", "expected"),
    [("oldest_first", [1, 2, 3, 4, 5, 6]), ("newest_first", [4, 5, 6, 1, 2, 3]), ("by_quantity", [1, 2, 4, 5, 3, 6])],
)
def test_a_history_comes_in_the_order_that_its_graph_takes(walker, order, expected):
    inputs = {"obs": Input(("down(base)[:2]", "tilt"), history=2, order=order)}
    history = InputHistory(inputs)
    for step in ([1, 2, 3], [4, 5, 6]):
        history.add({"obs": np.array(step)})
    assert Observer(walker.arm.mjcf, None, inputs, 12).arranged(history.whole())["obs"].tolist() == expected


def test_a_walker_with_several_keyframes_has_to_name_one(tmp_path):
    keys = '<keyframe><key name="tall"/><key name="low"/></keyframe><sensor>'
    (tmp_path / "scene.xml").write_text(small_walker.scene().replace("<sensor>", keys))
    with pytest.raises(InputError, match=r"needs the keyframe that its policy starts from: tall.*low"):
        checked_model(tmp_path / "scene.xml")
