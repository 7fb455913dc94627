"""The real agent on a robot that is wherever it was last told to be, with no driver or interlock between them."""

import numpy as np
from msgspec.structs import replace
from pretend_cell import ANA, robot_model, start_pose, with_cell

from twindeck.comms.events import text_of
from twindeck.comms.messages import AuditEntry, EpisodeEnded, EpisodeStarted, Percept
from twindeck.comms.requests import Jog, TakeOver
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.journal import Journal
from twindeck.twin.driver import Reading
from twindeck.twin.physics.kinematics import Kinematics


def with_safety(model, **changes):
    return with_cell(model, safety=replace(model.cell.safety, **changes))


def with_task(model, **changes):
    return with_cell(model, task=replace(model.cell.task, **changes))


class PerfectRobot:
    """A ``Workcell``. Tests change its attributes, and the agent sees that after its next tick."""

    def __init__(self, position, period, simulated):
        self.position, self.period, self.simulated = np.array(position, float), period, simulated
        self.time, self.written = 0.0, []
        self.drift = np.zeros(len(position))
        """The speeds that it reports."""
        self.held = np.zeros(len(position), bool)
        """The joints that do not follow."""
        self.blocked, self.writable, self.fresh = "", True, True
        self.seeing, self.camera_delay, self.percept = True, 0.0, None
        self.placed, self.parts, self.openings, self.faults = None, 0, 0, []

    def read(self):
        if self.seeing:
            self.percept = Percept(self.time, self.time - self.camera_delay, (0.45, -0.1, 0.02), 0.0)
        state = self.position.copy(), self.drift.copy(), np.zeros_like(self.drift)
        return Reading(self.time, *state, self.percept, self.blocked, fresh=self.fresh, writable=self.writable)

    def write(self, command):
        self.written.append(command.copy())
        self.position = np.where(self.held, self.position, command)

    def open_control(self):
        self.openings += 1

    def prepare_episode(self):
        self.placed, self.parts = None, self.parts + 1
        return False

    def may_begin(self):
        return True

    def criteria(self):
        return {"placed": bool(self.placed)}

    def finished(self):
        return self.placed is not None

    def inject(self, *fault):
        self.faults.append(fault)


class PerfectCell:
    """``now`` is the time of the reading on which the next tick acts."""

    def __init__(self, model=None, *, period=0.01, position=None, simulated=False, journal=None, **options):
        self.model = model = model or robot_model("demo")
        self.robot = PerfectRobot(start_pose(model) if position is None else position, period, simulated)
        options = {"epoch": None} | options
        self.agent = Agent(model, self.robot, journal or Journal(), "session", **options)
        self.messages, self._kinematics = [], Kinematics(model.arm)
        self.agent.emit = self.messages.append

    @property
    def now(self):
        return self.robot.time

    @property
    def status(self):
        return self.agent.status(self.now)

    @property
    def mode(self):
        return self.agent.controller.supervisor.mode

    @property
    def why(self):
        """The mode, and the name of the event that led to it."""
        return self.mode, self.status.events.reason.name

    @property
    def tool(self):
        return self._kinematics.move(self.robot.position)

    @property
    def record(self):
        """The audit entries since the last call."""
        self.messages += self.agent.journal.settled()
        entries = self.of(AuditEntry)
        self.messages[:] = [each for each in self.messages if not isinstance(each, AuditEntry)]
        return [(each.who, each.kind, each.what, each.why) for each in entries]

    def of(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    def ask(self, order, console=ANA, age=0.0):
        return text_of(self.agent.request(console, order, self.now - age, self.now))

    def must(self, *orders):
        for order in orders:
            assert self.ask(order) == ""
        return self

    def take_over(self):
        return self.must(TakeOver(), Jog())

    def run(self, seconds, jog=None, until=lambda: False):
        """How long it took until the condition was met. None if it was not."""
        robot, began = self.robot, self.now
        for _ in range(round(seconds / robot.period)):
            if jog is not None:
                self.ask(jog)
            now, robot.time = robot.time, round(robot.time + robot.period, 9)
            self.agent.tick(now)
            if until():
                return round(self.now - began, 9)
        return None

    def moves(self, seconds, jog=None):
        before = self.robot.position
        self.run(seconds, jog)
        return self.robot.position - before

    def begin_episode(self):
        known = len(self.of(EpisodeStarted))
        assert self.run(5, until=lambda: len(self.of(EpisodeStarted)) > known)
        return self.of(EpisodeStarted)[-1]

    def end_episode(self, placed, jog=None):
        known, self.robot.placed = len(self.of(EpisodeEnded)), placed
        assert self.run(0.1, jog, until=lambda: len(self.of(EpisodeEnded)) > known)
        return self.of(EpisodeEnded)[-1]
