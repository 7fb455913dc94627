"""A whole log of joint states as arrays."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from twindeck.comms.messages import Sample, Temperatures
from twindeck.twin.arrays import Floats

QUANTITIES = ("position", "velocity", "effort", "command")
"""What a sample holds."""
COLUMNS = (*QUANTITIES, "temperature")


@dataclass(frozen=True)
class JointLog:
    """``time`` is seconds from the first sample. Quantities are (samples, joints) in SI units, NaN if not measured."""

    joints: tuple[str, ...]
    time: Floats
    values: Mapping[str, Floats]
    force: Floats | None = None  # (samples, 3), from a sensor at the tool
    warnings: tuple[str, ...] = ()
    robot: str = ""  # the built-in robot that the log is known to be from
    aliases: Mapping[str, str] = field(default_factory=dict)  # what models usually call each joint

    def quantity(self, name: str) -> Floats:
        return self.values.get(name, np.full((len(self.time), len(self.joints)), np.nan))

    def select(self, joints: Sequence[str]) -> "JointLog":
        """These joints, in this order. One that the log lacks is not measured."""
        columns = np.array([self.joints.index(joint) if joint in self.joints else -1 for joint in joints])
        values = {name: np.where(columns < 0, np.nan, array[:, columns]) for name, array in self.values.items()}
        return replace(self, joints=tuple(joints), values=values)

    def columns(self) -> dict[str, Floats]:
        """The table format's columns, without those that were never measured."""
        found = {"time": self.time}
        for index, joint in enumerate(self.joints):
            for name in COLUMNS:
                if name in self.values and not np.isnan(column := self.values[name][:, index]).all():
                    found[f"{joint}.{name}"] = column
        return found

    def messages(self) -> Iterator[Sample | Temperatures]:
        arrays = [None if np.isnan(each).all() else each for each in map(self.quantity, QUANTITIES)]
        warmth, told = self.quantity("temperature"), math.inf if np.isnan(self.quantity("temperature")).all() else -1.0
        for row, time in enumerate(self.time.tolist()):
            if time >= told + 1:
                told = time
                yield Temperatures(time, [None if math.isnan(each) else each for each in warmth[row].tolist()])
            lists: list[list[float]] = [[] if each is None else each[row].tolist() for each in arrays]
            position, velocity, effort, command = lists
            known = self.force is not None and np.isfinite(self.force[row]).all()
            force = tuple(self.force[row].tolist()) if self.force is not None and known else None
            yield Sample(time, position, velocity, effort, command, force)
