"""A live robot's signals at their full rate, for the plots."""

import math
from array import array
from collections.abc import Iterator

import numpy as np

from twindeck.comms.messages import Description, Picture, Received, Sample
from twindeck.twin.arrays import Floats
from twindeck.twin.history.updates import PictureAt, Series
from twindeck.twin.logs.joint_log import QUANTITIES, JointLog, Signals
from twindeck.twin.logs.timeline import Timeline
from twindeck.twin.logs.traces import TRACED, Traces


class SignalSampler:
    def __init__(self) -> None:
        self._timeline = Timeline()
        self._traces = Traces()
        self._joints: tuple[str, ...] = ()
        self._times: list[float] = []
        self._samples: list[Sample] = []
        self._ready: list[Series | PictureAt] = []

    def add(self, message: Received, *, wanted: bool) -> None:
        """Signals that are not ``wanted`` only keep the time. Pictures cost nothing, and are always passed on."""
        if isinstance(message, Sample):
            time = self._timeline.advance(message.time)
            if wanted:
                self._times.append(time)
                self._samples.append(message)
        elif isinstance(message, TRACED) and wanted:
            self._traces.add(self._timeline.place(message.time), message)
        elif isinstance(message, Picture):
            self._ready.append(PictureAt(self._timeline.place(message.time), message))
        elif isinstance(message, Description):
            self._ready = self.drain()
            self._joints = message.joints
            self._timeline.describe(message)

    def drain(self) -> list[Series | PictureAt]:
        ready = [*self._ready, *map(Series.of, self._traces.drain())]
        self._ready = []
        if self._samples:
            nothing = [math.nan] * len(self._joints)
            lists = {name: [getattr(each, name) for each in self._samples] for name in QUANTITIES}
            values = {name: _table(rows, nothing) for name, rows in lists.items() if any(rows)}
            forces = [each.force for each in self._samples]
            force = np.array([each or (math.nan,) * 3 for each in forces]) if any(forces) else None
            ready += series_of(JointLog(self._joints, np.array(self._times), values, force))
        self._times = []
        self._samples = []
        return ready


def _table(rows: list[list[float]], nothing: list[float]) -> Floats:
    values = array("d")
    for row in rows:
        values.fromlist(row or nothing)
    return np.frombuffer(values).reshape(len(rows), len(nothing))


def series_of(log: JointLog) -> Iterator[Series]:
    signals = log.columns() | log.force_columns()
    del signals["time"]
    if signals:
        yield Series.of(Signals(log.time, signals), joints=True)
    yield from (Series.of(each) for each in log.others if each.values and len(each.time))
