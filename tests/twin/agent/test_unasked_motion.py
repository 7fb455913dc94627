"""Random outages, hand moves, stops, restarts, disk faults and requests, judged by what reaches the robot.

``make bench-motion`` runs ten thousand sequences. A failure prints its seed and its steps.
"""

import os
import random
import shutil

import numpy as np
import pytest
from far_ends import TextRobot, UrRobot, ZmqRobot
from pretend_cell import RATE, Disk, PretendCell, PretendRobot, robot_model, start_pose

from twindeck.comms.events import Code
from twindeck.comms.messages import AuditEntry
from twindeck.comms.requests import (
    Deploy,
    HandBack,
    Jog,
    Mark,
    Release,
    Reset,
    RollBack,
    Run,
    SetSpeed,
    Stop,
    StopAfterCycle,
    TakeOver,
)
from twindeck.twin.agent.audit import breaks, read_entries
from twindeck.twin.agent.state_file import StateFile

STEPS = 14
HAND_STEP = 0.03
"""How far a hand moves the arm in a tick. A write can be that much behind, twice over."""
# The far end, the robot, its sequences in an ordinary run, and its share of a longer one.
CASES = [
    (PretendRobot, "demo", 12, 0.25),
    (PretendRobot, "so101", 20, 0.2),
    (PretendRobot, "two arms", 20, 0.3),
    (TextRobot, "two arms", 8, 0.2),
    (ZmqRobot, "so101", 3, 0.045),
    (UrRobot, "demo", 1, 0.005),
]


class Sequence:
    """It knows nothing of the agent but its status, the robot's end of the driver, and the files."""

    def __init__(self, far_end, model, folder, disk, seed):
        self.random, self.disk, self.steps = random.Random(seed), disk, []
        self.arm, self.safety = model.arm, model.cell.safety
        self.robot = far_end(model.arm.joints, start_pose(model))
        self.count = len(self.robot.joints)
        self.gripper = np.isin(np.arange(self.count), self.arm.grippers)
        self.previous, self.checked = None, 0
        self.asked, self.braking_until = False, 0.0
        self.moved = 0.0
        disk.state = "well"
        self.cell = PretendCell(model, self.robot, folder)

    def play(self):
        steps = [self.drive] * 3 + [self.request] * 2
        steps += [self.outage, self.protective_stop, self.push, self.restart, self.disk_fault, self.freeze]
        try:
            self.await_connection()
            self.jog()  # so that no sequence passes for never having moved
            for _ in range(STEPS):
                step = self.random.choice(steps)
                self.steps.append(step.__name__)
                step()
                self.run(self.random.choice([0, 1, 3, 10]))
        finally:
            self.cell.close()
            self.robot.close()

    def drive(self):
        if self.cell.status.policy_hash and self.random.random() < 0.5:
            self.ask(Reset())
            self.ask(Run())
            self.await_control()
            self.run(self.random.randint(5, 25))
        else:
            self.jog()

    def jog(self):
        self.ask(Reset())
        self.ask(TakeOver())
        self.await_control()
        self.ask(Jog())
        group = self.random.choice(self.arm.groups)
        self.steps.append(group.name)
        speeds = tuple(self.random.uniform(-1, 1) for _ in group.joints)
        grip = self.random.choice([None, "open", "close"])
        self.run(self.random.randint(5, 25), Jog("joint", speeds, grip=grip, group=group.name))

    def request(self):
        orders = [Stop(), Reset(), Run(), TakeOver(), HandBack(), Release(), RollBack(), Deploy("v3", "a trial")]
        orders.append(Mark(self.random.random() < 0.5))
        orders += [SetSpeed(self.random.choice([0.3, 1.0])), StopAfterCycle(self.random.random() < 0.5)]
        self.ask(self.random.choice(orders))

    def outage(self):
        silent = self.random.random() < 0.5
        self.drain()
        self.robot.unplug(silent)
        self.run(self.random.randint(15, 30))
        assert self.cell.status.mode == "stopped"
        self.move_by_hand()
        self.robot.plug()
        self.run(self.random.choice([5, 65]))

    def protective_stop(self):
        self.await_connection()
        self.drain()
        self.robot.stop(True)
        self.run(3 + 4 * self.robot.may_skip)
        assert self.cell.status.mode == "stopped"
        self.move_by_hand()
        self.run(self.random.choice([0, 1, 10]))
        self.robot.stop(False)

    def push(self):
        """Somebody overpowers the servos, or the arm jams, and then lets go."""
        if not self.robot.can_be_held:
            return
        self.drain()
        self.robot.held = True
        way = np.array([self.random.choice([0, 0, 1, -1]) for _ in range(self.count)]) * ~self.gripper
        for _ in range(self.random.choice([5, 40])):
            self.drain()
            self.robot.place(self.robot.position + HAND_STEP * way)
            self.run(1)
        self.drain()
        self.robot.held = False

    def freeze(self):
        """The agent's process gets no time for a while, and the robot stops for want of commands."""
        self.drain()
        self.cell.now += self.random.choice([0.3, 5.0])
        self.move_by_hand()

    def disk_fault(self):
        self.disk.state = self.random.choice(["full", "full", "dead", "well"])

    def restart(self):
        cell, how = self.cell, self.random.choice(["shut down", "killed", "power cut"])
        self.steps.append(how)
        self.run(1)
        before, shown = cell.status, cell.of(AuditEntry)[-1]
        cell.close() if how == "shut down" else cell.kill()
        told = cell.journal.trouble
        self.disk.boots += how == "power cut"
        self.disk.state = self.random.choice([self.disk.state, "well"])
        self.move_by_hand()
        cell.start()
        self.asked, self.braking_until = False, 0.0
        after = cell.status
        assert after.mode == "stopped" if before.mode == "stopped" else after.mode in ("hold", "stopped")
        if told and told.code is Code.STATE_REFUSED:
            assert after.mode == "stopped"
        else:
            assert after.policy == before.policy
        entries, state = list(read_entries(cell.folder / "audit.jsonl")), StateFile(cell.folder).state
        if self.disk.state == "well" and shown not in entries:
            assert any(breaks(entries, whole=True, count=state.entries))

    def move_by_hand(self):
        """While the robot takes no commands, so the next that it gets must leave it where it is."""
        self.drain()
        low, high = np.maximum(self.arm.low, -7)[: self.count], np.minimum(self.arm.high, 7)[: self.count]
        shift = [self.random.choice([0, 0.05, 0.3, 1.2]) * self.random.choice([-1, 1]) for _ in range(self.count)]
        self.robot.place(np.clip(self.robot.position + shift, low, high))
        self.checked = len(self.robot.executed)  # a mock with its own clock may have taken one more meanwhile
        self.previous = None

    def await_connection(self):
        for _ in range(10 * RATE):
            if not self.cell.status.blocked:
                return
            self.run(1)
        raise AssertionError("it never connected again")

    def await_control(self):
        for _ in range(3 * RATE):
            if Code.AWAITING_CONTROL() not in self.cell.status.events.limiting:
                return
            self.run(1, Jog())

    def ask(self, order):
        self.steps.append(type(order).__name__)
        if not self.cell.ask(order) and isinstance(order, Run | TakeOver):
            self.asked = True

    def run(self, ticks, jog=None):
        for _ in range(ticks):
            if jog is not None:
                self.cell.ask(jog)
            self.cell.tick()
            if self.cell.agent.controller.supervisor.mode in ("policy", "teleop"):
                assert self.asked, "it drives, and nobody asked"
                self.braking_until = self.cell.now + self.safety.joint_speed / self.safety.joint_acceleration + 0.1
                self.braking_until += self.robot.may_skip / RATE
            else:
                self.asked = False
            self.judge()

    def drain(self):
        self.robot.drain()
        self.judge()

    def judge(self):
        safety, travel = self.safety, (self.arm.high - self.arm.low)[: self.count]
        longest_step = (
            1.02 * (1 + self.robot.may_skip) * np.where(self.gripper, travel / 0.2, safety.joint_speed) / RATE
        )
        braking = safety.joint_speed**2 / (2 * safety.joint_acceleration) + 4 * safety.joint_speed / RATE
        for target, position in self.robot.executed[self.checked :]:
            self.checked += 1
            error = np.abs(target - position)
            assert (error[~self.gripper] <= safety.following_error + braking).all(), "it is far from the arm"
            if self.previous is None:
                # Where targets can be passed over, the first to arrive may not be the first that was sent.
                skips = self.robot.may_skip
                driven = longest_step * skips / (1 + skips) if self.cell.now <= self.braking_until else 0.0
                behind = self.robot.held and HAND_STEP * self.robot.reading_age
                assert (error <= 1e-9 + driven + behind).all(), "the first write moves the arm"
            else:
                step = np.abs(target - self.previous)
                allowed = longest_step if self.cell.now <= self.braking_until else 1e-9
                assert ((step <= allowed) | (error <= 2 * HAND_STEP + 1e-9)).all(), "it is far from the last write"
                if self.cell.now > self.braking_until and not self.robot.held:
                    assert (np.minimum(step, error) <= 1e-9).all(), "it moves the arm while nobody drives"
                self.moved += float(np.minimum(step, error).max())
            self.previous = target


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(("far_end", "robot", "usual", "share"), CASES)
@pytest.mark.unmutated
def test_nothing_moves_unasked(far_end, robot, usual, share, tmp_path, monkeypatch):
    count, disk, moved = round(share * int(os.environ.get("SEQUENCES", 0))) or usual, Disk(monkeypatch), 0.0
    for seed in range(count):
        shutil.rmtree(folder := tmp_path / "cell", ignore_errors=True)
        sequence = Sequence(far_end, robot_model(robot), folder, disk, f"{far_end.__name__} {robot} {seed}")
        try:
            sequence.play()
        except AssertionError as error:
            error.add_note(f"seed {seed}: {', '.join(sequence.steps)}")
            raise
        moved += sequence.moved
    assert moved > 0.1 * count, "the robot hardly moved, so the sequences show little"
