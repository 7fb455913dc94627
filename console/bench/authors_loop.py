"""MuJoCo Playground's walkers in a plain loop around ``mj_step``, which shares no code with the twin."""

import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np
import onnxruntime

from twindeck.twin.arrays import Floats

_PERIOD = 0.02
_SECONDS = 10.0
_COMMAND = np.array([0.5, 0.0, 0.0])
_KEYFRAMES = {"go1": "home", "g1": "knees_bent"}


class PlainWalk(NamedTuple):
    distance: float
    stepping_seconds: float  # of CPU time, in ``mj_step``


def plain_walk(folder: Path, name: str, seed: int) -> PlainWalk:
    model = mujoco.MjModel.from_xml_path(str(folder / "scene.xml"))
    data = mujoco.MjData(model)
    session = onnxruntime.InferenceSession(str(folder / "policy.onnx"))
    mujoco.mj_resetDataKeyframe(model, data, model.key(_KEYFRAMES[name]).id)
    default = data.qpos[7:].copy()
    data.qpos[7:] += np.random.default_rng(seed).uniform(-0.02, 0.02, len(default))
    mujoco.mj_forward(model, data)
    start = data.qpos[:2].copy()
    action = np.zeros(len(default))
    stepping = 0.0
    for _ in range(round(_SECONDS / _PERIOD)):
        joints = [data.qpos[7:] - default, data.qvel[6:], action]
        observed = np.concatenate(_of_go1(data, joints) if name == "go1" else _of_g1(data, joints))
        action = session.run(None, {"obs": observed.astype(np.float32)[None]})[0][0]
        data.ctrl[:] = default + 0.5 * action
        began = time.thread_time()
        mujoco.mj_step(model, data, round(_PERIOD / model.opt.timestep))
        stepping += time.thread_time() - began
    return PlainWalk(math.dist(data.qpos[:2], start), stepping)


def _of_go1(data: Any, joints: list[Floats]) -> list[Floats]:
    return [data.sensor("local_linvel").data, data.sensor("gyro").data, -data.site("imu").xmat[6:], *joints, _COMMAND]


def _of_g1(data: Any, joints: list[Floats]) -> list[Floats]:
    phases = math.tau * 1.5 * data.time + np.array([0, math.pi])
    speeds = [data.sensor(name).data for name in ("local_linvel_pelvis", "gyro_pelvis")]
    return [*speeds, -data.site("imu_in_pelvis").xmat[6:], _COMMAND, *joints, np.cos(phases), np.sin(phases)]
