"""The output half of a Universal Robots controller: RTDE's handshake, then a stream of whatever ``frames`` yields."""

import itertools
import os
import socket
import socketserver
import struct
import threading
import time
from contextlib import suppress

import numpy as np

_TYPES = {"timestamp": ("DOUBLE", "d"), "safety_mode": ("INT32", "i"), "robot_mode": ("INT32", "i")}
_VECTOR = "VECTOR6D", "6d"


class Controller(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, frames=None):
        self.host = "127.1.{}.{}".format(*divmod(os.getpid() % 60000 + 257, 256))  # the client's port is fixed
        super().__init__((self.host, 30004), _Session)
        self.frames, self.asked, self.plugged = frames or itertools.repeat({}), set(), True
        self.state = {"safety_mode": 1, "robot_mode": 7}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def where(self):
        return self.host

    def place(self, position):
        self.state["actual_q"] = position

    def targets(self):
        return np.zeros(6) if self.asked & {b"I", b"U"} else None

    def stop(self, stopped):
        self.state["safety_mode"] = 3 if stopped else 1
        return True

    def holding(self):
        return self.asked <= {b"V", b"v", b"O", b"S", b"P"}

    def unplug(self):
        self.plugged = False

    def __exit__(self, *_):
        self.unplug()
        self.shutdown()
        self.server_close()


class _Session(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError, struct.error):
            while self.server.plugged:
                size, kind = struct.unpack(">Hc", self.request.recv(3, socket.MSG_WAITALL))
                body = self.request.recv(size - 3, socket.MSG_WAITALL) if size > 3 else b""
                self.server.asked.add(kind)
                if kind == b"O":
                    (rate,), names = struct.unpack(">d", body[:8]), body[8:].decode().strip(",").split(",")
                    self._send(kind, b"\1" + ",".join(_TYPES.get(name, _VECTOR)[0] for name in names).encode())
                else:
                    self._send(kind, struct.pack(">4I", 5, 11, 0, 0) if kind == b"v" else b"\1")
                if kind == b"S":
                    self._stream(names, rate)
                    break

    def _stream(self, names, rate):
        began, layout = time.monotonic(), ">B" + "".join(_TYPES.get(name, _VECTOR)[1] for name in names)
        for tick, frame in enumerate(self.server.frames):
            if not self.server.plugged:
                return
            state = {"timestamp": 500 + tick / rate} | self.server.state | frame
            values = [value for name in names for value in np.ravel(state.get(name, np.zeros(6))).tolist()]
            self._send(b"U", struct.pack(layout, 1, *values))
            time.sleep(max(0.0, began + (tick + 1) / rate - time.monotonic()))

    def _send(self, kind, body):
        self.request.sendall(struct.pack(">Hc", len(body) + 3, kind) + body)
