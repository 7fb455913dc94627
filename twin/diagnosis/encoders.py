"""Joint sensors that contradict themselves: a position that jumps, or stands still, against the measured speed."""

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.blocks import Block

_LONGEST_STEP = 0.15
_STAYS_SECONDS = 0.06
_GLITCH_SECONDS = 2.0
_FROZEN_SECONDS = 0.3
_MOVING = 0.05


def jumps(block: Block, chain: int) -> tuple[Floats, Floats]:
    """(intervals, joints): each step in position that the speed does not account for, and how much of it is certain.

    Time stamps jitter, so any travel from none to twice what the speed says could be honest.
    """
    spans, speed = np.diff(block.time)[:, None], np.nan_to_num(block.velocity[:, :chain])
    step = np.diff(block.position[:, :chain], axis=0) - spans * (speed[1:] + speed[:-1]) / 2
    doubt = spans * np.maximum(np.abs(speed[1:]), np.abs(speed[:-1]))
    return step, np.where(spans < _LONGEST_STEP, np.abs(step) - doubt, 0.0)


class EncoderWatch:
    """A jump that stays is an offset, which stands until it is undone. One that comes straight back is a glitch."""

    def __init__(self, joints: tuple[str, ...], least: tuple[float, ...]) -> None:
        self._joints, self._least = joints, np.array(least)
        self._pending: dict[int, tuple[float, float]] = {}
        self._offsets: dict[int, Finding] = {}
        self._faults: dict[int, tuple[float, Finding]] = {}
        self._frozen = np.zeros(len(joints))

    @property
    def findings(self) -> list[Finding]:
        return [*self._offsets.values(), *(finding for _, finding in self._faults.values())]

    def update(self, block: Block) -> None:
        now, chain = float(block.time[-1]), len(self._joints)
        if not block.span:
            return
        step, certain = jumps(block, chain)
        for row, joint in np.argwhere(certain > self._least).tolist():
            began, size = self._pending.get(joint, (float(block.time[row + 1]), 0.0))
            self._pending[joint] = began, size + float(step[row, joint])
        for joint, (began, size) in list(self._pending.items()):
            if now - began >= _STAYS_SECONDS:
                del self._pending[joint]
                self._decide(joint, began, size, now)
        still = block.position[0, :chain] == block.position[-1, :chain]
        self._frozen = np.where(still, self._frozen + block.span * (np.abs(block.velocity[-1, :chain]) > _MOVING), 0.0)
        for joint in np.flatnonzero(self._frozen > _FROZEN_SECONDS).tolist():
            self._fault(joint, now - _FROZEN_SECONDS, now, "frozen")
        self._faults = {joint: each for joint, each in self._faults.items() if now - each[0] < _GLITCH_SECONDS}

    def _decide(self, joint: int, began: float, size: float, now: float) -> None:
        if abs(size) < self._least[joint] or joint in self._faults:
            self._fault(joint, began, now, "glitch")
            return
        known = self._offsets.pop(joint, None)
        total = size + (known.estimate or 0.0 if known else 0.0)
        if abs(total) > self._least[joint]:
            name = self._joints[joint]
            self._offsets[joint] = Finding(
                f"offset {name}", known.onset if known else began, "encoder_offset", name, total
            )

    def _fault(self, joint: int, onset: float, now: float, variant: str) -> None:
        name = self._joints[joint]
        finding = Finding(f"sensor {name}", onset, "sensor_fault", name, variant=variant)
        self._faults[joint] = now, self._faults.get(joint, (now, finding))[1]
