"""The cycle of a task: get back to the start, have the objects put there, let the policy try, judge the outcome."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from msgspec.structs import replace

from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Mode
from twindeck.twin.agent.intents import at_home
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.versions import Version
from twindeck.twin.driver import Reading, Workcell
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.criteria import NO_FALL
from twindeck.twin.task.stages import present_stage, stages_of
from twindeck.twin.task.starts import home_pose, placed_joints

_OPERATOR_PAUSE = 1.5
_GRIPPER_READY = 0.1  # of its travel, from its home position


class NoEpisodes:
    """For a cell without a task, whose policy just runs."""

    phase, since = "running", 0.0
    stage = ""
    speed: float

    def interrupt(self, now: float, mode: Mode) -> None:
        """There is nothing to spoil."""


class Episodes:
    """The time budget runs only while the policy drives, and starts afresh after an interruption."""

    def __init__(
        self, task: Task, driver: Workcell, motion: Motion, emit: Callable[[EpisodeStarted | EpisodeEnded], None]
    ) -> None:
        self._task, self._driver = task, driver
        self._motion, self._emit = motion, emit
        self._stages = stages_of(task)
        self._home = home_pose(task, motion.arm)
        placed = placed_joints(task, motion.arm)
        self._grippers = [each for each in motion.arm.grippers if each in (*placed, *motion.arm.groups[0].grippers)]
        self.goes_home = task.reset == "home" or (task.reset == "start" and not driver.simulated)
        """Only a simulation can be put at its start."""
        self._built_in = {}
        if motion.arm.walks:
            self.goes_home = False
            self._built_in = {NO_FALL: True}
        self.phase: Literal["between", "preparing", "running"] = "between"
        self.since = 0.0
        """When the phase, or the policy's present attempt at it, began."""
        self.awaits_operator = False
        self.speed = 1.0
        """Below 1, an episode has that much longer, and says nothing about how its policy does at full speed."""
        self._number = 0
        self._started = 0.0
        self._policy = ""
        self._interrupted = self._taken_over = False

    @property
    def stage(self) -> str:
        """The one that a running episode is in, if its task has any."""
        return present_stage(self._stages, self._driver.criteria()) if self._stages and self.phase == "running" else ""

    def interrupt(self, now: float, mode: Mode) -> None:
        self._interrupted = True
        self._taken_over |= mode == "teleop"
        self.awaits_operator &= mode == "policy"
        self.since = now

    def resume(self, now: float, elapsed: float, policy: Version) -> None:
        """Begin in the middle of an episode that has been running for so long."""
        self._begin(now, policy, taken_over=False)
        self.since = self._started = now - elapsed

    def mark(self, now: float, mode: Mode, success: bool) -> None:
        """The operator's word stands in for every criterion."""
        self._end(now, mode, {"operator": success})

    def fall(self, now: float, mode: Mode) -> None:
        if self.phase == "running":
            self._end(now, mode, self._driver.criteria() | {"in_time": True, NO_FALL: False})

    def update(self, reading: Reading, mode: Mode, policy: Version, *, awaits_objects: bool) -> bool:
        """Whether a simulated robot has just been put at its start."""
        now = reading.time
        if self.phase == "running":
            self._judge(now, mode)
        elif self.phase == "preparing":
            if self._ready(reading, mode, awaits_objects):
                self._begin(now, policy, taken_over=mode == "teleop", draw=reading.draw)
        elif self._robot_is_clear(now, mode):
            self.phase, self.since = "preparing", now
            return self._driver.prepare_episode()
        return False

    def _begin(self, now: float, policy: Version, *, taken_over: bool, draw: int = 0) -> None:
        self._number += 1
        self.phase = "running"
        self.since = self._started = now
        self._policy = policy.manifest.name
        self._taken_over = taken_over
        self._interrupted = taken_over
        self._emit(EpisodeStarted(now, self._number, self._policy, policy.hash, draw=draw))

    def _robot_is_clear(self, now: float, mode: Mode) -> bool:
        motion, height = self._motion, self._task.clear_height
        if mode == "policy":
            return at_home(motion, self._task) if self.goes_home else not self.awaits_operator
        if mode != "teleop" or now - self.since <= _OPERATOR_PAUSE:
            return False
        return not self.goes_home or (not motion.shut and (height is None or motion.pose()[0][2] > height))

    def _ready(self, reading: Reading, mode: Mode, awaits_objects: bool) -> bool:
        grippers_ready = mode == "teleop" or (mode == "policy" and self._bring_grippers_home(reading))
        seen = not self._task.objects or (reading.percept is not None and reading.percept.captured > self.since)
        return grippers_ready and (seen or not awaits_objects) and self._driver.may_begin()

    def _bring_grippers_home(self, reading: Reading) -> bool:
        """Whether they are there."""
        if not self.goes_home:
            return True
        arm, grippers = self._motion.arm, self._grippers
        for joint in grippers:
            self._motion.grip_slowly_to(joint, self._home.item(joint))
        there = np.abs(reading.position - self._home) < _GRIPPER_READY * (arm.high - arm.low)
        return bool(there[grippers].all())

    def _judge(self, now: float, mode: Mode) -> None:
        time_left = mode != "policy" or self.speed * (now - self.since) < self._task.time_budget
        if not time_left or self._driver.finished():
            in_time = time_left or self._task.lasts_its_time
            self._end(now, mode, self._driver.criteria() | {"in_time": in_time} | self._built_in)

    def _end(self, now: float, mode: Mode, criteria: dict[str, bool]) -> None:
        self.phase, self.since = "between", now
        self.awaits_operator = self._task.reset == "operator" and mode == "policy"
        duration = round(now - self._started, 6)
        slowed = self.speed < 1 and not self._interrupted
        interrupted = self._interrupted or slowed
        ended = EpisodeEnded(now, self._number, self._policy, duration, criteria, interrupted, self._taken_over)
        self._emit(replace(ended, slowed=slowed))
