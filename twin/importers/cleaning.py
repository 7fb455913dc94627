"""What every imported log goes through: time from zero and in order, and nonsense marked as not measured."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from twindeck.comms.messages import Break
from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.errors import InputError, MapQuestion, NeedsMap
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS, JUMP_SECONDS
from twindeck.twin.meaning.clock import usual_step
from twindeck.twin.meaning.efforts import zero_rows
from twindeck.twin.meaning.garbage import absurd, garbled, is_sum, sampled, scattered
from twindeck.twin.meaning.map_file import choosing
from twindeck.twin.meaning.names import Joints
from twindeck.twin.meaning.units import FRAMES, TIMES

SUMS = "rows of totals or averages were left out: {}"
_ABSURD = 1e6
_MOVED = 0.05
_UNITS = ("ms", "us", "ns")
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
        mended = time + self._offset
        if restarts.any():
            delays = np.cumsum(np.where(restarts, 2 * GAP_SECONDS - steps, 0.0))
            mended += delays
            self._offset += float(delays[-1])
        self._last = float(time[-1])
        mended = mended.round(9)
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


def without_garbage(log: JointLog, remarks: ImportWarnings) -> JointLog:
    """A row whose positions are garbage is left out. Where only another quantity is, that is not measured."""
    values = dict(log.values)
    kept = np.ones(len(log.time), bool)
    for name, array in log.values.items():
        wild = absurd(array)
        if name == "position":
            kept = ~garbled(log.time, array, wild)
        if wild is None:
            continue
        rows = garbled(log.time, array, wild) if name == "command" else scattered(wild)
        values[name] = np.where(wild | rows[:, None], np.nan, array)
        remarks.count(f"{{}} rows have garbage for a {name}, which counts as not measured", int((rows & kept).sum()))
        if wild[:, wild.mean(axis=0) > 0.5].any():
            remarks.add(f"a joint's {name} is mostly garbage, which counts as not measured")
    force = None if log.force is None else np.where(np.abs(log.force) <= _ABSURD, log.force, np.nan)
    log = replace(log, values=values, force=force)
    if kept.all() or not kept.any():
        return log
    remarks.count("{} rows are garbage from the logger, and were left out", int((~kept).sum()))
    return log.take(np.flatnonzero(kept))


def without_sums(log: JointLog, remarks: ImportWarnings) -> JointLog:
    """A spreadsheet's, where no label gave them away."""
    for order, rest in ((1, slice(-1)), (-1, slice(1, None))):  # at the bottom, and at the top
        while "position" in log.values and is_sum(log.values["position"][::order]):
            log = log.take(np.arange(len(log.time))[rest])
            remarks.count(SUMS, 1)
    return log


def without_coarse_times(log: JointLog, remarks: ImportWarnings) -> JointLog:
    """A table's clock that mostly stands while the joints move, such as one in whole seconds, only suggests a rate."""
    stands = np.diff(log.time) == 0
    if log.events or stands.sum() < 10:
        return log
    moves = (np.abs(np.diff(log.quantity("position"), axis=0)) > 0).any(axis=1)
    if (stands & moves).sum() <= 0.6 * moves.sum():
        return log
    remarks.add("the times are too coarse to tell the rows apart, so the rows are taken to be evenly spaced")
    rows = np.median(np.diff(np.flatnonzero(~stands), prepend=-1, append=len(stands)))
    tick = usual_step(log.time) * TIMES.get(log.units_of("time")[0], 1.0)
    time = np.arange(len(log.time)) * (tick / rows or 1.0)
    others = tuple(replace(each, time=time) if len(each.time) == len(time) else each for each in log.others)
    return replace(log, time=time, others=others, units={**log.units, "time": (FRAMES,)})


def without_zeros(log: JointLog, joints: Joints, remarks: ImportWarnings) -> JointLog:
    """Drivers put zeros for what they do not measure. No joint moves without an effort, nor at no speed.

    Speeds of zero mislead only a twin, and so stay where there is no model.
    """
    values = dict(log.values)
    for name, plural in (("velocity", "speeds"), ("effort", "efforts")):
        array = values.get(name)
        if array is None or (name == "velocity" and (joints.places < 0).all()) or array.all():
            continue
        position = sampled(log.quantity("position"), 200)
        moves = np.fmax.reduce(position) - np.fmin.reduce(position) > _MOVED
        blank = (array == 0) & moves & ~(np.abs(array) > 0).any(axis=0)
        if name == "effort":
            blank |= zero_rows(array[:, joints.needed])[:, None] & (array == 0)
        if blank.any():
            values[name] = np.where(blank, np.nan, array)
            remarks.add(f"where the {plural} are all zero, they count as not measured")
    return replace(log, values=values)


def tidied(log: JointLog, source: object, remarks: ImportWarnings) -> JointLog:
    """A table's rows in the order of time, which is in seconds."""
    time = log.time
    remarks.count("{} rows have no time, and were left out", int((~np.isfinite(time)).sum()))
    rows = np.flatnonzero(np.isfinite(time))
    position = log.quantity("position") if len(rows) == len(time) else log.quantity("position")[rows]
    intruding = zeros_among(position)
    remarks.count(conflict_warning(), int(intruding.sum()))
    rows = rows[~intruding]
    if (np.diff(time[rows]) <= 0).all() and time[rows[0]] > time[rows[-1]]:
        rows = rows[::-1]
    if np.ptp(time[rows]) > _LONGEST_SECONDS:
        raise NeedsMap(
            f"{source} would last more than a year: {choosing('times', _UNITS)}", MapQuestion("times", _UNITS)
        )
    steps = np.diff(time[rows])
    if jumps_about(steps):
        raise InputError(f"{source}: the time goes back {(steps < -JUMP_SECONDS).sum()} times; sort the rows by time")
    time, restarts = LogClock(remarks).forward(time[rows] - time[rows[0]])
    order = np.argsort(time, kind="stable")
    time = (time[order] - time.min()).round(9)
    rows = rows[order]
    sorted_out = log if np.array_equal(rows, np.arange(len(log.time))) else log.take(rows)
    shift = log.time[rows].min()
    others = tuple(
        replace(each, time=time if np.array_equal(each.time, sorted_out.time) else each.time - shift)
        for each in sorted_out.others
    )
    return replace(sorted_out, time=time, events=(*log.events, *map(Break, restarts)), others=others)
