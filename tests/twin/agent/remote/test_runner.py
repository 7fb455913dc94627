"""The policy runner on a served policy, with a pretended GR00T client and in simulated time."""

import math
import tomllib
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from twindeck.comms import groot
from twindeck.comms.address import LinkError
from twindeck.comms.events import Effect
from twindeck.comms.messages import Percept
from twindeck.comms.policy_frames import NoAnswer
from twindeck.twin.agent.camera_histories import History
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.inference import Inference
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.policy_runner import PolicyRunner
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.driver import Reading
from twindeck.twin.errors import InputError
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Cell, Robot, Safety, Server
from twindeck.twin.spec.validation import converted

TICK = 0.01
SAFETY = Safety(joint_acceleration=4.0, tool_speed=0.3, following_error=0.5)
SO_ARM = '["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"]'


def body(joint, inside="", more='range="-2 2"'):
    return f'<body pos=".1 0 0"><joint name="{joint}" {more}/><geom size=".01"/>{inside}</body>'


def arm_of(bodies):
    joints = [part.partition('"')[0] for part in bodies.split('<joint name="')[1:]]
    servos = "".join(f'<position joint="{joint}"/>' for joint in joints)
    return Arm(
        '<mujoco><compiler angle="radian"/><custom><text name="tool" data="tool"/></custom>'
        f"<worldbody>{bodies}</worldbody><actuator>{servos}</actuator></mujoco>"
    )


TOOL = '<site name="tool"/>'
HAND = TOOL + body("gripper", more='range="0 0.8"') + body("thumb")
SECOND_ARM = body("other_shoulder", body("other_gripper")).replace(".1 0 0", "0 .3 0", 1)
# The chain is rail, waist and wrist. The second arm sits on the same waist.
ROBOT = arm_of(body("rail", body("waist", body("wrist", HAND, "") + SECOND_ARM), 'type="slide" range="0 1"'))
RAIL, WAIST, WRIST, GRIPPER, THUMB = map(ROBOT.joints.index, ("rail", "waist", "wrist", "gripper", "thumb"))


@pytest.fixture(scope="module")
def so101():
    return Model.load("so101").stock


class Client:
    """Everything goes through the wire's encoding."""

    newest = None

    def __init__(self, config):
        self.config, self.calls, self.closed = config, [], 0
        self.reply, self.asked = None, []
        Client.newest = self

    def call(self, endpoint, **data):
        self.calls.append((endpoint, groot.unpack(groot.pack(data))))
        self.asked += [self.calls[-1][1]["observation"]] if endpoint == "get_action" else []
        answer = {"get_modality_config": self.config, "reset": {}, "get_action": self.reply}[endpoint]
        if isinstance(answer, Exception):
            raise answer
        return groot.unpack(groot.pack(answer))

    def close(self):
        self.closed += 1


@pytest.fixture(autouse=True)
def pretended(monkeypatch):
    monkeypatch.setattr("twindeck.twin.agent.remote.protocols.GrootClient", lambda *_: Client.newest)


class Delayed(Inference):
    """A connection opens in two ticks and an answer comes in one, unless they are ``held``."""

    def __init__(self, rig):
        super().__init__(threaded=False)
        self.rig, self.held = rig, False

    def run(self, policy, work):
        result, due = super().run(policy, work), self.rig.ticks + (2 if work.func == policy.open else 1)
        result.done = lambda: not self.held and self.rig.ticks >= due
        return result


class Commands:
    """In place of Motion. It keeps what it was last told, and its intent is the gap of every joint."""

    limiting, planning_period = (), TICK

    def __init__(self, arm):
        self.arm, self.command, self.told = arm, np.zeros(len(arm.joints)), {}
        self.lowest, self.highest = arm.low, arm.high
        self.rotation = np.array([[1, 0, 0.05], [0, 1, 0.1], [0, 0, -1]])

    def pose(self, group):
        return np.zeros(3), self.rotation

    def grip(self, closed, group):
        self.told["closed"] = closed

    def grip_to(self, joint, position):
        self.told[self.arm.joints[joint]] = position

    def towards(self, target, tool_speed):
        gaps = np.zeros_like(self.command)
        gaps[self.arm.moving] = target - self.command[self.arm.moving]
        return Intent(gaps, True, tool_speed)


class Rig:
    """``lines`` are of the cell file. Each modality is a list of keys, or that and its delta_indices."""

    def __init__(self, lines='joints = { a = ["waist"] }', arm=ROBOT, task=None, **modalities):
        entry = {"name": "far", "address": "tcp://127.0.0.1:1", "instruction": "do it"} | tomllib.loads(lines)
        config = {}
        for kind, given_as in ({"action": ["a"]} | modalities).items():
            keys, steps = given_as if isinstance(given_as, tuple) else (given_as, [0])
            config[kind] = {groot.CONFIG: True, "as_json": {"modality_keys": keys, "delta_indices": steps, "more": 1}}
        self.client = Client(config)
        self.policy = RemotePolicy(converted(entry, Server), arm, task)
        self.policy._unverifiable = True  # so that no probes come between the calls
        self.motion, self.decisions, self.inference = Commands(arm), [], Delayed(self)
        self.runner = PolicyRunner(self.motion, task, SAFETY, self.inference, self.decisions.append)
        self.position, self.percept, self.ticks = np.zeros(len(arm.joints)), None, 0
        self.gives(a=[[0.0]])

    @property
    def now(self):
        """Of the next tick."""
        return 100 + self.ticks * TICK

    @property
    def endpoints(self):
        return [endpoint for endpoint, _ in self.client.calls]

    def gives(self, **chunks):
        self.client.reply = [{name: np.array([steps], float) for name, steps in chunks.items()}, {}]
        return self

    def shows(self, shade=0, name="front", age=0.0, size=(4, 2)):
        picture = Image.new("RGB", size, (shade, 1, 2))
        self.runner.pictures = {**self.runner.pictures, name: (self.now - age, picture)}
        return picture

    def run(self, ticks=4, before=lambda: None):
        """The third tick asks for the first chunk, and the fourth follows it."""
        Client.newest = self.client
        for _ in range(ticks):
            before()
            reading = Reading(self.now, self.position.copy(), self.position + 1, self.position + 2, self.percept)
            self.ticks += 1
            intent = self.runner.steer(self.policy, reading)
        return intent

    def fails(self, ticks=4, before=lambda: None, own_fault=True):
        with pytest.raises(DrivingFault) as caught:
            self.run(ticks, before)
        assert (caught.value.event.effect is Effect.ROLL_BACK) == own_fault and "\n" not in str(caught.value)
        return str(caught.value)

    def state(self, key):
        return self.client.asked[-1]["state"][key][0]

    def waist_targets(self, ticks):
        intents = [self.run(1) for _ in range(ticks)]
        return [None if each is None else round(each.velocity[WAIST], 6) for each in intents]


# The conversation


def test_a_stretch_begins_with_the_config_and_a_reset_and_then_asks_at_the_servers_rate():
    rig = Rig(state=["a"], language=["task"])
    assert [rig.run(1) is None for _ in range(4)] == [True, True, True, False]
    assert rig.client.calls[:2] == [("get_modality_config", {}), ("reset", {"options": None})]
    assert rig.client.calls[2][1]["options"] is None and rig.client.asked[0]["language"] == {"task": [["do it"]]}
    assert rig.state("a").dtype == np.float32 and rig.client.asked[0]["video"] == {}
    rig.run(200)
    assert [each.sensed for each in rig.decisions] == pytest.approx(100.02 + np.arange(41) / 20)
    assert rig.endpoints[2:] == ["get_action"] * 41 and not rig.client.closed


def test_a_decision_tells_what_was_seen_when_it_was_asked():
    rig = Rig('joints = { a = ["waist"], b = ["rail"] }', action=["b", "a"]).gives(a=[[0.1], [0.2]], b=[[0.3], [0]])
    rig.position[:], rig.motion.command[:], rig.percept = 0.25, 0.125, Percept(1, 1, (0, 0, 0), 0, None)
    rig.run(3)
    rig.position[:], rig.motion.command = 0, np.zeros(7)
    rig.run(1)
    (each,) = rig.decisions
    assert (each.time, each.sensed, each.policy_hash, each.percept) == (100.03, 100.02, "", rig.percept)
    assert (each.position, each.velocity, each.command) == ([0.25] * 7, [1.25] * 7, [0.125] * 7)
    assert (each.mean, each.spread, each.chunk, each.rate) == ([0.3, 0.1], [], [[0, 0.2]], 20)


@pytest.mark.parametrize("asked", [3, 8])
def test_an_answer_later_than_the_timeout_is_a_failure(asked):
    rig = Rig('joints = { a = ["waist"] }\ntimeout = 0.125')
    rig.run(asked)
    rig.inference.held, calls = True, len(rig.endpoints)
    rig.run(12)
    assert len(rig.endpoints) == calls and rig.fails(1) == "the policy server gave no answer for 125 ms"


def test_an_answer_may_take_the_whole_timeout_however_slow_that_makes_the_policy():
    rig = Rig('joints = { a = ["waist"] }\ntimeout = 0.25')
    rig.run(3)
    for _ in range(25):
        rig.inference.held = True
        rig.run(24)
        rig.inference.held = False
        rig.run(1)
    rig.inference.held = True
    assert len(rig.decisions) == 25 and rig.run(25) is None and "no answer for 250 ms" in rig.fails(1)


def test_a_connection_that_does_not_open_is_a_failure_even_if_its_client_hangs():
    rig = Rig('joints = { a = ["waist"] }\ntimeout = 0.05')
    rig.client.config = NoAnswer(0.05)
    assert "no answer for 50 ms" in rig.fails(3)
    rig = Rig('joints = { a = ["waist"] }\ntimeout = 0.05')
    rig.inference.held = True
    assert rig.run(41) is None and "no answer for 50 ms" in rig.fails(1)


def test_the_time_between_two_calls_is_no_timeout():
    rig = Rig('joints = { a = ["waist"] }\nrate = 2\ntimeout = 0.05')
    assert rig.run(110) and len(rig.decisions) == 3


def test_forgetting_drops_the_chunk_and_the_answer_on_its_way_and_connects_anew():
    rig = Rig(language=["task"])
    assert rig.run(8) and rig.endpoints.count("get_action") == 2
    rig.policy.instruction = "leave it"
    rig.runner.forget(rig.now)
    assert [rig.run(1) for _ in range(3)] == [None] * 3 and len(rig.decisions) == 1 and rig.client.closed == 1
    assert rig.endpoints[-3:] == ["get_modality_config", "reset", "get_action"]
    assert rig.client.asked[-1]["language"] == {"task": [["leave it"]]}


@pytest.mark.parametrize("error", [groot.PolicyError("x" * 2000), LinkError("x" * 2000)])
def test_an_error_from_the_server_is_its_failure_in_a_line_that_fits_a_status(error):
    rig = Rig()
    rig.client.reply = error
    assert rig.fails() == "the policy server failed: " + "x" * 470


@pytest.mark.parametrize(
    "config",
    [None, [], {}, {"action": {}}, {"action": {"as_json": "{}"}}]
    + [
        {"action": {"as_json": {"modality_keys": keys, "delta_indices": steps}}}
        for keys, steps in ((["a"], []), (["a"], [0.5]), ("a", [0]), ([1], [0]), (["a"] * 257, [0]), (["a"], [2**40]))
    ],
)
def test_a_config_that_is_not_one_is_refused(config):
    rig = Rig()
    rig.client.config = config
    assert "config cannot be read" in rig.fails(3)


# Following a chunk


@pytest.mark.parametrize(
    ("steps", "ticks_of_each"),
    [
        ([0], (4, 5, 15)),
        ([0, 1, 2], (4, 5, 15)),
        ([0, 2, 4], (9, 10, 15)),
        ([1, 2, 3], (9, 5, 15)),
        ([-1, 0, 1], (0, 4, 15)),
    ],
)
def test_each_action_holds_for_its_step_counted_from_the_observation_and_then_the_arm_brakes(steps, ticks_of_each):
    rig = Rig(action=(["a"], steps)).gives(a=[[0.001], [0.002], [0.003]])
    rig.run(3)
    first = rig.waist_targets(1)
    rig.inference.held = True
    expected = np.repeat([0.001, 0.002, 0.003], ticks_of_each).tolist()
    assert first + rig.waist_targets(len(expected) + 1) == [*expected, None, None]


def test_a_late_chunk_is_joined_where_it_has_got_to_and_replaces_the_one_before():
    rig = Rig().gives(a=[[0.009]] * 8)
    rig.run(7)
    rig.gives(a=[[0.001], [0.002], [0.003]]).run(1)
    rig.inference.held = True
    assert rig.waist_targets(9) == [0.009] * 9
    rig.inference.held = False
    assert rig.waist_targets(1) == [0.003]


def test_a_chunk_that_has_run_out_before_it_arrives_moves_nothing():
    rig = Rig('joints = { a = ["waist", "gripper"] }').gives(a=[[0.1, 0.5]])
    rig.run(3)
    rig.inference.held = True
    rig.run(14)
    rig.inference.held = False
    assert rig.run(1) is None and rig.decisions and not rig.motion.told


def test_joints_go_for_their_targets_and_the_rest_stay():
    rig = Rig('joints = { a = ["wrist", "waist"] }').gives(a=[[0.3, 0.2]])
    rig.motion.command[:] = 0.1
    intent = rig.run()
    assert intent.velocity == pytest.approx([0, 0.1, 0.2, 0, 0, 0, 0]) and (rig.motion.command == 0.1).all()
    assert (intent.tool_speed, rig.motion.told) == (0.3, {})


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pose_further_than_the_following_error_is_refused_before_anything_moves(sign):
    rig = Rig('joints = { a = ["wrist", "gripper"] }').gives(a=[[0.25 + sign * 0.5, 0.8]])
    rig.position[WRIST] = 0.25
    assert rig.run() and rig.motion.told.pop("gripper") == 0.8
    rig.position[WRIST] -= sign * 0.001
    assert rig.fails(1) == "the policy asks for a pose that is far from the arm's" and not rig.motion.told


@pytest.mark.parametrize(("grip", "closed"), [(0.5, True), (0.0, False), (-0.5, False)])
def test_a_tool_action_is_a_twist_and_a_grip(grip, closed):
    rig = Rig(action=["tool"]).gives(tool=[[0.1, 0.2, 0.3, 0.4, grip]])
    intent = rig.run()
    assert intent.velocity == pytest.approx([0.1, 0.2, 0.3, -0.4, 0.2, 0.4])
    assert (intent.in_joint_space, intent.tool_speed, rig.motion.told) == (False, 0.3, {"closed": closed})


def test_a_tool_action_needs_no_gripper_and_never_works_another_arms():
    assert Rig("", arm_of(body("waist", TOOL)), action=["tool"]).gives(tool=[[0] * 5]).run()
    rig = Rig("", arm_of(body("waist", TOOL) + SECOND_ARM), action=["tool"]).gives(tool=[[0] * 5])
    assert rig.run() and rig.motion.arm.grippers and not rig.motion.told


def test_keys_that_the_cell_file_lists_mean_joints_whatever_their_names():
    rig = Rig('joints = { tool = ["waist"] }', state=["tool"], action=["tool"]).gives(tool=[[0.01]])
    assert rig.run().velocity[WAIST] == pytest.approx(0.01) and rig.state("tool").shape == (1, 1)


# No action is dropped


def test_grippers_fingers_and_a_second_arm_get_their_targets():
    lines = 'joints = { a = ["waist", "other_shoulder"], hand = ["thumb", "gripper", "other_gripper"] }'
    rig = Rig(lines, action=["hand", "a"]).gives(a=[[0.01, 0.02]], hand=[[-0.3, 0.7, 0.4]])
    targets = dict(zip(ROBOT.joints, rig.run().velocity, strict=True)) | rig.motion.told
    moved = {"waist": 0.01, "other_shoulder": 0.02, "thumb": -0.3, "gripper": 0.7, "other_gripper": 0.4}
    assert targets == pytest.approx(moved | {"rail": 0, "wrist": 0})


def test_a_far_target_is_refused_after_an_action_of_another_kind_too(tmp_path):
    (path := tmp_path / "policy.toml").write_text(
        'rate = 20\nactions = [{ type = "velocity", joints = "wrist" }, { type = "position", joints = "waist" }]'
    )
    assert "far from" in Rig(f"manifest = '{path}'").gives(a=[[0, 0.6]]).fails()


def test_a_second_arms_target_far_from_its_pose_is_refused():
    assert "far from" in Rig('joints = { a = ["other_shoulder"] }').gives(a=[[0.6]]).fails()


@pytest.mark.parametrize(
    ("joint", "near", "far"),
    [("gripper", 1.8, 1.81), ("gripper", -1.0, -1.01), ("other_gripper", 6.0, 6.01)],
)
def test_a_target_far_past_a_grippers_limits_is_taken_for_a_wrong_unit(joint, near, far):
    assert Rig(f'joints = {{ a = ["{joint}"] }}').gives(a=[[near]]).run()
    rig = Rig(f'joints = {{ a = ["{joint}"] }}').gives(a=[[far]])
    assert f"asks {joint} to go far past its limits" in rig.fails() and not rig.motion.told


def test_the_real_motion_takes_both_arms_the_gripper_and_a_finger_to_their_targets():
    rig = Rig('joints = { a = ["wrist", "gripper", "thumb", "other_shoulder"] }').gives(a=[[0.1, 0.6, -0.3, 0.2]])
    rig.position[RAIL] = 0.5
    motion = Motion(ROBOT, Cell(2, "cell", Robot(""), safety=SAFETY), TICK, rig.position)
    rig.runner = PolicyRunner(motion, None, SAFETY, rig.inference, rig.decisions.append)
    for _ in range(150):
        motion.plan(rig.run(1), rig.position)
        assert motion.advance(may_move=True) is None
        rig.position = motion.command.copy()
    reached = {"rail": 0.5, "wrist": 0.1, "gripper": 0.6, "thumb": -0.3, "other_shoulder": 0.2}
    assert rig.position == pytest.approx([reached.get(joint, 0) for joint in ROBOT.joints], abs=1e-3)


@pytest.mark.parametrize(
    ("joints", "modalities", "cause"),
    [
        ('b = ["wrist", "wrist"]', {"action": ["a", "b"]}, "more than one action drives wrist"),
        ('b = ["wrist", "waist"]', {"action": ["a", "b"]}, "more than one action drives waist"),
        ('b = ["gripper"]', {"action": ["tool", "b"]}, "'tool' and also b,"),
        ("b = []", {"action": ["a", "c"]}, "the action 'c', whose joints the cell file does not list"),
        ("b = []", {"state": ["c"]}, "the state 'c', whose joints the cell file does not list"),
        ("b = []", {"action": ["b"]}, "the action 'b', whose joints"),
        ("b = []", {"action": (["a"], [0, 1000])}, "within the next 1000 steps"),
        ("b = []", {"action": []}, "no action keys"),
        ("b = []", {"action": (["a"], [0, 0])}, "do not rise"),
        ("b = []", {"video": (["front"], [0, -1])}, "do not rise"),
        ("b = []", {"state": (["a"], [0, 1])}, "from the future"),
        ("b = []", {"state": (["a"], [-201, 0])}, "10.05 s of history, and the limit is 10 s"),
        ("b = []", {"video": (["front"], list(range(-64, 1)))}, "65 steps of history, and the limit is 64"),
    ],
)
def test_what_cannot_be_honoured_is_refused_at_the_servers_first_answer(joints, modalities, cause):
    rig = Rig(f'joints = {{ a = ["waist"], {joints} }}', **modalities)
    assert cause in rig.fails(3) and rig.endpoints == ["get_modality_config"]


ONE = np.zeros((1, 2, 1))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        *((reply, "holds no actions") for reply in (None, [], [[]], {"a": ONE}, "ab")),
        ([{"a": ONE}], "gives the actions a, but announced a, b"),
        ([{"a": ONE, "b": ONE, "c": ONE}], "gives the actions a, b, c, but announced a, b"),
        ([{"a": ONE, "b": np.zeros((1, 2, 2))}], "'b' has 2 numbers a step, and not 1"),
        ([{"a": ONE, "b": np.zeros((1, 1001, 1))}], "1001 steps, and the limit is 1000"),
        *(([{"a": ONE, "b": np.array([[[0], [value]]])}], "not a number") for value in (np.nan, np.inf, 1e6, -1e6)),
        ([{"a": ONE, "b": np.zeros((1, 3, 1))}], "differ in their number of steps"),
        *(
            ([{"a": ONE, "b": wrong}], "'b' has the wrong shape, or is not a number")
            for wrong in (
                *map(np.zeros, [(2, 2, 1), (1, 0, 1), (1, 2), (1, 2, 1, 1)]),
                "text",
                {"x": 1},
                [[[0], []]],
            )
        ),
    ],
)
def test_an_answer_is_followed_whole_or_not_at_all(reply, cause):
    rig = Rig('joints = { a = ["waist"], b = ["gripper"] }', action=["a", "b"])
    rig.client.reply = reply
    assert cause in rig.fails() and not rig.decisions and not rig.motion.told


def test_actions_may_be_plain_lists_and_must_have_the_uneven_steps_that_were_announced():
    rig = Rig()
    rig.client.reply = [{"a": [[[0], [999_999]]]}, {}]
    assert rig.run() and rig.decisions[0].mean == [0.0] and type(rig.decisions[0].mean[0]) is float
    assert "gives 1 steps, but announced 2" in Rig(action=(["a"], [0, 2])).fails()


# Units


@pytest.mark.parametrize("joints", [f'a = {SO_ARM}, g = ["gripper"]', f'a = {SO_ARM[:-1]}, "gripper"]'])
@pytest.mark.parametrize(
    ("lines", "pan"),
    [('angles = "deg"', 11.0), ('angles = "normalised"', 10.0), ('angles = "deg"\nunits = { a = [-100, 100] }', 10.0)],
)
def test_an_so101s_gripper_is_0_to_100_both_ways_as_its_driver_has_it(so101, joints, lines, pan):
    keys = ["a", "g"] if "g =" in joints else ["a"]
    rig = Rig(f"joints = {{ {joints} }}\n{lines}", so101, state=keys, action=keys)
    rig.position[[0, 5]] = rig.motion.command[[0, 5]] = np.radians([11, 45])
    action = [pan * 1.05, 0, 0, 0, 0, 80]
    intent = (rig.gives(a=[action[:5]], g=[action[5:]]) if "g" in keys else rig.gives(a=[action])).run()
    assert np.hstack([rig.state(key) for key in keys])[0, [0, 1, 5]] == pytest.approx([pan, 0, 50], abs=1e-3)
    assert rig.motion.told == {"gripper": pytest.approx(math.radians(78))}
    assert intent.velocity[0] > 0 and intent.velocity[1] == 0


@pytest.mark.parametrize(
    "names",
    [
        ["Rotation", "Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Jaw"],
        [f"left_{name}" for name in (*tomllib.loads(f"a = {SO_ARM}")["a"], "gripper")],
    ],
)
def test_so_is_that_of_another_model_of_the_arm_whatever_its_limits(names):
    bodies = TOOL + body(names[5])
    for name in names[4::-1]:
        bodies = body(name, bodies)
    rig = Rig(f'joints = {{ a = ["{names[5]}"] }}\nangles = "deg"', arm_of(bodies), state=["a"])
    rig.position[5] = math.radians(100)
    assert rig.run() and rig.state("a")[0] == pytest.approx([100])
    assert rig.motion.told == {names[5]: pytest.approx(math.radians(-10))}


@pytest.mark.parametrize(
    ("joint", "lines", "si", "value"),
    [
        ("waist", "", 0.4, 0.4),
        ("gripper", "", 0.4, 0.4),
        ("waist", 'angles = "deg"', math.pi / 10, 18),
        ("thumb", 'angles = "deg"', math.pi / 10, 18),
        ("rail", 'angles = "deg"', 0.4, 0.4),
        ("rail", 'units = { a = "deg" }', 0.4, 0.4),
        ("rail", 'units = { rail = "mm" }', 0.4, 400),
        ("rail", 'angles = "normalised"', 0.4, -20),
        ("waist", 'angles = "deg"\nunits = { a = "rad" }', 0.4, 0.4),
        ("waist", 'units = { a = "deg", waist = "normalised" }', 0.4, 20),
        ("wrist", 'angles = "normalised"\ntravel = { wrist = [-1, 3] }', 0.4, -30),
        ("gripper", 'angles = "deg"\nunits = { a = [0, 100] }', 0.2, 25),
        ("gripper", 'units = { a = "deg" }', math.pi / 10, 18),
        ("gripper", "units = { gripper = [1, 0] }", 0.2, 0.75),
    ],
)
def test_a_unit_applies_to_the_state_and_to_the_action(joint, lines, si, value):
    rig, index = Rig(f'joints = {{ a = ["{joint}"] }}\n{lines}', state=["a"]), ROBOT.joints.index(joint)
    rig.position[index], rig.motion.command[index] = si, si - 0.01
    intent = rig.gives(a=[[value]]).run()
    assert rig.state("a")[0] == pytest.approx([value])
    assert rig.motion.told.get(joint, si - 0.01 + intent.velocity[index]) == pytest.approx(si)


@pytest.mark.parametrize("lines", ['angles = "deg"', 'angles = "normalised"', "units = { g = [-1, 1] }"])
@pytest.mark.parametrize("modalities", [{"state": ["g"]}, {"action": ["g"]}])
def test_another_grippers_unit_is_asked_for_when_the_server_uses_it(lines, modalities):
    lines = f'joints = {{ a = ["waist"], g = ["waist", "gripper"] }}\n{lines}'
    assert Rig(lines).run()
    assert 'for gripper? Say it in the cell file, such as units = { "gripper" = [0, 100] }' in Rig(
        lines, **modalities
    ).fails(3)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ('units = { rail = "deg" }', "rail slides, so its unit is m, mm or a range"),
        ('units = { a = "mm" }', "wrist turns, so its unit is rad, deg or a range"),
        ('angles = "normalised"', "wrist has no limits"),
        ('units = { rial = "m" }', "units names 'rial', but joints lists only a, rail, wrist"),
        ("travel = { a = [0, 1] }", "travel names 'a'"),
        ("units = { rail = [1, 1] }", "two different ends"),
        ("units = { rail = [0, 1] }\ntravel = { rail = [1, 1] }", "two different ends"),
        ('units = { rail = "percent" }', "the values are 'deg', 'm', 'mm', 'normalised', 'rad'"),
    ],
)
def test_a_unit_that_cannot_be_is_refused_with_the_cell_file(lines, cause):
    with pytest.raises(InputError, match=cause):
        Rig(f'joints = {{ a = ["rail", "wrist"] }}\n{lines}')


def test_a_joint_that_is_not_there_is_refused_with_the_cell_file():
    with pytest.raises(InputError, match="there is no joint 'elbow'; the joints are rail, waist"):
        Rig('joints = { a = ["elbow"] }')


# History


def counting(rig, every=1):
    """The rail is at the tick's number, and so is the red of a picture that comes ``every`` so many ticks."""

    def before():
        rig.position[RAIL] = rig.ticks
        if rig.ticks % every == 0:
            rig.shows(rig.ticks % 256)

    return before


RAIL_SEEN = 'joints = { a = ["waist"], r = ["rail"] }'


def test_history_is_what_was_seen_that_many_steps_ago_and_begins_as_the_first_observation_repeated():
    rig = Rig(RAIL_SEEN, state=(["r"], [-15, -1, 0]), video=(["front"], [-15, 0]), language=(["task"], [-1, 0]))
    rig.run(203, counting(rig))
    assert len(rig.client.asked) == 41 and rig.client.asked[0]["language"] == {"task": [["do it"] * 2]}
    for tick, asked in zip(range(2, 203, 5), rig.client.asked, strict=True):
        assert asked["state"]["r"].tolist() == [[[max(tick - 75, 2)], [max(tick - 5, 2)], [tick]]]
        video = asked["video"]["front"]
        assert (video.shape, video.dtype, video[0, 1, 0, 0].tolist()) == ((1, 2, 2, 4, 3), np.uint8, [tick, 1, 2])
        assert video[0, 0, 0, 0, 0] == (2 if tick <= 77 else pytest.approx(tick - 75, abs=1))


@pytest.mark.parametrize(("waited", "seen"), [(33, [12, 22, 36]), (35, [22, 32, 38])])
def test_history_goes_on_while_the_server_thinks_and_starts_again_with_each_stretch(waited, seen):
    rig = Rig(RAIL_SEEN + "\nrate = 10", state=(["r"], [-2, -1, 0]))
    rig.run(3, counting(rig))
    rig.inference.held = True
    rig.run(waited, counting(rig))
    rig.inference.held = False
    rig.run(1, counting(rig))
    assert rig.state("r").ravel().tolist() == seen
    rig.runner.forget(rig.now)
    rig.run(3, counting(rig))
    assert rig.state("r").ravel().tolist() == [seen[-1] + 3] * 3


@pytest.mark.parametrize("steps", [[-200, 0], list(range(-63, 1)), [-3]])
def test_the_longest_histories_are_given_whole(steps):
    rig = Rig(RAIL_SEEN, state=(["r"], steps))
    rig.run(8 - 5 * steps[0], counting(rig))
    assert rig.state("r").ravel().tolist() == [7 + 5 * (step - steps[0]) for step in steps]


@pytest.mark.parametrize(("steps", "most"), [([0], 1), ([-15, 0], 32)])
def test_no_more_pictures_are_kept_than_two_for_each_step(steps, most):
    rig, shown = Rig(video=(["front"], steps)), []
    rig.run(300, lambda: shown.append(weakref.ref(rig.shows())))
    assert most - 1 <= sum(each() is not None for each in shown) <= most


def test_a_history_keeps_its_first_value_and_of_close_ones_the_newest():
    history = History([100, 0], 10)
    for time in range(5):
        history.add(time, time)
    assert history.values() == [0, 4] and len(history) == 2


@given(st.lists(st.integers(1, 40), min_size=1, max_size=60), st.lists(st.integers(0, 300), min_size=1, max_size=4))
def test_a_history_gives_the_nearest_value_that_it_was_given(intervals, ages):
    whole, thinned, times = History(ages, 1), History(ages, 25), []
    for time in np.cumsum(intervals).tolist():
        times.append(time)
        whole.add(time, time)
        thinned.add(time, time)
        nearest = [min(times[::-1], key=lambda each, age=age: abs(time - age - each)) for age in ages]
        assert whole.values() == nearest and len(thinned) <= thinned.most
        for age, found, best in zip(ages, thinned.values(), nearest, strict=True):
            assert abs(time - age - found) < abs(time - age - best) + 25


@pytest.mark.parametrize(
    ("steps", "fits", "too_large", "cause"),
    [
        ([-127, 0], (1024, 256), (1024, 257), "its history takes 514 MiB of pictures, and the limit is 512"),
        ([-3, -2, -1, 0], (1024, 1365), (1024, 1366), "its request takes 32 MiB of pictures, and the limit is 32"),
    ],
)
def test_pictures_that_would_take_too_much_memory_are_refused_before_the_first_is_sent(steps, fits, too_large, cause):
    def showing(size):
        rig = Rig('joints = { a = ["waist"] }\nrate = 16', video=(["front", "side"], steps))
        rig.shows(size=size)
        rig.shows(name="side", size=size)
        return rig

    assert showing(fits).run() and f"the policy server failed: {cause}" in showing(too_large).fails(3)


def test_a_camera_too_slow_for_the_historys_steps_is_not_made_up_for():
    for steps, every in (([-2, -1, 0], 7), ([-15, 0], 50), ([0], 90)):
        rig = Rig(video=(["front"], steps))
        assert rig.run(11 * every, counting(rig, every))
    rig = Rig(video=(["front"], [-5, -1, 0]))
    rig.run(72, counting(rig, 8))
    cause = rig.fails(1, counting(rig, 8), own_fault=False)
    assert cause == "the camera 'front' gives 12.5 pictures a second, and the policy's history needs 20"


def test_one_late_picture_is_not_a_slow_camera():
    rig = Rig(video=(["front"], [-1, 0]))
    rig.run(100, counting(rig, 5))
    rig.run(50)
    assert rig.run(100, counting(rig, 5))


# Inputs


def test_a_missing_a_stale_or_a_resized_picture_is_not_the_policys_fault():
    missing, stale, resized = (Rig(video=["front"]) for _ in range(3))
    missing.shows(name="side")
    assert missing.fails(3, own_fault=False) == "the camera 'front' has no picture for the policy"
    stale.shows()
    assert stale.run(101) and "no picture" in stale.fails(1, own_fault=False)
    assert resized.run(4, resized.shows) and resized.shows(size=(2, 4))
    assert "changed their size" in resized.fails(1, own_fault=False)


def test_nothing_is_asked_until_every_picture_is_from_after_the_stretch_began():
    rig = Rig(video=(["front", "side"], [-1, 0]))
    rig.runner.forget(rig.now)
    rig.shows(1)
    rig.shows(2, "side", age=0.001)
    assert rig.run(80) is None and not rig.client.asked
    rig.shows(3, "side", age=0.8)
    assert rig.run(2) and rig.client.asked[0]["video"]["side"][0, :, 0, 0, 0].tolist() == [3, 3]


def test_a_manifests_quantities_wait_for_a_fresh_sight_and_are_normalised_and_have_their_history(demo, tmp_path):
    (path := tmp_path / "policy.toml").write_text(
        'rate = 20\n[inputs.seen]\nquantities = ["position(part)[0]", "joint_velocity(elbow_joint)"]\n'
        'centre = [0, 3]\nscale = 0.5\n[[actions]]\ntype = "position"\njoints = "elbow_joint"'
    )
    rig = Rig(f"manifest = '{path}'", demo.stock, demo.cell.task, state=(["seen"], [-1, 0]))
    rig.runner.forget(rig.now)
    assert rig.run(5) is None
    rig.percept = Percept(rig.now, 99.999, (0.1, 0.2, 0.3), 0.4, None)
    assert rig.run(5) is None and not rig.client.asked
    for x in (0.1, 0.5):
        rig.percept = Percept(rig.now, 100, (x, 0.2, 0.3), 0.4, None)
        rig.run(5)
    assert rig.state("seen") == pytest.approx(np.array([[0.2, -4], [1.0, -4]]))
    other = Rig(f"manifest = '{path}'", demo.stock, demo.cell.task, state=["felt"])
    assert "it takes the states felt, and the manifest has seen" in other.fails(3)
