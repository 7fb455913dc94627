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

from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model

_RANGES = {
    "stiffness": (2, 1000),
    "servo": (0, 3),
    "damping": (0.01, 3),
    "frictionloss": (0, 1),
    "armature": (1e-3, 0.2),
}
_START = {"stiffness": 20.0, "servo": 0.3, "damping": 0.6, "frictionloss": 0.05, "armature": 0.028}
"""The maker's joint figures, with servo gains of the right size."""
_SECONDS = 20.0


def fit(model: Model, logs: Sequence[JointLog]) -> tuple[Model, float]:
    """Five figures for each joint, on the first twenty seconds of each log. Also returns the seconds that it took."""
    began = time.perf_counter()
    arm = model.stock
    spec = mujoco.MjSpec.from_string(model.stock.mjcf)
    sysid.remove_visuals(spec)
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    for name in arm.joints:
        spec.add_sensor(
            name=name, type=mujoco.mjtSensor.mjSENS_JOINTPOS, objtype=mujoco.mjtObj.mjOBJ_JOINT, objname=name
        )
    compiled = spec.compile()
    parameters = sysid.ParameterDict()
    for joint, servo in zip(arm.joints, arm.servos.tolist(), strict=True):
        for kind, bounds in _RANGES.items():
            change = partial(_change, kind, joint, servo)
            parameters.add(sysid.Parameter(f"{joint} {kind}", _START[kind], *bounds, modifier=change))
    starts = []
    commands = []
    positions = []
    for log in logs:
        rows = log.time < _SECONDS
        starts.append(sysid.create_initial_state(compiled, log.quantity("position")[0]))
        commands.append(sysid.TimeSeries(log.time[rows], log.quantity("command")[rows]))
        positions.append(sysid.TimeSeries.from_names(log.time[rows], log.quantity("position")[rows], compiled))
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
