import math
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from twindeck.console.bench import detection
from twindeck.console.bench.faults import FAULTS, trial
from twindeck.console.bench.real_faults import RealFaults
from twindeck.console.bench.real_logs import ur10e
from twindeck.console.bench.shift import Shift
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.faults import Fault
from twindeck.twin.fidelity.blocks import Blocks
from twindeck.twin.fidelity.declared_contacts import UPWARDS
from twindeck.twin.fidelity.residual import Residuals
from twindeck.twin.fidelity.torque_watch import TorqueWatch
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

TOLD_AS = {"push": abs, "payload": float, "friction": float, "latency": float, "encoder_offset": float}


@pytest.mark.parametrize("seed", range(len(FAULTS)), ids=list(FAULTS))
def test_each_kind_of_fault_is_one_alarm_with_its_cause_joint_and_size(seed):
    outcome = trial(seed)
    assert outcome.right and len(outcome.alarms) == 1, outcome
    assert msgspec.json.decode(msgspec.json.encode(outcome.first), type=Alarm) == outcome.first
    if outcome.fault in TOLD_AS:
        assert outcome.alarms[0].estimate == pytest.approx(TOLD_AS[outcome.fault](outcome.size), rel=0.1)


def test_a_second_fault_shows_beside_the_first_and_each_clears_when_it_ends():
    shift = Shift(4, [Fault.parse(text) for text in ("payload=1@1", "friction:elbow=2.5@5", "payload=0@9")])
    shift.run(14)
    load, rubbing = shift.alarms.values()
    assert (load.cause, rubbing.cause, rubbing.joint) == ("payload", "friction", "elbow_joint")
    assert shift.agent.controller.supervisor.mode == "policy"
    assert 9 < load.cleared < 12.5 and rubbing.cleared is None


@pytest.fixture(scope="module")
def picks(recording, demo):
    return detection.until(LogSource(recording, SourceOptions()).table_for(demo), 11.9)


def spoilt(log, quantity, change):
    values = log.values[quantity].copy()
    change(values, log.time)
    return replace(log, values={**log.values, quantity: values})


@pytest.mark.parametrize(
    ("quantity", "change", "words"),
    [
        ("position", lambda values, time: values.__setitem__((slice(2000, 2600), 2), math.nan), "reports no position"),
        ("effort", lambda values, time: values.__setitem__((slice(2000, 2600), 2), math.nan), "reports no torque"),
        ("position", lambda values, time: values.__setitem__((2000, 2), 0.0), "jumps and comes back"),
    ],
)
def test_a_joint_sensor_that_fails_is_named(demo, picks, quantity, change, words):
    first = detection.alarms_in(demo, spoilt(picks, quantity, change))[0]
    assert (first.cause, first.joint, round(first.time)) == ("sensor_fault", "elbow_joint", 4) and words in first.what


@pytest.mark.parametrize("start", [0.3, 1.1, 2.0, 3.4])
def test_joining_a_moving_robot_is_no_alarm(demo, picks, start):
    rows = (picks.time > start) & (picks.time < start + 3)
    part = replace(
        picks, time=picks.time[rows], values={name: each[rows] for name, each in picks.values.items()}, force=None
    )
    assert detection.alarms_in(demo, part) == []


def residuals_in(model, log):
    blocks = Blocks.of(model.arm)
    for sample in replace(log, events=()).messages():
        blocks.add(sample.time, sample)
    return [row for run in blocks.take() for row in Residuals(model).of(run) if row]


@pytest.mark.parametrize(("share", "told"), [(-0.12, []), (0.15, []), (0.45, ["friction"])])
def test_the_days_friction_is_learned_and_is_never_a_collision(demo, picks, share, told):
    rows = residuals_in(demo, picks)

    def follow(share):
        watch, found = TorqueWatch.for_model(demo), set()
        for row in rows:
            watch.update(replace(row, error=row.error + share * row.friction))
            found |= {each.kind for each in watch.explanations}
        return watch.drift[0], list(found)

    drift, found = follow(share)
    assert found == told
    assert told or drift - follow(0)[0] == pytest.approx(share, abs=0.03)


@pytest.fixture(scope="module")
def real(shared):
    robot = ur10e(shared)
    return robot, robot.fit("30sec_12harm")[0]


def test_real_pushes_are_collisions_and_a_healthy_real_log_is_quiet(real):
    robot, model = real
    log = robot.log("push_pose_1", model)
    found = [(each.cause, each.time) for each in detection.alarms_in(model, log)]
    assert found == [("collision", pytest.approx(start, abs=0.2)) for start, _ in detection.pushes(log)] and found
    assert detection.alarms_in(model, robot.log("20sec_8harm", model)) == []


@pytest.mark.parametrize(("mass", "overhang", "onset"), [(0.6, 0.0, 9.0), (2.0, 0.12, -1.0)])
def test_a_load_added_to_a_real_log_is_weighed_wherever_it_sits(real, mass, overhang, onset):
    robot, model = real
    (alarm,) = detection.alarms_in(
        model, detection.with_payload(model, robot.log("20sec_8harm", model), mass, overhang, onset)
    )
    assert (alarm.cause, alarm.estimate) == ("payload", pytest.approx(mass, abs=0.1))


@pytest.mark.parametrize(("seconds", "causes"), [(0.12, []), (1.0, ["collision"])])
def test_a_light_brief_tug_while_grasping_is_no_alarm_and_a_lasting_one_is(demo, picks, seconds, causes):
    kinematics, extra = Kinematics(demo.stock), np.zeros_like(picks.values["effort"])
    gripped = next(row for row, pose in enumerate(picks.values["position"]) if pose[-1] < 0.021)
    for row in range(gripped, gripped + round(500 * seconds)):
        kinematics.move(picks.values["position"][row])
        extra[row, :6] = np.array([0, -11, 0]) @ kinematics.jacobian()[:3]
    tugged = replace(picks, values={**picks.values, "effort": picks.values["effort"] + extra})
    watch, found = TorqueWatch.for_model(demo), set()
    for row in residuals_in(demo, tugged):
        watch.update(row, supports=UPWARDS if demo.cell.task.may_press_at(row.tool) else None)
        found |= {each.kind for each in watch.explanations}
    assert list(found) == causes


def test_the_real_loads_stiff_days_and_contacts_meet_their_targets(shared, real):
    assert [str(each) for each in RealFaults(shared).figures("30sec_12harm", real[1]) if each.missed] == []
