"""Joint sensors that contradict themselves: a position that jumps, or stands still, against the measured speed."""

from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.blocks import BlockRun, filled

_LONGEST_STEP = 0.15
_STAYS_SECONDS = 0.06
_GLITCH_SECONDS = 2.0
_FROZEN_SECONDS = 0.3
_MOVING = 0.05
COARSEST_JUMP = 0.004
"""Where a healthy log needs a wider limit, the speed is too coarse or too stale to be held against the position."""


def jumps(run: BlockRun, joints: Indices) -> tuple[Floats, Floats]:
    """(intervals, joints): each step in position that the speed does not account for, and how much of it is certain.

    Time stamps jitter, so any travel from none to twice what the speed says could be honest.
    """
    spans = (run.time[1:] - run.time[:-1])[:, None]
    speed = filled(run.velocity.take(joints, axis=1), 0.0)
    step = (run.position[1:] - run.position[:-1]).take(joints, axis=1) - spans * (speed[1:] + speed[:-1]) / 2
    size = np.abs(speed)
    doubt = spans * np.maximum(size[1:], size[:-1])
    return step, np.where(spans < _LONGEST_STEP, np.abs(step) - doubt, 0.0)


@dataclass(slots=True)
class EncoderEvidence:
    """In one block."""

    time: float
    span: float
    still: dict[int, bool]  # the joints whose position has not changed, and whether their speed says otherwise
    jumps: list[tuple[int, float, float]]  # joint, time and size


class EncoderWatch:
    """A jump that stays is an offset, which stands until it is undone. One that comes straight back is a glitch."""

    def __init__(self, joints: tuple[str, ...], columns: Indices, least: tuple[float, ...]) -> None:
        self._columns = columns
        self._joints = joints
        self._least = np.array(least)
        self._pending: dict[int, tuple[float, float]] = {}
        self._offsets: dict[int, Finding] = {}
        self._faults: dict[int, tuple[float, Finding]] = {}
        self._frozen: dict[int, float] = {}

    @property
    def findings(self) -> list[Finding]:
        return [*self._offsets.values(), *(finding for _, finding in self._faults.values())]

    def evidence(self, run: BlockRun) -> list[EncoderEvidence]:
        ends = run.ends
        found = [
            EncoderEvidence(*each, {}, []) for each in zip(run.time[ends].tolist(), run.spans.tolist(), strict=True)
        ]
        step, certain = jumps(run, self._columns)
        for row, joint in zip(*(each.tolist() for each in (certain > self._least).nonzero()), strict=True):
            found[ends.searchsorted(row + 1)].jumps.append((joint, run.time.item(row + 1), step.item(row, joint)))
        still = (run.position[run.starts] == run.position[ends])[:, self._columns]
        for block, joint in zip(*(each.tolist() for each in still.nonzero()), strict=True):
            found[block].still[joint] = abs(run.velocity.item(ends.item(block), self._columns.item(joint))) > _MOVING
        return found

    def update(self, evidence: EncoderEvidence) -> None:
        now = evidence.time
        if not evidence.span or not (evidence.jumps or evidence.still or self._pending or self._frozen or self._faults):
            return
        for joint, time, step in evidence.jumps:
            began, size = self._pending.get(joint, (time, 0.0))
            self._pending[joint] = began, size + step
        for joint, (began, size) in list(self._pending.items()):
            if now - began >= _STAYS_SECONDS:
                del self._pending[joint]
                self._decide(joint, began, size, now)
        frozen_for = self._frozen
        self._frozen = {}
        for joint, has_speed in evidence.still.items():
            self._frozen[joint] = frozen_for.get(joint, 0.0) + (evidence.span if has_speed else 0.0)
        for joint, seconds in self._frozen.items():
            if seconds > _FROZEN_SECONDS:
                self._fault(joint, now - _FROZEN_SECONDS, now, "frozen")
        self._faults = {joint: each for joint, each in self._faults.items() if now - each[0] < _GLITCH_SECONDS}

    def recall(self, name: str, onset: float, size: float) -> None:
        """An offset that an earlier watch saw begin. Only its jump shows it."""
        if name in self._joints:
            self._offsets[self._joints.index(name)] = Finding(f"offset {name}", onset, "encoder_offset", name, size)

    def _decide(self, joint: int, began: float, size: float, now: float) -> None:
        if abs(size) < self._least[joint] or joint in self._faults:
            self._fault(joint, began, now, "glitch")
            return
        known = self._offsets.pop(joint, None)
        total = size
        if known is not None:
            total += known.estimate or 0.0
            began = known.onset
        if abs(total) > self._least[joint]:
            name = self._joints[joint]
            self._offsets[joint] = Finding(f"offset {name}", began, "encoder_offset", name, total)

    def _fault(self, joint: int, onset: float, now: float, variant: str) -> None:
        name = self._joints[joint]
        if joint in self._faults:
            finding = self._faults[joint][1]
        else:
            finding = Finding(f"sensor {name}", onset, "sensor_fault", name, variant=variant)
        self._faults[joint] = now, finding
