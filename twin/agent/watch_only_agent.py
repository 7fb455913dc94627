"""The agent on a watch-only robot. It has no controller, so nothing in it can move the arm."""

import math
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from twindeck.comms.events import Code, Event, text_of
from twindeck.comms.messages import Description, Percept, Sample, Status, StatusEvents, Streamed
from twindeck.comms.requests import Order
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Workcell
from twindeck.twin.physics.model import Model

_STATUS_SECONDS = 0.1


class WatchOnlyAgent:
    def __init__(self, model: Model, cell: Workcell, session: str, epoch: float) -> None:
        self.emit: Callable[[Streamed], None] = lambda message: None
        self.dropped: Callable[[], dict[str, int]] = dict
        self.redescribed: Callable[[Description, dict[str, bytes]], None] = lambda description, assets: None
        self.description = model.describe(
            Description(session, model.cell.name, model.stock.joints, epoch, monitored=True)
        )
        self.assets = model.assets
        self.journal, self.period = Journal(), cell.period
        self._cell, self._reading, self._status_due = cell, cell.read(), -math.inf
        self._percept: Percept | None = None
        self._trouble: Event | None = None

    @property
    def time(self) -> float:
        return self._reading.time

    def tick(self, now: float) -> None:
        self._reading = reading = self._cell.read()
        if reading.percept is not None and reading.percept is not self._percept:
            self._percept = reading.percept
            self.emit(reading.percept)
        if reading.fresh:
            position, velocity, effort, command = map(
                _measured, (reading.position, reading.velocity, reading.effort, reading.command)
            )
            self.emit(Sample(reading.time, position or [math.nan] * len(reading.position), velocity, effort, command))
        if now >= self._status_due:
            self._status_due = now + _STATUS_SECONDS
            self.emit(self.status(now))

    def status(self, now: float) -> Status:
        reading = self._reading
        at_rest = bool(np.abs(reading.velocity).max() < 0.01)
        status = Status(
            reading.time,
            now,
            "policy",
            at_rest=at_rest,
            dropped=self.dropped(),
            trouble=text_of(self._trouble),
            events=StatusEvents(trouble=self._trouble),
            inputs=dict(reading.inputs),
        )
        return replace(status, mode="stopped", reason=reading.blocked) if reading.blocked else status

    def hear(self, message: Streamed) -> None:
        self.emit(message)

    def thread_died(self, trouble: Event) -> None:
        self._trouble = trouble

    def heard_operator(self, now: float) -> None:
        """It runs the same with a console or without."""

    def request(self, console: Console, order: Order, stamp: float, now: float) -> Event | None:
        return Code.WATCH_ONLY()

    def refuse(self, console: Console, order: Order, refusal: Event) -> None:
        """It keeps no record, since nothing that is asked of it is ever done."""

    def close(self) -> None:
        self.journal.close()


def _measured(values: Floats | None) -> list[float]:
    return [] if values is None or np.isnan(values).all() else list(values.tolist())
