"""Pretended robots behind the real drivers and real sockets, which keep in step with simulated time."""

import json
import runpy
import socket
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import zmq
from pretend_cell import RATE, PretendRobot

from twindeck.comms.address import Address
from twindeck.twin.drivers.registry import opener
from twindeck.twin.spec.cell import Connection

ROOT = Path(__file__).parents[2]
_PATIENCE = 3.0


@cache
def _script(path):
    return runpy.run_path(ROOT / path)


class InStep:
    """A driver whose ``read`` waits for the robot's next word, for as long as there is one to come."""

    def __init__(self, driver, robot):
        self._driver, self._robot = driver, robot

    def __getattr__(self, name):
        own = getattr(self._driver, name)

        def write(targets):
            own(targets)
            self._robot.await_target()

        return write if name in ("write", "write_servos") else own

    def read(self):
        deadline = time.monotonic() + _PATIENCE
        self._robot.speak()
        while (reading := self._driver.read()) is None and self._robot.talking and time.monotonic() < deadline:
            time.sleep(0.0002)
            self._robot.speak()
        return reading


class ZmqRobot(PretendRobot):
    reading_age = 2  # a newer state may still be in the socket

    def __init__(self, joints, position):
        super().__init__(joints, position)
        self._address, self._context = Address.unused(), None
        self._bind()

    def open_driver(self):
        connection = Connection("zmq", True, RATE, {"address": str(self._address)})
        return InStep(opener(connection, self.joints)(), self)

    def speak(self):
        self._hear()
        if self.talking:
            state = {"time": self.time, "name": self.joints, "position": self.position.tolist()}
            state["blocked"] = "a protective stop" * self.stopped
            self._states.send_multipart([b"joint_states", json.dumps(state).encode()])

    def await_target(self):
        if not self._targets.closed:
            self._targets.poll(1000)
        self._hear()

    def hang_up_on_targets(self):
        """The states go on."""
        self._targets.close(0)
        time.sleep(0.05)

    def listen(self):
        self._targets = self._context.socket(zmq.SUB)
        self._targets.bind(self._address.beside(1).endpoint)
        self._targets.subscribe(b"joint_targets")

    def unplug(self, silent=False):
        super().unplug(silent)
        if not silent:
            self.close()

    def plug(self):
        self._hear()
        super().plug()
        if self._context is None:
            self._bind()

    def close(self):
        if self._context is not None:
            self._context.destroy(0)
        self._context = None

    def _bind(self):
        self._context = zmq.Context()
        self._states = self._context.socket(zmq.PUB)
        self._states.bind(self._address.endpoint)
        self.listen()

    def _hear(self):
        while not self._targets.closed and self._targets.poll(0):
            target = json.loads(self._targets.recv_multipart()[1])["position"]
            if self.talking:
                self.receive(target)


class UrRobot:
    """The mock controller has a clock of its own, so these sequences take real time."""

    may_skip, can_be_held, held = 5, False, False

    def __init__(self, joints, position):
        self.joints = joints[:6]
        self._controller = controller = _script("tests/twin/drivers/rigs/rtde.py")["Controller"]()
        self.executed, self.talking = controller.executed, True
        self.place, self.close = controller.place, controller.close
        self.place(position[:6])

    @property
    def position(self):
        return self._controller.position

    def open_driver(self):
        return opener(Connection("ur", True, RATE, {"host": self._controller.host}), self.joints)()

    def cycle(self, now):
        time.sleep(1 / RATE)

    def drain(self):
        time.sleep(2 / RATE)

    def stop(self, stopped):
        self._controller.stop(stopped, safeguard=len(self.executed) % 2)
        self.drain()

    def unplug(self, silent=False):
        self._controller.unplug(silent)

    def plug(self):
        self._controller.plug()


class TextRobot(PretendRobot):
    """For the manual's example of a driver. It has no way to be silent but to hang up."""

    def __init__(self, joints, position):
        super().__init__(joints, position)
        self._listener, self._peers = socket.create_server(("127.0.0.1", 0)), []

    def open_driver(self):
        if not self.talking:
            raise ConnectionRefusedError
        options = dict(zip(("host", "port"), self._listener.getsockname(), strict=True))
        driver = _script("docs/examples/text_driver.py")["TextRobot"](Connection("text", options=options), self.joints)
        driver._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        driver._socket.settimeout(_PATIENCE)
        self._peers.append(peer := self._listener.accept()[0])
        threading.Thread(target=self._serve, args=(peer,), daemon=True).start()
        return driver

    def unplug(self, silent=False):
        super().unplug()
        while self._peers:
            with suppress(OSError):
                self._peers.pop().shutdown(socket.SHUT_RDWR)

    def close(self):
        self.unplug()
        self._listener.close()

    def _serve(self, peer):
        with peer, peer.makefile() as lines, suppress(OSError):
            for line in lines:
                verb, *values = line.split()
                if verb == "set":
                    self.receive(np.radians(np.array(values, float)))
                else:
                    words = "stopped" if self.stopped else "ok", *map(str, np.degrees(self.position))
                    peer.sendall(" ".join(words).encode() + b"\n")
