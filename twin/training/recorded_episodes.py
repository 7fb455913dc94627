"""A recording's episodes as rows at a steady rate: for a dataset, and for learning from an operator's corrections."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Percept, Sample, Status
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.logs.recording import Recording
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.conventions import ACTIONS, Observer, yaw_of
from twindeck.twin.policy.manifest import Manifest


@dataclass(frozen=True)
class EpisodeFrame:
    sample: Sample
    percept: Percept
    status: Status


def episodes_in(path: Path, rate: float) -> Iterator[tuple[EpisodeEnded, list[EpisodeFrame]]]:
    """Those that the recording has whole, without a gap."""
    percept: Percept | None = None
    status: Status | None = None
    steps: list[EpisodeFrame] | None = None
    began = 0.0
    for message in Recording(path):
        if isinstance(message, Percept):
            percept = message
        elif isinstance(message, Status):
            status = message
        elif isinstance(message, EpisodeStarted):
            steps = []
            began = message.time
        elif isinstance(message, EpisodeEnded) and steps:
            yield message, steps
            steps = None
        elif isinstance(message, Sample) and steps is not None:
            late = message.time - began - len(steps) / rate
            if late <= -1e-6:
                continue  # the next row is not due yet
            if late > 1 / rate or not (percept and status and message.command and message.velocity):
                steps = None
            else:
                steps.append(EpisodeFrame(message, percept, status))


def corrections_in(paths: Sequence[Path], model: Model, manifest: Manifest) -> tuple[Floats, Floats]:
    """What the policy would have seen, and what the operator did, in takeovers that ended in a success."""
    if model.cell.task is None:
        raise InputError(f"{model.cell.name} has no task")
    observer = Observer(model.arm, model.cell.task)
    kinematics = Kinematics(model.arm)
    observations = []
    actions = []

    def pose(step: EpisodeFrame) -> Floats:
        return np.append(kinematics.move(np.array(step.sample.command)), yaw_of(kinematics.tool_rotation))

    for path in paths:
        if Recording(path).described()[0].joints != model.arm.joints:
            raise InputError(f"{path} is of a robot with other joints")
        for episode, steps in episodes_in(path, manifest.rate):
            if not episode.success:
                continue
            for step, after in itertools.pairwise(steps):
                if step.status.mode != "teleop":
                    continue
                move = pose(after) - pose(step)
                move[3] = math.remainder(move[3], math.tau)
                sample = step.sample
                speed = move * manifest.rate
                if np.abs(speed).max() <= 0.005 and sample.command[-1] == after.sample.command[-1]:
                    continue  # a pause
                position, velocity, command = map(np.array, (sample.position, sample.velocity, sample.command))
                observations.append(observer.observe(manifest.observation, position, velocity, command, step.percept))
                grip = 1 if after.status.grip_closed else -1
                actions.append([*np.clip(speed / manifest.action_scale[:4], -1, 1), grip])
    return np.array(observations).reshape(-1, len(manifest.centre)), np.array(actions).reshape(-1, ACTIONS)
