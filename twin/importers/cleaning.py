"""What every imported log goes through: time from zero and in order, and nonsense marked as not measured."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from twindeck.comms.messages import MAX_JOINTS, Break
from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.errors import InputError
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS, JUMP_SECONDS
from twindeck.twin.meaning.garbage import absurd, garbled

_ABSURD = 1e6
_LONGEST_SECONDS = 366 * 86400


def conflict_warning(topic: str = "") -> str:
    """A template for ``ImportWarnings.count``."""
    joints = "the joints of " + re.sub("[{}]", "", topic) if topic else "the same joints"
    return f"conflict: a second publisher sends zeros for {joints}, and its {{}} messages were left out"


class ImportWarnings:
    """Warnings, each said once however many pieces of a log it holds for."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._counts: dict[str, int | None] = dict.fromkeys(texts)

    def add(self, text: str) -> None:
        self._counts[text] = None

    def count(self, template: str, number: int) -> None:
        if number:
            self._counts[template] = (self._counts.get(template) or 0) + number

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(text if count is None else text.replace("{}", str(count)) for text, count in self._counts.items())


class LogClock:
    """A clock that goes back has restarted. Each stretch is put after the one before, with a gap."""

    def __init__(self, remarks: ImportWarnings) -> None:
        self._remarks = remarks
        self._last = math.nan
        self._offset = 0.0

    def forward(self, time: Floats) -> tuple[Floats, list[float]]:
        """The mended times, and those at which a new stretch begins."""
        steps = np.diff(time, prepend=self._last)
        restarts = steps < -JUMP_SECONDS
        self._remarks.count(
            "the time goes back {} times; each stretch is put after the one before", int(restarts.sum())
        )
        offsets = self._offset + np.cumsum(np.where(restarts, 2 * GAP_SECONDS - steps, 0.0))
        self._last = float(time[-1])
        self._offset = float(offsets[-1])
        mended = (time + offsets).round(9)
        return mended, (mended[restarts] - GAP_SECONDS).tolist()


def jumps_about(steps: Floats) -> bool:
    return bool((steps < -JUMP_SECONDS).sum() > max(3, len(steps) / 20))


def zeros_among(position: Floats, *, known: bool = False) -> Mask:
    """The rows from a publisher of zeros, told from a robot that really is at zero by the jumps there and back.

    Such a publisher puts a joint whose range leaves out zero at its middle, so most zeros are enough.
    """
    if position.all():
        return np.zeros(len(position), bool)
    zeros = (position == 0).sum(axis=1)
    measured = np.isfinite(position).sum(axis=1)
    for suspect in ((zeros == measured) & (zeros > 0), 2 * zeros > measured):
        if not suspect.any():
            continue
        for joint in position.T:
            real = np.flatnonzero(~suspect & np.isfinite(joint))
            around = np.flatnonzero(np.diff(np.cumsum(suspect & (joint == 0))[real]))
            before, after = joint[real[around]], joint[real[around + 1]]
            if len(around) >= (1 if known else 3) and np.median(np.abs(before) - 10 * np.abs(after - before)) > 0.01:
                return np.array(suspect)
    return np.zeros(len(position), bool)


def sane(values: dict[str, Floats], remarks: ImportWarnings) -> dict[str, Floats]:
    for name, array in values.items():
        if max(np.fmax.reduce(array, None, initial=0), -np.fmin.reduce(array, None, initial=0)) > _ABSURD:
            wild = np.abs(array) > _ABSURD
            remarks.count(f"{{}} {name} values are beyond {_ABSURD:g}, and count as not measured", int(wild.sum()))
            array[wild] = np.nan
    return values


def tidied(log: JointLog, source: object) -> JointLog:
    """For a table, whose ``others`` have the same rows."""
    remarks = ImportWarnings(log.warnings)
    time = log.time
    if len(log.joints) > MAX_JOINTS or max(map(len, log.joints)) > 200:
        raise InputError(f"{source} has more than {MAX_JOINTS} joints, or a joint name of more than 200 characters")
    remarks.count("{} rows have no time, and were left out", int((~np.isfinite(time)).sum()))
    rows = np.flatnonzero(np.isfinite(time))
    if not len(rows) or np.isnan(log.quantity("position")[rows]).all():
        raise InputError(f"{source} has no row with a time and a joint position")
    intruding = zeros_among(log.quantity("position")[rows])
    remarks.count(conflict_warning(), int(intruding.sum()))
    rows = rows[~intruding]
    position = log.quantity("position")[rows]
    garbage = garbled(time[rows], position, absurd(position))
    remarks.count("{} rows are garbage from the logger, and were left out", int(garbage.sum()))
    rows = rows[~garbage]
    if (np.diff(time[rows]) <= 0).all() and time[rows[0]] > time[rows[-1]]:
        rows = rows[::-1]
    if np.ptp(time[rows]) > _LONGEST_SECONDS:
        raise InputError(f"{source} would last more than a year: its time must be in seconds")
    steps = np.diff(time[rows])
    if jumps_about(steps):
        raise InputError(f"{source}: the time goes back {(steps < -JUMP_SECONDS).sum()} times; sort the rows by time")
    time, restarts = LogClock(remarks).forward(time[rows] - time[rows[0]])
    order = np.argsort(time, kind="stable")
    rows = rows[order]
    time = (time[order] - time.min()).round(9)
    events = tuple(Break(each) for each in restarts)
    if len(time) > 1 and np.median(np.diff(time)) >= 1:
        remarks.add(f"samples are {np.median(np.diff(time)):g} s apart: is the time really in seconds?")
    values = sane({name: array[rows] for name, array in log.values.items()}, remarks)
    force = None if log.force is None else np.where(np.abs(log.force[rows]) <= _ABSURD, log.force[rows], np.nan)
    others = tuple(replace(each.take(rows), time=time) for each in log.others)
    return replace(log, time=time, values=values, force=force, warnings=remarks.texts, events=events, others=others)
