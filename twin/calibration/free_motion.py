"""The stretches of a log that a fit may use. Fitted across a reset, or with an object in hand, it would be wrong."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from twindeck.comms.messages import Break, Percept, Received, Sample
from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS, filled
from twindeck.twin.fidelity.declared_contacts import DeclaredContacts
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.model import Model

_SHORTEST_SECONDS = 0.5


def parted(log: JointLog) -> JointLog:
    """With a gap in time at each break, such as a simulated reset."""
    breaks = log.time.searchsorted([each.time - 1e-7 for each in log.events if isinstance(each, Break)])
    return _with_gaps(log, np.isin(np.arange(len(log.time)), breaks))


def touched_rows(model: Model, log: JointLog, messages: Iterable[Received]) -> Mask:
    """Those in which the robot is at a contact that the task allows. ``messages`` are the log's own."""
    contacts = DeclaredContacts(model)
    position = log.quantity("position")
    touched = np.zeros(len(log.time), bool)
    row = 0
    looked = -np.inf
    for message in messages:
        if row == len(touched):
            break
        time = log.time.item(row)
        if isinstance(message, Percept):
            contacts.see(time, message)
        elif isinstance(message, Sample):
            if time - looked < BLOCK_SECONDS:
                touched[row] = touched[row - 1]
            else:
                touched[row] = contacts.touches(time, position[row])
                looked = time
            row += 1
    return touched


def speeds_of(log: JointLog) -> Floats:
    """From the positions, where they were not measured."""
    steps = (
        np.diff(log.quantity("position"), axis=0, prepend=np.nan) / np.diff(log.time, prepend=-1.0).clip(1e-9)[:, None]
    )
    return filled(log.quantity("velocity"), steps)


def without(log: JointLog, touched: Mask) -> JointLog:
    """With a gap for each stretch of those rows. What is left between two must last half a second."""
    kept = ~touched
    for rows in np.split(np.arange(len(kept)), np.flatnonzero(np.diff(touched)) + 1):
        if np.ptp(log.time[rows]) < _SHORTEST_SECONDS:
            kept[rows] = False
    values = {name: each[kept] for name, each in log.values.items()}
    return _with_gaps(JointLog(log.joints, log.time[kept], values), np.diff(kept, prepend=True)[kept])


def _with_gaps(log: JointLog, before: Mask) -> JointLog:
    missing = before & (np.diff(log.time, prepend=-np.inf) <= GAP_SECONDS)
    return replace(log, time=log.time + 2 * GAP_SECONDS * missing.cumsum(), events=())
