"""What every imported log goes through: time from zero and in order, and nonsense marked as not measured."""

from dataclasses import replace

import numpy as np

from twindeck.comms.messages import MAX_JOINTS
from twindeck.twin.errors import InputError
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS, JUMP_SECONDS

_ABSURD = 1e6
_LONGEST_SECONDS = 366 * 86400


def tidied(log: JointLog, source: object) -> JointLog:
    warnings, time = list(log.warnings), log.time
    if len(log.joints) > MAX_JOINTS or max(map(len, log.joints)) > 200:
        raise InputError(f"{source} has more than {MAX_JOINTS} joints, or a joint name of more than 200 characters")
    rows = np.flatnonzero(np.isfinite(time))
    if len(rows) < len(time):
        warnings.append(f"{len(time) - len(rows)} rows have no time, and were left out")
    if not len(rows) or np.isnan(log.quantity("position")[rows]).all():
        raise InputError(f"{source} has no row with a time and a joint position")
    if (np.diff(time[rows]) <= 0).all() and time[rows[0]] > time[rows[-1]]:
        rows = rows[::-1]
    time = time[rows] - time[rows[0]]
    steps = np.diff(time, prepend=0.0)
    if (restarts := steps < -JUMP_SECONDS).any():
        if restarts.sum() > max(3, len(time) / 20):
            raise InputError(f"{source}: the time goes back {restarts.sum()} times; sort the rows by time")
        warnings.append(f"the time goes back {restarts.sum()} times; each stretch is put after the one before")
        time = time + np.cumsum(np.where(restarts, 2 * GAP_SECONDS - steps, 0.0))
    order = np.argsort(time, kind="stable")
    rows, time = rows[order], (time[order] - time[order[0]]).round(9)
    if time[-1] > _LONGEST_SECONDS:
        raise InputError(f"{source} would last more than a year: its time must be in seconds")
    if len(time) > 1 and np.median(np.diff(time)) >= 1:
        warnings.append(f"samples are {np.median(np.diff(time)):g} s apart: is the time really in seconds?")

    values = {name: array[rows] for name, array in log.values.items()}
    for name, array in values.items():
        if (absurd := np.abs(array) > _ABSURD).any():
            warnings.append(f"{absurd.sum()} {name} values are beyond {_ABSURD:g}, and count as not measured")
            array[absurd] = np.nan
    force = None if log.force is None else np.where(np.abs(log.force[rows]) <= _ABSURD, log.force[rows], np.nan)
    return replace(log, time=time, values=values, force=force, warnings=tuple(warnings))
