"""A recording's episodes as rows at a steady rate: for a dataset, and for learning from successes and takeovers."""

import bisect
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from twindeck.comms.messages import (
    BasePose,
    Decision,
    EpisodeEnded,
    EpisodeStarted,
    Mode,
    Percept,
    Picture,
    Sample,
    Status,
)
from twindeck.twin.arrays import Floats, largest
from twindeck.twin.errors import InputError
from twindeck.twin.logs.recording import Recording
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.action_layout import action_layout
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.observer import InputHistory, Observer
from twindeck.twin.training.action_encoder import ActionEncoder
from twindeck.twin.training.examples import Examples, as_row

_PAUSE = 0.005  # rad/s
_LATEST_PICTURE = 0.5  # s after an episode's end, by which its last pictures have come
_JITTER = 1e-3  # s, by which a sample may be early and still be the one that is due


@dataclass(frozen=True)
class EpisodeFrame:
    sample: Sample
    percept: Percept | None
    mode: Mode
    base: BasePose | None


@dataclass
class RecordedRun:
    began: float
    frames: list[EpisodeFrame] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)


def examples_in(paths: Sequence[Path], model: Model, policy: Bundle) -> tuple[Examples, Examples]:
    """On a policy's inputs and actions: what operators did in the episodes that they brought to a success, and what
    was done in those that succeeded unaided.
    """
    task = model.cell.task
    if task is None:
        raise InputError(f"{model.cell.name} has no task")
    reader = _ExampleReader(model, policy)
    takeovers = []
    successes = []
    for path in paths:
        if Recording(path).described()[0].joints != model.arm.joints:
            raise InputError(f"{path} is of a robot with other joints")
        for episode, run in episodes_in(path, policy.manifest.rate, with_objects=bool(task.objects)):
            if not (episode.success and all(each.sample.velocity for each in run.frames)):
                continue
            if any(each.mode == "teleop" for each in run.frames):
                takeovers += reader.stretches(run, "teleop")
            else:
                successes += reader.stretches(run, "policy")
    return Examples.joined(takeovers), Examples.joined(successes)


def episodes_in(
    path: Path, rate: float, *, with_objects: bool, with_pictures: bool = False
) -> Iterator[tuple[EpisodeEnded, RecordedRun]]:
    """Those that the recording has whole, without a gap."""
    percept: Percept | None = None
    # A robot that is only watched, as on a plain stream, never says who drives.
    mode: Mode | None = "policy" if Recording(path).described()[0].watch_only else None
    base: BasePose | None = None
    run: RecordedRun | None = None
    ended: deque[tuple[EpisodeEnded, RecordedRun]] = deque()
    for message in Recording(path).with_pictures() if with_pictures else Recording(path):
        while ended and isinstance(message, Sample) and abs(message.time - ended[0][0].time) > _LATEST_PICTURE:
            yield ended.popleft()
        if isinstance(message, Picture):
            for own in (*(each for _, each in ended), run):
                if own is not None and message.time > own.began - _JITTER:
                    own.pictures.append(message)
        elif isinstance(message, Percept):
            percept = message
        elif isinstance(message, Status):
            mode = message.mode
        elif isinstance(message, BasePose):
            base = message
        elif isinstance(message, EpisodeStarted):
            run = RecordedRun(message.time)
        elif run is None:
            continue
        elif isinstance(message, Decision):
            run.decisions.append(message)
        elif isinstance(message, EpisodeEnded):
            if run.frames:
                ended.append((message, run))
            run = None
        elif isinstance(message, Sample):
            late = message.time - run.began - len(run.frames) / rate
            if late <= -_JITTER or (mode is None and late <= 1 / rate):
                continue  # the next row is not due yet, or can wait to hear who drives
            is_known = bool(message.command) and np.isfinite([*message.position, *message.command]).all()
            if late > 1 / rate or not (mode and is_known) or (with_objects and not percept):
                run = None
            else:
                run.frames.append(EpisodeFrame(message, percept, mode, base))
    yield from ended


class _ExampleReader:
    def __init__(self, model: Model, policy: Bundle) -> None:
        self._policy = policy
        self._rate = policy.manifest.rate
        self._observer = Observer(model.arm.mjcf, model.cell.task, policy.manifest.inputs, policy.size)
        parts = action_layout(policy.manifest.actions, model.arm)
        self._encoder = ActionEncoder(parts, model.arm, self._observer.quantities.home, self._rate)

    def stretches(self, run: RecordedRun, mode: str) -> list[Examples]:
        """Each in which the robot was in that mode. A policy that drove it would have begun afresh."""
        steps = itertools.groupby(itertools.pairwise(run.frames), lambda pair: pair[0].mode)
        return [self._examples(list(stretch), run.decisions) for own, stretch in steps if own == mode]

    def _examples(self, stretch: list[tuple[EpisodeFrame, EpisodeFrame]], decisions: list[Decision]) -> Examples:
        history = InputHistory(self._policy.manifest.inputs)
        inputs: list[Floats] = []
        actions: list[Floats] = []
        last_action = np.zeros(self._policy.size)
        turns = 0.0
        for frame, following in stretch:
            sample = frame.sample
            command, after = np.array(sample.command), np.array(following.sample.command)
            by_hand = frame.mode == "teleop"
            if by_hand and largest(after - command) * self._rate <= _PAUSE:
                continue
            position, velocity = np.array(sample.position), np.array(sample.velocity)
            effort = np.array(sample.effort) if sample.effort else np.zeros_like(position)
            driven_for = sample.time - stretch[0][0].sample.time
            measured = position, velocity, effort, command, frame.percept
            base = np.array(frame.base.state) if frame.base else None
            history.add(self._observer.observe(*measured, last_action, driven_for, base, turns=turns))
            turns += self._observer.gait_rate / self._rate
            decided = None if by_hand else self._decided(decisions, sample.time)
            last_action = self._encoder.action(command, after) if decided is None else decided
            row = as_row(self._observer.arranged(history.whole()))
            if not np.isfinite([*row, *last_action]).all():
                break
            inputs.append(row)
            actions.append(last_action)
        return Examples.of_run(inputs, actions, self._policy.steps)

    def _decided(self, decisions: list[Decision], time: float) -> Floats | None:
        """The policy's own word is exact, where the commands trail it by what the limits held back."""
        newest = bisect.bisect(decisions, time + 0.5 / self._rate, key=lambda each: each.sensed) - 1
        if newest < 0 or decisions[newest].policy_hash != self._policy.hash:
            return None
        decision = decisions[newest]
        chunk = [decision.mean, *decision.chunk]
        return np.array(chunk[min(max(round((time - decision.sensed) * self._rate), 0), len(chunk) - 1)])
