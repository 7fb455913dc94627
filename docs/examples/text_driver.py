"""A driver of your own, for a robot that answers "get" with a line of degrees, and takes "set" with another."""

import socket
import time

import numpy as np

from twindeck.twin.driver import Reading


class TextRobot:
    def __init__(self, connection, joints):
        self.joints = joints
        self._socket = socket.create_connection((connection.options["host"], connection.options["port"]), timeout=0.1)
        self._lines = self._socket.makefile()

    def read(self):
        self._socket.sendall(b"get\n")
        state, *degrees = self._lines.readline().split() or ["gone"]
        if state == "gone":
            raise ConnectionError("the robot hung up")
        unknown, blocked = np.full(len(self.joints), np.nan), "" if state == "ok" else "the robot has stopped itself"
        return Reading(time.monotonic(), np.radians(np.array(degrees, float)), unknown, unknown, blocked=blocked)

    def write(self, targets):
        self._socket.sendall(f"set {' '.join(map(str, np.degrees(targets)))}\n".encode())

    def close(self):
        self._lines.close()
        self._socket.close()
