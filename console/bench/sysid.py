"""MuJoCo's own identification toolbox, on the servo figures that twindeck fits."""

import io
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import mujoco
import numpy as np
from mujoco import sysid

from twindeck.twin.calibration.windows import passive_figures
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model

SECONDS = 20.0
_Figures = dict[str, tuple[float, float, float]]
"""One joint's: where each begins, its least and its most."""
_SO101: _Figures = {
    "stiffness": (20.0, 2, 1000),
    "servo": (0.3, 0, 3),
    "damping": (0.6, 0.01, 3),
    "frictionloss": (0.05, 0, 1),
    "armature": (0.028, 1e-3, 0.2),
}
"""The maker's joint figures, with servo gains of the right size."""
_REACH = 10.0


def about_the_models(arm: Arm) -> dict[int, _Figures]:
    """For each joint but the grippers': from a tenth of the model's own figures to ten times them."""
    dry, viscous, armature = passive_figures(arm)
    own = dict(zip(_SO101, (arm.stiffness, arm.servo_damping, viscous, dry, armature), strict=True))
    return {
        joint: {kind: (each[joint], each[joint] / _REACH, each[joint] * _REACH) for kind, each in own.items()}
        for joint in arm.moving.tolist()
    }


def fit(model: Model, logs: Sequence[JointLog], figures: dict[int, _Figures] | None = None) -> tuple[Model, float]:
    """On the first ``SECONDS`` of each log, by default from an SO-101's figures. Also gives the time that it took."""
    began = time.perf_counter()
    arm = model.stock
    specs: list[Any] = []
    Arm(arm.mjcf, edit=lambda pinned: specs.append(pinned.copy()))
    (spec,) = specs
    for sensor in spec.sensors:
        spec.delete(sensor)
    sysid.remove_visuals(spec)
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    figures = figures or dict.fromkeys(range(len(arm.joints)), _SO101)
    for name in (arm.joints[joint] for joint in figures):
        spec.add_sensor(
            name=name, type=mujoco.mjtSensor.mjSENS_JOINTPOS, objtype=mujoco.mjtObj.mjOBJ_JOINT, objname=name
        )
    compiled = spec.compile()
    parameters = sysid.ParameterDict()
    for joint, own in figures.items():
        for kind, start_and_bounds in own.items():
            change = partial(_change, kind, arm.joints[joint], arm.servos.item(joint))
            parameters.add(sysid.Parameter(f"{arm.joints[joint]} {kind}", *start_and_bounds, modifier=change))
    starts = []
    commands = []
    positions = []
    for log in logs:
        rows = log.time < SECONDS
        pose = compiled.qpos0.copy()
        arm.pose(pose, log.quantity("position")[0])
        starts.append(sysid.create_initial_state(compiled, pose))
        commands.append(sysid.TimeSeries(log.time[rows], log.quantity("command")[rows]))
        measured = log.quantity("position")[rows][:, list(figures)]
        positions.append(sysid.TimeSeries.from_names(log.time[rows], measured, compiled))
    names = [f"log {index}" for index in range(len(logs))]
    sequences = [sysid.ModelSequences("arm", spec, names, starts, commands, positions)]
    residual = sysid.build_residual_fn(models_sequences=sequences)
    with redirect_stdout(io.StringIO()):
        found, _ = sysid.optimize(parameters, residual, "scipy_parallel_fd", verbose=False, x_scale="jac", max_nfev=8)
    seconds = time.perf_counter() - began
    fitted = Arm(arm.mjcf, edit=lambda each: sysid.apply_param_modifiers_spec(found, each))
    return Model(model.cell, fitted, fitted), seconds


def _change(kind: str, joint: str, servo: int, spec: Any, parameter: Any) -> None:
    value = float(np.ravel(parameter.value)[0])
    actuator = spec.actuators[servo]
    if kind == "stiffness":
        actuator.gainprm[0] = value
        actuator.biasprm[1] = -value
    elif kind == "servo":
        actuator.biasprm[2] = -value
    elif kind == "damping":
        spec.joint(joint).damping[0] = value
    else:
        setattr(spec.joint(joint), kind, value)
