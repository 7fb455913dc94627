"""The velocity that a base is told to have: forward and to the left (m/s), and turning (rad/s)."""

import math

import numpy as np

from twindeck.comms.events import Code, Event
from twindeck.comms.requests import Jog
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.motion import located_base
from twindeck.twin.agent.safety.base_limit import BaseLimit
from twindeck.twin.arrays import Floats, largest
from twindeck.twin.driver import Reading
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.cell import Cell
from twindeck.twin.task.quantities import Quantities

_TASK_SECONDS = 0.02
_BUILDING_UP_SECONDS = 1.25
_PLANAR = [0, 1, 5]  # of a twist


class BaseCommand:
    """Each command keeps its direction when it is slowed to a limit. ``limiting`` says why the last one was."""

    def __init__(self, cell: Cell, mjcf: str) -> None:
        safety = cell.safety.of_base
        self._fastest = np.array(safety.speed)
        self._fastest_by_hand = np.minimum(safety.teleop_speed, safety.speed)
        self._quantities = Quantities(SceneState.of(mjcf), cell.task)
        self._of_task = self._quantities.compile("velocity_command")
        self._limit = BaseLimit(cell, self._quantities.scene.arm)
        self._asked: tuple[Floats, tuple[Event, ...]] | None = None
        """The task's command within the speed limit, and what held it back. None if it is not a number."""
        self._due = -math.inf
        self.limiting: tuple[Event, ...] = ()

    def of_task(self, reading: Reading, command: Floats, elapsed: float, share: float) -> Floats:
        """``elapsed`` seconds into the episode, at a ``share`` of its pace."""
        if reading.time >= self._due:
            self._due = reading.time + _TASK_SECONDS - 1e-3
            if self._quantities.reads_state:
                self._quantities.set(reading.position, reading.velocity, command, reading.percept, reading.base)
            self._quantities.time = share * elapsed
            self._quantities.draw = reading.draw
            with np.errstate(all="ignore"):
                asked = self._of_task()
            self._asked = within_speed(asked, self._fastest) if all(map(math.isfinite, asked.tolist())) else None
        if self._asked is None:
            raise DrivingFault(Code.COMMAND_NOT_A_NUMBER())
        velocity, self.limiting = self._asked
        return share * velocity

    def of_operator(self, jog: Jog | None) -> Floats:
        if jog is None or not jog.velocity:
            return self.none()
        velocity, self.limiting = within_speed(np.array(jog.velocity)[_PLANAR], self._fastest_by_hand)
        return velocity

    def built_up(self, wanted: Floats, before: Floats, seconds: float) -> Floats:
        """For a walker, which a sudden push of the stick can trip. Each speed grows gradually, and drops at once."""
        reached = np.maximum(before * np.sign(wanted), 0.0)
        most = reached + self._fastest_by_hand * (seconds / _BUILDING_UP_SECONDS)
        return np.clip(wanted, -most, most)

    def kept_clear(self, velocity: Floats, reading: Reading) -> Floats:
        """For a walker: slowed, so that it stays out of the keep-out zones. Wheels see to that by themselves."""
        if self._limit.is_idle or not velocity.any():
            return velocity
        if (base := located_base(reading)) is None:
            raise DrivingFault(Code.NO_BASE_POSE())
        share, event = self._limit.share(velocity, reading.position, base, np.zeros(3))
        self.limiting += (event,) if event else ()
        return share * velocity

    def none(self) -> Floats:
        self.limiting = ()
        return np.zeros(3)


def within_speed(wanted: Floats, fastest: Floats) -> tuple[Floats, tuple[Event, ...]]:
    excess = largest(wanted / fastest)
    return wanted / max(excess, 1.0), (Code.BASE_SPEED_LIMIT(),) if excess > 1.001 else ()
