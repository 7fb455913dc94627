"""When an episode on a real robot may begin, and how it went: by the task's criteria, or by a word from outside."""

import secrets

from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Streamed
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.criteria import Judge
from twindeck.twin.task.quantities import Quantities


class HardwareEpisodes:
    """An end that is told from outside counts, whoever else judges."""

    def __init__(self, task: Task | None, arm: Arm) -> None:
        self._waits_for_start = task is not None and task.reset == "outside"
        self._floating = arm.floating
        self.draw = 0
        """The seed of what the task draws in this episode."""
        self._started = False
        self._told: dict[str, bool] = {}
        self._untold = {} if task is not None and task.lasts_its_time else {"reported": False}
        self._judge: Judge | None = None
        if task is not None and task.judge == "stream" and task.criteria:
            self._quantities = Quantities(SceneState.of(arm.mjcf), task)
            self._judge = Judge(task, self._quantities)

    @property
    def may_begin(self) -> bool:
        return self._started or not self._waits_for_start

    def hear(self, message: Streamed) -> None:
        if isinstance(message, EpisodeStarted):
            self._started = True
        elif isinstance(message, EpisodeEnded):
            self._told = message.criteria

    def prepare(self, now: float) -> None:
        self._told = {}
        self._started = False
        self.draw = secrets.randbits(32) if self._floating else 0
        if self._judge is not None:
            self._judge.begin(now)

    def finished(self, reading: Reading, command: Floats) -> bool:
        if self._told or self._judge is None:
            return bool(self._told)
        self._quantities.set(reading.position, reading.velocity, command, reading.percept, reading.base)
        self._quantities.effort = reading.effort
        self._quantities.draw = self.draw
        return self._judge.finished(reading.time)

    def criteria(self) -> dict[str, bool]:
        return self._told or (self._judge.results() if self._judge else self._untold)
