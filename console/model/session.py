"""One console's whole state without Qt: the data, the cursor, the controls. The window draws this."""

import json
import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from twindeck.comms.address import Address
from twindeck.comms.commander import Commander
from twindeck.comms.events import Code, worded
from twindeck.comms.messages import Status
from twindeck.comms.people import tidy_name
from twindeck.comms.phrases import NOTHING, SPACES, Phrase, joined, phrase
from twindeck.comms.requests import BASE, Calibrate, Jog, Release
from twindeck.console import child_processes
from twindeck.console.model.compared_log import ComparedLog
from twindeck.console.model.episode_review import EpisodeReview
from twindeck.console.model.jogging import Jogger, natural_frame
from twindeck.console.model.line_job import LineJob
from twindeck.console.model.operator_requests import OperatorRequests
from twindeck.console.model.playback import Playback
from twindeck.console.model.plot_board import PlotBoard
from twindeck.console.model.source_session import SourceSession
from twindeck.console.model.steering import Steering
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.alarm_list import AlarmList
from twindeck.twin.arrays import Floats
from twindeck.twin.history.updates import Layout
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.storage import key_ring

STALE_SECONDS = 0.5
_NOT_IN_CONTROL = phrase("Take over to jog")
_LOOKING_BACK = phrase("Return to live to jog")
_VIEW_IS_STALE = phrase("No jogging while the view is stale")
_WINDOW_HAS_ERROR = phrase("No jogging while the window has an error")
_PICTURE_IS_STALE = phrase("No jogging without a fresh picture from every camera")


class Session(SourceSession):
    """Requests go straight to the robot and not through the monitor, so Stop works when the monitor does not."""

    def __init__(
        self,
        source: Address | Path,
        source_options: SourceOptions,
        playback: Playback,
        operator: OperatorRequests | None,
    ) -> None:
        super().__init__(source, source_options, playback, operator)
        self.earlier_options: list[SourceOptions] = []
        self.jogger = Jogger()
        self.alarm_list = AlarmList()
        self.arm: Arm | None = None
        self.jog_groups: list[str] = []
        self._layout: Layout | None = None
        self.other: ComparedLog | None = None
        self.line = LineJob()
        self.board = PlotBoard()
        self.episode_review = EpisodeReview(self.store)
        self._release: str | None = None
        self.last_error = -math.inf, NOTHING
        """When the window last met an unexpected error, and what it says of it."""
        self._failures: deque[Phrase] = deque()
        self._owned = ExitStack()
        self._kinematics: Kinematics | None = None
        self._updated = time.monotonic()
        self._period = math.nan, math.nan

    @classmethod
    def connect(cls, address: Address, source_options: SourceOptions | None = None) -> "Session":
        operator = None if address.plain else OperatorRequests(Commander(address, key_ring().credentials(address)))
        return cls(address, source_options or SourceOptions(), Playback(live=True), operator)

    @classmethod
    def demo(cls, cell: str = "pick") -> "Session":
        """With a simulated cell of its own."""
        with ExitStack() as stack:
            session = cls.connect(stack.enter_context(child_processes.simulation([f"--cell={cell}"])))
            session._owned = stack.pop_all()
        return session

    @classmethod
    def replay(cls, log: Path, source_options: SourceOptions | None = None, at: float | None = None) -> "Session":
        return cls(log, source_options or SourceOptions(), Playback(live=False, at=at), None)

    @property
    def operator(self) -> OperatorRequests | None:
        """None in a replay, and on a robot that takes no commands."""
        return None if self.description and self.description.watch_only else self._operator

    @property
    def status(self) -> Status | None:
        """What the robot reports now or, in a replay, what it reported at the cursor."""
        if not self.live:
            return self.store.status_at(self.playback.time)
        return (self.operator.status if self.operator else None) or self.store.latest_status

    @property
    def age(self) -> float:
        """How old the newest data is. Data that is flowing can still be old, behind a congested link."""
        if self._cell is None:
            return 0.0
        now = time.monotonic()
        operator = self.operator
        streamed = self.store.latest_status
        age = now - self._cell.client.frames_at
        if operator and operator.linked and streamed:
            age = max(age, operator.commander.clock.at_least(now) - streamed.clock)
        return age

    @property
    def stale(self) -> bool:
        """A slow stream is given three of its own periods."""
        if self._cell is not None and not self._cell.client.in_view:
            return not self._cell.client.connected or bool(self.store.health.problem)
        age = self.age
        frames = self.store.frames
        if age <= STALE_SECONDS or len(frames) < 6:
            return age > STALE_SECONDS
        if self._period[0] != frames.end:  # every part of the window asks, in every frame
            times, _ = frames.between((), frames.neighbour(frames.end, -5))
            self._period = frames.end, float(np.median(np.diff(times)))
        return age > 3 * self._period[1]

    @property
    def jog_obstacle(self) -> Phrase:
        """Why the operator's controls do nothing, if they do not."""
        if self.operator is None or not self.operator.in_control:
            return _NOT_IN_CONTROL
        if not self.playback.following:
            return _LOOKING_BACK
        if self.stale or (self._cell is not None and not self._cell.client.in_view):
            return _VIEW_IS_STALE
        if time.monotonic() - self.last_error[0] < 1.0:
            return _WINDOW_HAS_ERROR
        cell = self.store.cell
        if cell is not None and cell.safety.remote_operator:
            fresh = [self.picture(each.name)[2] <= each.stale_after for each in cell.cameras]
            return NOTHING if fresh and all(fresh) else _PICTURE_IS_STALE
        return NOTHING

    def picture(self, camera: str) -> tuple[float, bytes, float]:
        """When the one at the cursor was taken, its JPEG, and its age."""
        following = self.playback.following
        holder = self._cell.client.store.holder(self.playback.time) if self._cell and not following else self.store
        images = None if holder is None else holder.pictures.get(camera)
        if images is None:
            return math.nan, b"", math.inf
        taken, jpeg = images.newest if following else images.at(self.playback.time)
        if not jpeg:
            return taken, jpeg, math.inf
        age = max(self.playback.time - taken, 0.0)
        return taken, jpeg, age + self.age if following else age

    def update(self) -> None:
        """Once a frame."""
        self.monitor.poll()
        store = self.store
        now = time.monotonic()
        if self._cell is not None:
            self._cell.update(None if self.playback.following else self.playback.time)
        while self._failures:
            self._raise_own_alarm(self._failures.popleft())
        self.alarm_list.show(self._cell.alarms if self._cell else self._logged_alarms(), store.shelves)
        if self._operator is not None and self.description is not None:
            self._operator.hashes = {each.name: each.hash for each in self.description.policies}
        mjcf = store.layout.mjcf if store.layout else ""
        if mjcf != (self.arm.mjcf if self.arm else ""):
            self.arm = Arm(mjcf) if mjcf else None
            self._kinematics = Kinematics(self.arm) if self.arm else None
        if store.layout is not self._layout:
            self._follow_groups(store.layout)
        self.playback.advance(store, now - self._updated)
        self._updated = now
        status = self.status
        if self.live and status is not None and status.release != self._release:
            if self._release is not None and status.release:
                self._announce_release(status)
            self._release = status.release
        if problem := self.line.take_problem():
            self.announce(phrase("%1.", problem), "warning")
        if self.other is not None:
            self.other.update(store)
        if damage := self.episode_review.read_marks(store):
            self.announce(phrase("%1.", damage), "warning")

    def _announce_release(self, status: Status) -> None:
        event = status.events.release
        passed = event is not None and event.code is Code.PROBATION_PASSED
        self.announce(phrase("%1.", worded(status.release, event)), "info" if passed else "warning")

    def report_failure(self, what: Phrase) -> None:
        """Of a part of the console itself, from any thread. It becomes an alarm."""
        self._failures.append(what)

    def _raise_own_alarm(self, what: Phrase) -> None:
        alarm = self._console_alarms.add_fault(what, self.store.end if self.live else self.playback.time)
        self.announce(joined(("▲", self.alarm_text(alarm)), SPACES), "alarm")

    def _logged_alarms(self) -> list[Alarm]:
        return self._console_alarms.merged(self.store.alarms.values())

    def communicate(self) -> None:
        """Many times a second, from the thread that reads the controls: if that freezes, the arm stops."""
        operator = self.operator
        if operator is None:
            return
        operator.commander.poll()
        if self.jog_obstacle or self._kinematics is None or not len(self.store):
            self.jogger.release_all()
            if operator.in_control:
                operator.jog(Jog(group=self.jogger.group))
            return
        joints = self._kinematics.arm.groups[self.jogged_group].joints
        slides = self._kinematics.arm.slides[list(joints)].tolist()
        operator.jog(self.jogger.jog(time.monotonic(), len(joints), *self.jogged_tool(), slides))

    @property
    def jogged_group(self) -> int:
        """Its place in the arm's groups. While the base is steered, the first stands in."""
        return self.arm.group_named(self.jogger.group) if self.arm and not self.jogger.steering else 0

    def jogged_tool(self) -> tuple[Floats, Floats]:
        """Its position and rotation at the cursor."""
        if self._kinematics is None:
            return np.full(3, np.nan), np.eye(3)
        self._kinematics.move(self.joints("position"))
        return self._kinematics.tool_of(self.jogged_group)

    def _follow_groups(self, layout: Layout | None) -> None:
        """An agent of release 0.1.0, whose cell has format 1, would move its first group whichever was asked for."""
        groups = [group.name for group in self.arm.groups] if self.arm else []
        arm, cell = self.arm, self.store.cell
        self.jogger.base = None
        if layout is not None and layout.mjcf and json.loads(layout.description.cell)["format"] == 1:
            groups = groups[:1]
        elif arm is not None and cell is not None and arm.floating:
            fastest = cell.safety.of_base.teleop_speed
            self.jogger.base = Steering(fastest, sideways=arm.wheels is None or bool(arm.wheels.possible[1, 1]))
            groups = [BASE] if arm.walks else list(dict.fromkeys([BASE, *groups]))
        if arm is not None and groups != self.jog_groups:
            self.jogger.frame = natural_frame(arm)
            if self.jogger.base is not None:
                self.jogger.choose_group(BASE)
        self.jog_groups = groups
        if self.jogger.group and self.jogger.group not in groups:
            self.jogger.choose_group("")
        self._layout = layout

    def heading(self) -> Floats | None:
        """Where the tool will stop if the operator lets go now."""
        operator = self.operator
        status = self.status
        if operator is None or status is None or status.heading is None or not operator.in_control:
            return None
        if not status.armed or status.limiting:
            return np.array(status.heading)
        coming = self.jogger.on_the_way(time.monotonic(), operator.commander.clock.round_trip)
        return np.array(status.heading + coming)

    def value(self, column: str) -> float:
        """At the cursor."""
        return self.store.value(column, self.playback.time)

    def values(self, columns: Sequence[str]) -> Floats:
        return self.store.values(columns, self.playback.time)

    def joints(self, quantity: str) -> Floats:
        """At the cursor. A position that is not measured is the model's rest position."""
        values = self.values(
            [f"{joint}.{quantity}" for joint in (self.store.layout.joints if self.store.layout else ())]
        )
        return np.where(np.isnan(values), self.arm.rest, values) if self.arm and quantity == "position" else values

    def go_to(self, moment: float) -> None:
        self.playback.playing = False
        self.playback.seek(self.store, moment)

    def skip(self, seconds: float) -> None:
        self.playback.seek(self.store, self.playback.time + seconds)

    def sign_in(self, name: str) -> None:
        """Control belongs to a person, so it is given up."""
        if tidy_name(name) not in ("", self.person) and self.operator is not None and self.operator.in_control:
            self.jogger.release_all()
            self.operator.request(Release())
        super().sign_in(name)

    def compare(self, other: ComparedLog | None) -> None:
        if self.other is not None and (other is None or other.monitor is not self.other.monitor):
            self.other.close()
        self.other = other

    def clock_text(self, moment: float, decimals: int = 0) -> str:
        """A place on the timeline as the time of day where that is known, or else as time from the start."""
        epoch = self.store.layout.epoch if self.store.layout else None
        origin = self.store.origin
        if epoch is None:
            elapsed = moment if math.isnan(origin) else moment - origin
            minutes, seconds = divmod(round(max(elapsed, 0), decimals), 60)
            width = 3 + decimals if decimals else 2
            return f"{minutes:.0f}:{seconds:0{width}.{decimals}f}"
        whole, part = divmod(round(max(epoch + moment, 0), decimals), 1)
        return time.strftime("%H:%M:%S", time.localtime(whole)) + f"{part:.{decimals}f}"[1:]

    def alarm_text(self, alarm: Alarm) -> Phrase:
        return alarm.words(self.clock_text(alarm.time))

    def use_calibration(self, path: Path, calibration: Calibration) -> None:
        """A robot that takes commands is sent it. Anything else is worked through again with it."""
        if self.operator is not None:
            self.operator.request(Calibrate(calibration.to_bytes()))
        else:
            self.earlier_options.append(self.source_options)
            self.choose(replace(self.source_options, calibration=path))

    def revert_calibration(self) -> None:
        if self.operator is not None:
            self.operator.request(Calibrate())
        elif self.earlier_options:
            self.choose(self.earlier_options.pop())

    def close(self) -> None:
        operator = self._operator
        self._operator = None
        if operator is not None:
            operator.close()
        self.line.pause()
        self.compare(None)
        (self._cell or self.monitor).close()
        self._owned.close()
