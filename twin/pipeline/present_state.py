"""The robot's whole state now, as far as the wire tells it, from which the twin can go on."""

import ast
import math
from collections import deque
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from twindeck.comms.messages import Decision, EpisodeStarted, Percept
from twindeck.twin.agent.controller import PERCEPTION_TIMEOUT
from twindeck.twin.arrays import Floats, interpolated, rounded
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.blocks import filled
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.pipeline.object_tracks import perceived
from twindeck.twin.pipeline.stage_results import RobotNow
from twindeck.twin.pipeline.twin_trials import action_in_force
from twindeck.twin.spec.cell import Criterion, Task
from twindeck.twin.task.criteria import Judge
from twindeck.twin.task.expressions import Quantity, parsed
from twindeck.twin.task.quantities import Quantities
from twindeck.twin.world.conditions import calibrated_conditions
from twindeck.twin.world.delay import MAX_DELAY
from twindeck.twin.world.scenario import COMMAND_SPACING, Start

_JUDGED_EVERY = 0.039  # s
_KEPT_DECISIONS = 100
_KEPT_PERCEPTS = 8


class _RobotAt(NamedTuple):
    """At a block's end, with whatever was not measured filled in."""

    time: float
    position: Floats
    velocity: Floats
    command: Floats
    base: Floats | None


class PresentState:
    """It judges the episode as it goes, if a criterion has a memory and the stream has what that reads.

    Times are on the timeline.
    """

    def __init__(self, model: Model, task: Task) -> None:
        self._task = task
        self._walks = model.arm.walks
        self._noise = calibrated_conditions(model).perception_noise if task.camera_period else None
        self._blocks: deque[_RobotAt] = deque(maxlen=round(2 * MAX_DELAY / COMMAND_SPACING))
        self._decisions: deque[tuple[float, Decision]] = deque(maxlen=_KEPT_DECISIONS)
        self._percepts: deque[tuple[float, Percept]] = deque(maxlen=_KEPT_PERCEPTS)
        self._perceived_at = self._judged_at = self._began = -math.inf
        self._draw = 0
        self._rules = {name: rule for name, rule in task.criteria.items() if isinstance(rule, Criterion)}
        self._judge: Judge | None = None
        self._margins: dict[str, Quantity] = {}
        self.margins: dict[str, float] = {}
        """How far each ``never`` condition is from holding, in its own unit."""
        if any(not rule.end for rule in self._rules.values()):
            self._quantities = Quantities(SceneState.of(model.arm.mjcf), task)
            with suppress(InputError):
                forbidden = {name: _margin(parsed(rule.never)) for name, rule in self._rules.items() if rule.never}
                self._margins = {name: self._quantities.compile(text) for name, text in forbidden.items() if text}
                self._judge = Judge(task, self._quantities)

    @property
    def perception_delay(self) -> float | None:
        if not self._percepts:
            return None
        _, percept = self._percepts[-1]
        return min(max(percept.time - percept.captured, 0.0), MAX_DELAY)

    def begin(self, time: float, episode: EpisodeStarted) -> None:
        """The objects have been put at their starts, so only the newest sight of them holds."""
        self._began = time
        self._draw = episode.draw
        self.margins = {}
        while len(self._percepts) > 1:
            self._percepts.popleft()
        if self._judge is not None:
            self._quantities.draw = episode.draw
            self._judge.begin(time)

    def forget_decisions(self) -> None:
        """The policy begins afresh."""
        self._decisions.clear()

    def perceived(self, time: float, captured: float, percept: Percept) -> None:
        self._percepts.append((captured, percept))
        self._perceived_at = time

    def decided(self, sensed: float, decision: Decision) -> None:
        self._decisions.append((sensed, decision))

    def follow(self, seen: RobotNow, *, judged: bool) -> None:
        """At each block's end. It is ``judged`` while an episode runs."""
        position, velocity, command = seen.joints
        base = seen.base
        is_known = math.isfinite(sum(position.tolist()) + (0 if base is None else sum(base.tolist())))
        if not (seen.span and is_known):
            self._blocks.clear()
        if is_known:
            self._blocks.append(_RobotAt(seen.time, position, filled(velocity, 0.0), filled(command, position), base))
        if judged:
            try:
                self._judge_newest()
            except ValueError:  # a streamed sensor has another size than the model's
                self.margins = {}

    def _judge_newest(self) -> None:
        """A condition that has to last says nothing in the first moments, as of a start."""
        if self._judge is None or not self.is_known() or self._blocks[-1].time - self._judged_at < _JUDGED_EVERY:
            return
        now, position, velocity, command, base = self._blocks[-1]
        self._judged_at = now
        self._quantities.set(position, velocity, command, self._percepts[-1][1] if self._percepts else None, base)
        self._judge.finished(now)
        met = self._judge.results()
        self.margins = {
            name: margin().item()
            for name, margin in self._margins.items()
            if now - self._began > (rule := self._rules[name]).seconds and (not rule.after or met.get(rule.after))
        }

    def start(self, since: float, rate: float, speed: float, delay: float) -> tuple[float, Start, Floats] | None:
        """The newest moment at which the objects are known too, the state then, and the policy's memory.

        The policy has driven ``since`` that time, at that share of its ``rate``. Commands take ``delay`` to arrive.
        """
        if not self.is_known():
            return None
        times = np.array([each.time for each in self._blocks])
        newest = max(self._percepts[-1][0], since) if self._task.objects else math.inf
        block = self._blocks[int(np.abs(times - min(newest, times[-1])).argmin())]
        ages = COMMAND_SPACING * np.arange(1, max(math.ceil(delay / COMMAND_SPACING), 1) + 1)
        earlier = interpolated(block.time - ages, times, np.array([each.command for each in self._blocks]))
        tracks = perceived(dict(self._percepts), self._task)
        met = self._judge.results() if self._judge else {}
        start = Start(
            rounded(block.position),
            rounded(block.velocity),
            rounded(block.command),
            earlier_commands=tuple(map(rounded, earlier)),
            objects={name: rounded(track.at(block.time, self._noise)) for name, track in tracks.items()},
            elapsed=max(block.time - since, 0.0),
            met=tuple(name for name, rule in self._rules.items() if rule.once and met.get(name)),
            base=() if block.base is None else rounded(block.base),
            draw=self._draw,
        )
        before = [each for each in self._decisions if each[0] <= block.time + 1e-6]
        if not before:  # without resets, the policy is in mid-stride and will soon tell where
            return None if self._task.reset == "none" else (block.time, start, np.zeros(0))
        sensed, decision = before[-1]
        pace = 1.0 if self._walks else speed
        age = block.time - sensed
        last_action = action_in_force(decision, age, pace * rate)
        start = replace(start, last_action=last_action, clock=decision.driven_for / pace + age, turns=decision.turns)
        return block.time, start, np.array(decision.memory)

    def is_known(self) -> bool:
        if not self._blocks:
            return False
        seen = self._percepts and self._blocks[-1].time - self._perceived_at <= PERCEPTION_TIMEOUT
        return bool(seen) or not self._task.objects


def _margin(condition: ast.expr) -> str:
    """An expression that falls through zero as the condition comes to hold. Empty if it compares nothing."""
    match condition:
        case ast.Compare(small, [ast.Lt() | ast.LtE()], [large]) | ast.Compare(large, [ast.Gt() | ast.GtE()], [small]):
            return f"max(({ast.unparse(small)}) - ({ast.unparse(large)}))"
        case ast.BoolOp(word, operands) if all(parts := [_margin(each) for each in operands]):
            return f"{'max' if isinstance(word, ast.And) else 'min'}({', '.join(parts)})"
    return ""
