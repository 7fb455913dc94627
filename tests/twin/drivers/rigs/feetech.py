"""The LeRobot driver against six STS3215 servos that are pretended on a pseudo-terminal. Give a case's name."""

import json
import math
import os
import sys
import tempfile
import threading
import tty
from contextlib import closing
from pathlib import Path

import numpy as np

from twindeck.twin.drivers import conformance
from twindeck.twin.drivers.registry import opener
from twindeck.twin.errors import InputError
from twindeck.twin.spec.cell import Connection

NAMES = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
PING, READ, WRITE, SYNC_READ, SYNC_WRITE = 1, 2, 3, 0x82, 0x83
MODEL, LIMITS, HOMING, TORQUE, GOAL, PRESENT = 3, 9, 31, 40, 42, 56
LOW, HIGH = 1048, 3048
# Steps a radian, and the step at zero. The gripper's range is -10 to 100 degrees.
STEPS = np.array([4095 / math.tau] * 5 + [(HIGH - LOW) / math.radians(110)])
ZERO = np.array([(LOW + HIGH) / 2] * 5 + [LOW + (HIGH - LOW) / 11])


class Bus:
    def __init__(self, torque):
        self.memory, self.commanded, self.dropped, self.plugged = np.zeros((7, 128), np.uint8), False, False, True
        self.memory[:, MODEL : MODEL + 2], self.memory[:, TORQUE] = (9, 3), torque
        self.memory[:, LIMITS : LIMITS + 4] = np.array([LOW, HIGH], "<u2").view(np.uint8)
        self.jumps = []  # in steps, from where a servo was to its goal as its torque came on
        self.place(np.zeros(6))
        self._master, slave = os.openpty()
        tty.setraw(slave)
        self.port = os.ttyname(slave)
        threading.Thread(target=self._serve, daemon=True).start()

    def place(self, position):
        self.memory[1:, PRESENT : PRESENT + 2] = (ZERO + STEPS * position).round().astype("<u2")[:, None].view(np.uint8)

    def targets(self):
        return (self.memory[1:, GOAL : GOAL + 2].copy().view("<u2")[:, 0] - ZERO) / STEPS if self.commanded else None

    def stop(self, stopped):
        return False

    def holding(self):
        return not self.dropped and self.memory[1:, TORQUE].all()

    def unplug(self):
        self.plugged = False

    def cut_power(self, *servos):
        """They come back without torque, and with the goal that they had."""
        self.memory[list(servos), TORQUE] = 0
        self.commanded = False

    def _serve(self):
        with os.fdopen(self._master, "rb") as line:
            while True:
                _, _, servo, length, instruction = line.read(5)
                given = line.read(length - 1)[:-1]
                if not self.plugged:
                    continue
                if instruction == SYNC_WRITE:
                    for at in range(2, len(given), given[1] + 1):
                        self._write(given[at], given[0], given[at + 1 : at + 1 + given[1]])
                elif instruction == WRITE:
                    self._write(servo, given[0], given[1:])
                for each in {SYNC_WRITE: (), SYNC_READ: given[2:]}.get(instruction, [servo]):
                    data = self.memory[each, given[0] :][: given[1]] if instruction in (READ, SYNC_READ) else b""
                    body = bytes([each, len(data) + 2, 0, *data])
                    os.write(self._master, b"\xff\xff" + body + bytes([~sum(body) & 255]))

    def _write(self, servo, address, data):
        self.commanded |= address == GOAL
        self.dropped |= bool(address == TORQUE and self.memory[servo, TORQUE] and not data[0])
        was_on = self.memory[servo, TORQUE]
        self.memory[servo, address : address + len(data)] = list(data)
        if self.memory[servo, TORQUE] and not was_on:
            goal, present = (int.from_bytes(self.memory[servo, at : at + 2], "little") for at in (GOAL, PRESENT))
            self.jumps.append(abs(goal - present))


def arm(bus, motion=True):
    return opener(Connection("lerobot", motion, 50, {"port": bus.port, "id": "arm"}), NAMES)


def conforms():
    for motion, torque in ((False, 1), (True, 1), (True, 0)):
        bus = Bus(torque)
        conformance.check(arm(bus, motion), bus, motion=motion)


def another_calibration():
    for motion, register in ((False, HOMING), (True, HOMING), (True, LIMITS), (True, LIMITS + 2)):
        bus = Bus(0)
        bus.memory[3, register] += 7
        before, refusal = bus.memory.copy(), ""
        try:
            arm(bus, motion)()
        except InputError as error:
            refusal = str(error)
        assert "servos of elbow_flex is not that in" in refusal, refusal
        assert (bus.memory == before).all()


def reconnecting_after_a_power_cut():
    for servos in ((1, 2, 3, 4, 5, 6), (2,)):
        bus = Bus(1)
        bus.cut_power(*servos)
        bus.place(np.full(6, 0.6))
        with closing(arm(bus)()) as driver:
            driver.write(np.zeros(6))
            reading = driver.read()
            assert not bus.memory[list(servos), TORQUE].any() and not bus.commanded and not bus.dropped
            assert not reading.writable and not reading.blocked
            driver.open_control()
            assert driver.read().writable and bus.holding() and bus.jumps == [0] * len(servos)


def a_power_cut_under_control():
    bus = Bus(1)
    with closing(arm(bus)()) as driver:
        driver.open_control()
        driver.read()
        driver.write(np.zeros(6))
        driver.read()
        bus.cut_power(2)
        bus.place(np.full(6, 0.6))
        reading = driver.read()
        assert "shoulder_lift" in reading.blocked and not reading.writable
        driver.write(np.zeros(6))
        assert not driver.read().blocked and not bus.commanded
        driver.open_control()
        assert driver.read().writable and bus.jumps == [0]


def a_limp_servo_has_no_command():
    bus = Bus(1)
    bus.cut_power(2)
    with closing(arm(bus, motion=False)()) as driver:
        assert np.isnan(driver.read().command).tolist() == [False, True, False, False, False, False]


with tempfile.TemporaryDirectory() as folder:
    os.environ.update(HF_LEROBOT_CALIBRATION=folder, HF_HUB_OFFLINE="1")
    (saved := Path(folder, "robots", "so_follower", "arm.json")).parent.mkdir(parents=True)
    span = {"drive_mode": 0, "homing_offset": 0, "range_min": LOW, "range_max": HIGH}
    saved.write_text(json.dumps({name: {"id": index} | span for index, name in enumerate(NAMES, 1)}))
    globals()[sys.argv[1]]()
print("passed")
