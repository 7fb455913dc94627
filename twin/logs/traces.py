"""The numbers in a robot's other messages, as signals to plot."""

import math
from collections import defaultdict

import numpy as np

from twindeck.comms.messages import BasePose, Decision, Imu, Percept, Status
from twindeck.twin.logs.base_signals import values_of
from twindeck.twin.logs.joint_log import Signals

TRACED = (Percept, Decision, Status, BasePose, Imu)
_UNNAMED = tuple(f"camera.part_{name}" for name in ("x", "y", "z", "yaw"))
"""Of an object that comes without a name. Named ones are in the twin's frames."""


class Traces:
    def __init__(self) -> None:
        self._rows: defaultdict[tuple[str, ...], list[tuple[float, ...]]] = defaultdict(list)

    def add(self, time: float, message: Percept | Decision | Status | BasePose | Imu) -> None:
        if values := _values(message):
            self._rows[tuple(values)].append((time, *values.values()))

    def drain(self) -> tuple[Signals, ...]:
        tables = {names: np.array(rows).T for names, rows in self._rows.items()}
        self._rows = defaultdict(list)
        return tuple(Signals(table[0], dict(zip(names, table[1:], strict=True))) for names, table in tables.items())


def _values(message: Percept | Decision | Status | BasePose | Imu) -> dict[str, float]:
    if isinstance(message, BasePose | Imu):
        return values_of(message)
    if isinstance(message, Percept):
        sure = math.nan if message.confidence is None else message.confidence
        seen = {} if message.objects else dict(zip(_UNNAMED, (*message.position, message.yaw), strict=True))
        return seen | {"camera.confidence": sure, "camera.delay": message.time - message.captured}
    if isinstance(message, Decision):
        lists = {"action": message.mean[:32], "spread": message.spread[:32]}
        return {f"policy.{name}_{index}": value for name, values in lists.items() for index, value in enumerate(values)}
    wanted = message.wanted or (math.nan,) * 6
    return {f"proposed.speed_{index}": value for index, value in enumerate(wanted[:6])}
