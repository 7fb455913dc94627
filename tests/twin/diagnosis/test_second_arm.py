"""A robot with two arms is calibrated, and then things go wrong with the one that is not its first."""

import math

import numpy as np
import pytest
from msgspec.structs import replace
from two_arm_cell import monitored, two_arm_cell

from twindeck.comms.events import Code
from twindeck.comms.messages import Break, EpisodeEnded, Percept, Sample, Status
from twindeck.comms.requests import Jog, TakeOver
from twindeck.resources import ROOT
from twindeck.twin.agent.arm_controller import ArmController
from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.agent.fault_watch import FaultWatch
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.agent.versions import Versions
from twindeck.twin.calibration.fitting import fit
from twindeck.twin.calibration.free_motion import parted, touched_rows, without
from twindeck.twin.calibration.healthy import with_limits
from twindeck.twin.calibration.variation import CameraVariation
from twindeck.twin.faults import Fault
from twindeck.twin.logs.joint_log import QUANTITIES, JointLog
from twindeck.twin.plant.plant import Plant
from twindeck.twin.spec.calibration import Calibration

RIGHT = slice(3, 6)


def swing(time):
    return 0.25 * min(time, 1) ** 2 * np.sin(time * np.array([2.1, 2.9, 3.7, 3.3, 2.5, 1.9]))


def run(model, seconds, faults=(), command=swing, force=None):
    """``force`` is on the right arm's last link, from 1.5 s on."""
    plant = Plant(model, 1, [Fault.parse(each) for each in faults])
    data, link = plant.simulation.scene.data, plant.arm.groups[1]
    while plant.time < seconds:
        reading, target = plant.read(), command(plant.time)
        yield Sample(
            plant.time, *(each.tolist() for each in (reading.position, reading.velocity, reading.effort, target))
        )
        if force is not None and plant.time > 1.5:
            data.xfrc_applied[link.body] = [*force, *np.cross(data.site_xpos[link.site] - data.xipos[link.body], force)]
        plant.write(target)


def log_of(model, messages):
    samples = [each for each in messages if isinstance(each, Sample)]
    values = {name: np.array([getattr(each, name) for each in samples]) for name in QUANTITIES}
    return JointLog(model.arm.joints, np.array([each.time for each in samples]), values)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    stock = two_arm_cell(tmp_path_factory.mktemp("cell"))
    samples = list(run(stock, 7))
    logs = [log_of(stock, samples)]
    found = with_limits(fit(stock, logs, lambda share: None), stock, logs, CameraVariation(), lambda share: None)
    return stock.using(Calibration.from_bytes(found.to_bytes(), "the fit"))


def alarms(model, messages):
    return list(monitored(model, messages).alarms.values())


def test_both_arms_are_fitted_and_a_healthy_run_is_quiet(model):
    assert [(limb.joints[0], bool(limb.efforts and limb.noise)) for limb in model.calibration.limbs] == [
        ("left_pan", True),
        ("right_pan", True),
    ]
    assert model.calibration.limbs[1].efforts.dry == pytest.approx(0.8 * np.array([1.12, 0.9, 1.06]), rel=0.1)
    assert alarms(model, run(model, 4, command=lambda time: -swing(time))) == []


def test_a_calibration_of_one_arm_keeps_its_hash(demo):
    assert demo.calibration.to_bytes() == (ROOT / "cells/pick/calibration.json").read_bytes()


@pytest.mark.parametrize(
    ("faults", "force", "cause", "joint", "group", "size"),
    [
        (["friction:right_lift=2.5@1.5"], None, "friction", "right_lift", "", 2.5),
        (["encoder_offset:right_elbow=0.02@1.5"], None, "encoder_offset", "right_elbow", "", 0.02),
        (["latency=60@1.5"], None, "latency", None, "", 60),
        ([], (0, 0, -9.81), "payload", None, "right", 1),
        ([], (12, 16, 0), "collision", None, "right", 20),
    ],
)
def test_its_fault_is_one_alarm_that_names_it(model, faults, force, cause, joint, group, size):
    (alarm,) = alarms(model, run(model, 4, faults, force=force))
    assert (alarm.cause, alarm.joint, alarm.group) == (cause, joint, group)
    assert alarm.estimate == pytest.approx(size, rel=0.15) and (joint or group) in alarm.what


def spoilt(samples, quantity, change):
    for sample in samples:
        values = list(getattr(sample, quantity))
        values[RIGHT] = change(sample.time, values[RIGHT])
        yield replace(sample, **{quantity: values})


def test_its_lag_is_named(model):
    def late(time):
        return np.append(swing(time)[:3], swing(max(time - 0.06, 0))[RIGHT])

    told = spoilt(run(model, 3, command=late), "command", lambda time, _: swing(time)[RIGHT].tolist())
    (alarm,) = alarms(model, told)
    assert (alarm.cause, alarm.group, alarm.estimate) == ("latency", "right", pytest.approx(60, abs=6))


@pytest.mark.parametrize(("quantity", "words"), [("position", "no position"), ("effort", "no torque")])
@pytest.mark.parametrize("since", [0, 1])
def test_its_reading_is_missed_if_there_has_been_one(model, quantity, words, since):
    samples = spoilt(run(model, 2), quantity, lambda time, own: [math.nan] * 3 if time >= since else own)
    found = [(each.cause, each.joint, words in each.what) for each in alarms(model, samples)]
    assert found == ([("sensor_fault", "right_pan", True)] if since else [])


def test_its_collision_holds_the_robot_and_only_that_arm_gives_way(model):
    plant, ana = Plant(model, 1), Console(b"1", "a", "ana")
    controller = ArmController(model.cell, model.stock, plant, Versions([], []), lambda message: None, mode="hold")
    controller.collision_detector = CollisionDetector.of(model)
    controller.request(ana, TakeOver(), 0.0, 0.0)
    while plant.time < 1.2:
        if plant.time > 0.5:
            plant.simulation.scene.data.xfrc_applied[plant.arm.groups[1].body, 1] = 25
        controller.request(ana, Jog(), plant.time, plant.time)
        controller.tick(plant.time)
    assert (controller.supervisor.mode, controller.supervisor.reason.code) == ("hold", Code.COLLISION)
    assert np.abs(controller.motion.command[:3]).max() < 1e-3 < controller.motion.command[3]


def press_on_the_block(model, *, seen):
    """The block stands under the right tool, which comes down on it."""
    plant = Plant(model, 1)
    raised = np.array([0, 0, 0, 0, -0.3, 0])
    plant.restart(plant.conditions, 1, raised)
    plant.simulation.place_object("block", np.array([0.35, -0.5, 0.15, 1, 0, 0, 0]))
    yield Status(0.0, 0.0, "policy")
    while plant.time < 2:
        reading, target = plant.read(), raised * (1 - 0.35 * min(plant.time, 1))
        if seen and reading.percept.time == plant.time:
            yield reading.percept
        yield Sample(
            plant.time, *(each.tolist() for each in (reading.position, reading.velocity, reading.effort, target))
        )
        plant.write(target)


@pytest.mark.parametrize("seen", [True, False])
def test_pressing_on_an_object_is_the_task_and_pressing_on_something_unknown_is_a_collision(model, seen):
    messages = list(press_on_the_block(model, seen=seen))
    detector, held = CollisionDetector.of(model), False
    for message in messages[1:]:
        if isinstance(message, Percept):
            detector.see(message)
        elif detector.feel(message, "policy"):
            held = True
    store = monitored(model, messages)
    assert (held, bool(store.alarms)) == (not seen, not seen)
    assert (store.value("tool_error", 1.9) < 0.001) == seen, "the twin presses on the block too"


def test_an_arm_that_only_touches_a_free_object_stays_watched(model):
    touching = {"block": (0.3, -0.57, 0.3, 1, 0, 0, 0)}
    detector, events = CollisionDetector.of(model), []
    for sample in run(model, 2, command=lambda time: np.zeros(6), force=(0, 25, 0)):
        detector.see(Percept(sample.time, sample.time, (0, 0, 0), 0, objects=touching))
        events.append(detector.feel(sample, "policy"))
    assert Code.COLLISION in [each.code for each in events if each]


@pytest.mark.parametrize("told", [True, False])
def test_a_reset_that_puts_the_robot_at_its_start_is_no_fault(model, told):
    again = [replace(each, time=each.time + 1.6) for each in run(model, 1.5)]
    messages = [*run(model, 1.599), *([Break(1.6)] if told else []), *again]
    watch = FaultWatch(model)
    for message in messages:
        watch.follow(message, None)
    faulty = watch.faulty_during(EpisodeEnded(3.1, 1, "v", 3.1, {}))
    assert (faulty, bool(alarms(model, messages))) == (not told, not told)


def test_what_an_object_does_to_the_arm_is_not_fitted_as_the_arms_own(model):
    messages = list(press_on_the_block(model, seen=True))
    log = log_of(model, messages)
    free = without(log, touched_rows(model, log, messages))
    assert 0.5 < free.time[-1] < 1 and np.abs(free.values["effort"]).max() < 5 < np.abs(log.values["effort"]).max()
    nothing = fit(model, [log], lambda share: None, free=[])
    assert nothing.servos is None and not any(limb.efforts for limb in nothing.limbs)


def test_nothing_is_fitted_across_a_reset():
    time = np.arange(6) / 10
    log = parted(JointLog(("a",), time, {}, events=(Break(0.0), Break(0.3))))
    assert np.diff(log.time, prepend=0) == pytest.approx([0, 0.1, 0.1, 3.1, 0.1, 0.1])
