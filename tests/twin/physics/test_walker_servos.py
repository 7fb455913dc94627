"""Walkers whose models have torque motors or passive joints, and cell files with which one could not walk."""

import numpy as np
import pytest
from small_walker import scene, write_cell
from walker_rig import WalkerRig

from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.task.checking import checked_model

GAINS = ", stiffness = 40, damping = 0.5"


def with_motors(folder, gains, motor='ctrlrange="-12 12"', default="", more=""):
    mjcf = scene().replace("<position", "<motor").replace('kp="40" kv="0.5" inheritrange="1"', motor)
    path = write_cell(folder, more=more, mjcf=mjcf.replace("</default>", default + "</default>"))
    path.write_text(path.read_text().replace('tool = "fl"', 'tool = "fl"' + gains))
    return path


@pytest.mark.parametrize(
    ("motor", "default"),
    [
        ('gear="12"', '<motor ctrlrange="-1 1" ctrllimited="true"/>'),
        ("", '<motor ctrlrange="-1 1" gear="12"/>'),
        ('forcerange="-12 12"', ""),
        ('ctrlrange="-50 50" forcerange="-6 6" gear="2"', ""),
    ],
)
def test_a_servo_has_its_motors_strength_but_not_its_gear_or_range(tmp_path, motor, default):
    model = checked_model(with_motors(tmp_path, GAINS, motor, default))
    arm = model.stock
    assert set(arm.most_effort) == {12} and (arm.target_range[0] < arm.low).all()
    assert WalkerRig(model).run(1.0)[0] > 0.2


def test_gains_may_be_listed_in_the_models_order(tmp_path):
    gains = list(range(30, 42))
    arm = checked_model(with_motors(tmp_path, f", stiffness = {gains}, damping = 0.5")).stock
    assert np.array_equal(arm.stiffness[arm.model_order], gains)
    with pytest.raises(InputError, match="there are 2 gains for the 12 joints fl_roll"):
        checked_model(with_motors(tmp_path, ", stiffness = [30, 40]"))


@pytest.mark.parametrize("gains", ["", ", stiffness = 40", ', stiffness = { "*_hip" = 40 }, damping = 0.5'])
def test_gains_are_not_guessed_for_a_walker_that_is_to_be_driven(tmp_path, gains):
    with pytest.raises(InputError, match=r"no position servos for fl_roll.*give the stiffness and the damping"):
        checked_model(with_motors(tmp_path, gains))
    assert Model.load(tmp_path / "cell.toml").arm.walks
    assert checked_model(with_motors(tmp_path, gains, more='driver.kind = "zmq"')).arm.walks


def test_a_joint_without_an_actuator_stays_passive(tmp_path):
    tail = (
        '<body pos="-0.2 0 0"><joint name="tail" stiffness="0.5"/><geom size="0.01" pos="-0.1 0 0" mass="0.1"/></body>'
    )
    rig = WalkerRig(checked_model(write_cell(tmp_path, mjcf=scene(tail))))
    assert rig.run(1.0)[0] > 0.2 and "tail" not in rig.world.arm.joints
    assert rig.world.simulation.scene.data.joint("tail").qpos.item() < -0.05


@pytest.mark.parametrize(
    ("task", "more", "told"),
    [
        ("base.pose = [0, 0, 0.4, 1, 0, 1, 0]", "", "starts tilted by 1.57 rad, which is a fall"),
        ("", 'safety.base.safe_states.arm = "hold"', "fl_roll carries a foot, so it has to balance"),
    ],
)
def test_a_cell_in_which_it_would_fall_at_once_is_refused(tmp_path, task, more, told):
    with pytest.raises(InputError, match=told):
        checked_model(write_cell(tmp_path, "time_budget = 1.0\n" + task, more))
