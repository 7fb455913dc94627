"""The cycle of the task: go home, have a part presented, let the policy try, judge the outcome."""

from collections.abc import Callable
from typing import Literal

from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Mode
from twindeck.twin.agent.intents import at_home
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.versions import Version
from twindeck.twin.driver import Reading, Workcell
from twindeck.twin.spec.cell import Task

_OPERATOR_PAUSE = 1.5


class NoEpisodes:
    """For a cell without a task, whose policy just runs."""

    phase, since = "running", 0.0

    def interrupt(self, now: float, mode: Mode) -> None:
        """There is nothing to spoil."""


class Episodes:
    """The time budget runs only while the policy drives, and starts afresh after an interruption."""

    def __init__(
        self, task: Task, driver: Workcell, motion: Motion, emit: Callable[[EpisodeStarted | EpisodeEnded], None]
    ) -> None:
        self._task, self._driver = task, driver
        self._motion, self._emit = motion, emit
        self.phase: Literal["between", "presenting", "running"] = "between"
        self.since = 0.0
        """When the phase, or the policy's present attempt at it, began."""
        self._number = 0
        self._started = 0.0
        self._policy = ""
        self._interrupted = self._taken_over = False

    def interrupt(self, now: float, mode: Mode) -> None:
        self._interrupted = True
        self._taken_over |= mode == "teleop"
        self.since = now

    def resume(self, now: float, elapsed: float, policy: Version) -> None:
        """Begin in the middle of an episode that has been running for so long."""
        self._begin(now, policy, interrupted=False)
        self.since = self._started = now - elapsed

    def update(self, reading: Reading, mode: Mode, policy: Version) -> None:
        now = reading.time
        if self.phase == "running":
            self._judge(now, mode)
        elif self.phase == "between":
            if self._arm_is_clear(now, mode):
                self._driver.present_part()
                self.phase, self.since = "presenting", now
        elif self._ready(reading, mode):
            self._begin(now, policy, interrupted=mode == "teleop")

    def _begin(self, now: float, policy: Version, *, interrupted: bool) -> None:
        self._number += 1
        self.phase = "running"
        self.since = self._started = now
        self._policy = policy.manifest.name
        self._interrupted = self._taken_over = interrupted
        self._emit(EpisodeStarted(now, self._number, self._policy, policy.hash))

    def _arm_is_clear(self, now: float, mode: Mode) -> bool:
        if mode != "teleop":
            return mode == "policy" and at_home(self._motion, self._task)
        high = self._motion.pose()[0][2] > self._task.clear_height
        return high and not self._motion.grip_closed and now - self.since > _OPERATOR_PAUSE

    def _ready(self, reading: Reading, mode: Mode) -> bool:
        if mode == "policy":
            self._motion.grip(closed=False)
        arm = self._motion.arm
        opened = arm.gripper is None or reading.position[arm.gripper] > 0.9 * arm.high[arm.gripper]
        seen = reading.percept is not None and reading.percept.captured > self.since
        return seen and (mode == "teleop" or (mode == "policy" and bool(opened)))

    def _judge(self, now: float, mode: Mode) -> None:
        in_time = mode != "policy" or now - self.since < self._task.time_budget
        if not in_time or self._driver.finished():
            criteria = self._driver.criteria() | {"in_time": in_time}
            self.phase, self.since = "between", now
            duration = round(now - self._started, 6)
            self._emit(
                EpisodeEnded(now, self._number, self._policy, duration, criteria, self._interrupted, self._taken_over)
            )
