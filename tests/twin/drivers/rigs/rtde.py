"""A Universal Robots controller, as far as ``ur_rtde`` uses one: RTDE, the script port and the dashboard.

It does not interpret URScript. A script that arrives is taken to be ``ur_rtde``'s, whose main loop is imitated: it
looks at the input registers once a cycle, so a command that is overwritten within the cycle is never seen. Where the
real behaviour is unknown it takes the worse: a paused program keeps its target, and its watchdog does not fire.
"""

import itertools
import os
import selectors
import socket
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

RTDE, SCRIPT, DASHBOARD = 30004, 30003, 29999
STOPPED, PLAYING, PAUSED = 1, 2, 4
NORMAL, PROTECTIVE_STOP, SAFEGUARD_STOP = 1, 3, 5
NO_COMMAND, SERVOJ, SERVO_STOP, SET_WATCHDOG, STOP_SCRIPT = 0, 11, 16, 35, 255
READY, DONE = 1, 2
COMMAND, ANSWER = "input_int_register_0", "output_int_register_0"
CYCLE = 0.008
_FORMATS = {"DOUBLE": "d", "INT32": "i", "UINT32": "I", "UINT64": "Q", "VECTOR6D": "6d"}
_HOSTS = itertools.count()


def _type(name):
    if name == "timestamp" or "double_register" in name:
        return "DOUBLE"
    if name in ("actual_digital_input_bits", "actual_digital_output_bits"):
        return "UINT64"
    if name.endswith("_mode") or "int_register" in name:
        return "INT32"
    return "UINT32" if name.endswith(("_bits", "_state")) else "VECTOR6D"


def _layout(names):
    return ">B" + "".join(_FORMATS[_type(name)] for name in names)


@dataclass
class Client:
    port: int
    buffer: bytes = b""
    outputs: list = field(default_factory=list)
    inputs: list = field(default_factory=list)
    every: int = 1
    started: bool = False


@dataclass
class Program:
    ours: bool
    paused: bool = False
    target: np.ndarray | None = None
    busy: bool = False
    watchdog: float = np.inf


class Controller:
    """``frames`` yields outputs to send in place of its own, one for each cycle.

    ``executed`` has (target, the position just before) for each servoJ, and for each cycle in which an old target
    moved the arm. ``events`` has what happened to programs.
    """

    def __init__(self, frames=None):
        third, fourth = divmod(os.getpid() % 60000 + 257, 256)
        self.host = f"127.{next(_HOSTS) % 250 + 1}.{third}.{fourth}"  # the client's ports are fixed
        self.frames = frames or itertools.repeat({})
        self.position = np.zeros(6)
        self.executed, self.events = [], []
        self.program = None
        self.safety_mode = NORMAL
        self.remote = True
        self._registers = {COMMAND: NO_COMMAND, ANSWER: 0}
        self._fed = 0.0
        self._new_input = self._silent = self._closed = False
        self._selector, self._lock = selectors.DefaultSelector(), threading.Lock()
        self.plug()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def where(self):
        return self.host

    def get(self, name):
        """An attribute, for a test that keeps the controller in another process."""
        return getattr(self, name)

    def place(self, position):
        """By hand. An arm that is being servoed cannot be moved, so that program is first stopped on the pendant."""
        with self._lock:
            if self.program and self.program.target is not None and not self.program.paused:
                self._end("stopped on the pendant")
            self.position = np.array(position, float)

    def targets(self):
        return self.executed[-1][0] if self.executed else None

    def stop(self, stopped, safeguard=False):
        """Either kind pauses the program. It resumes by itself at the end of a safeguard stop only."""
        with self._lock:
            if self.program and (stopped or self.safety_mode == SAFEGUARD_STOP):
                self.program.paused = stopped
                self._fed = time.monotonic()
            kind = SAFEGUARD_STOP if safeguard else PROTECTIVE_STOP
            self.safety_mode = kind if stopped else NORMAL
        return True

    def run_other_program(self, paused=False):
        if self.program and self.program.ours:
            self.end_program()
            time.sleep(10 * CYCLE)  # one program never follows another within a cycle
        with self._lock:
            self.program = Program(ours=False, paused=paused)

    def end_program(self):
        with self._lock:
            self._end("stopped on the pendant")

    def set_inputs(self, bits):
        self._registers["actual_digital_input_bits"] = bits

    def set_remote(self, remote):
        self.remote = remote

    def holding(self):
        return not any(event.startswith("other") for event in self.events)

    def unplug(self, silent=False):
        """Hangs up and refuses. If ``silent``, connections stay and are accepted, and what is sent arrives later."""
        with self._lock:
            self._silent = silent
            if not silent:
                for key in list(self._selector.get_map().values()):
                    self._drop(key.fileobj)

    def plug(self):
        with self._lock:
            self._silent = False
            if not self._selector.get_map():
                for port in (RTDE, SCRIPT, DASHBOARD):
                    self._selector.register(socket.create_server((self.host, port)), selectors.EVENT_READ, port)

    def close(self):
        self._closed = True
        self._thread.join()
        self.unplug()
        self._selector.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _run(self):
        due = time.monotonic()
        for tick, frame in enumerate(self.frames):
            due = max(due + CYCLE, time.monotonic())
            while (left := due - time.monotonic()) > 0:
                if self._silent:
                    time.sleep(left)
                elif self._selector.select(left):
                    with self._lock:
                        self._serve()
            if self._closed:
                return
            with self._lock:
                self._serve()
                self._step()
                self._stream(tick, frame)

    def _step(self):
        program, command = self.program, self._registers[COMMAND]
        new_input, self._new_input = self._new_input, False
        if not program or not program.ours or program.paused:
            return
        if time.monotonic() - self._fed > program.watchdog:
            self._end("stopped by the watchdog")
            return
        values = [self._registers.get(f"input_double_register_{index}", 0.0) for index in range(6)]
        if command in (NO_COMMAND, SERVOJ):
            self._registers[ANSWER] = READY
            program.busy = False
            if command == SERVOJ:
                program.target = np.array(values)
        elif not program.busy:
            self._registers[ANSWER] = DONE
            program.busy = True
            if command == SET_WATCHDOG:
                program.watchdog = 1 / values[0]
                self.events.append("watchdog armed")
            elif command == SERVO_STOP:
                program.target = None
            elif command == STOP_SCRIPT:
                self._end("ended")
                return
        new_target = new_input and command == SERVOJ
        if program.target is not None and (new_target or (program.target != self.position).any()):
            self.executed.append((program.target, self.position))
            self.position = program.target

    def _end(self, how):
        if self.program:
            self.events.append(f"{'our' if self.program.ours else 'other'} program {how}")
        self.program = None

    def _stream(self, tick, frame):
        runtime_state = STOPPED if not self.program else PAUSED if self.program.paused else PLAYING
        state = {
            "timestamp": 500 + tick * CYCLE,
            "actual_q": self.position,
            "target_q": self.position,
            "safety_mode": self.safety_mode,
            "safety_status_bits": 1 << (self.safety_mode - 1),
            "robot_mode": 7,
            "robot_status_bits": 3 if runtime_state == PLAYING else 1,
            "runtime_state": runtime_state,
        }
        state |= self._registers | frame
        for key in list(self._selector.get_map().values()):
            client = key.data
            if isinstance(client, Client) and client.started and not self._silent and tick % client.every == 0:
                values = []
                for name in client.outputs:
                    values += [*state.get(name, [0] * 6)] if _type(name) == "VECTOR6D" else [state.get(name, 0)]
                self._send(key.fileobj, b"U", struct.pack(_layout(client.outputs), 1, *values))

    def _serve(self):
        while not self._silent and (ready := self._selector.select(0)):
            for key, _ in ready:
                if isinstance(key.data, Client):
                    self._receive(key.fileobj, key.data)
                else:
                    self._accept(key.fileobj, key.data)

    def _accept(self, listener, port):
        peer, _ = listener.accept()
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer.setblocking(False)
        self._selector.register(peer, selectors.EVENT_READ, Client(port))
        if port == DASHBOARD:
            self._write(peer, b"Connected: Universal Robots Dashboard Server\n")

    def _receive(self, peer, client):
        data = b""
        with suppress(OSError):
            data = peer.recv(1 << 20)
        if not data:
            self._drop(peer)
            return
        client.buffer += data
        if client.port == SCRIPT and client.buffer.endswith(b"\nend\n"):
            client.buffer = b""
            self._load_script()
        while client.port == DASHBOARD and b"\n" in client.buffer:
            line, client.buffer = client.buffer.split(b"\n", 1)
            self._write(peer, self._dashboard(line.decode()).encode() + b"\n")
        while client.port == RTDE and len(client.buffer) >= max(3, size := int.from_bytes(client.buffer[:2])):
            packet, client.buffer = client.buffer[:size], client.buffer[size:]
            self._rtde(peer, client, packet[2:3], packet[3:])

    def _load_script(self):
        if self.remote and self.safety_mode == NORMAL:
            self._end("replaced")
            self.program = Program(ours=True)
            self.events.append("our program started")

    def _dashboard(self, line):
        if line == "stop":
            self._end("stopped from the dashboard")
        return {
            "PolyscopeVersion": "URSoftware 5.11.0.108249 (Jun 01 2021)",
            "get serial number": "20215500001",
            "is in remote control": str(self.remote).lower(),
            "stop": "Stopped",
        }[line]

    def _rtde(self, peer, client, kind, body):
        if kind == b"U":
            names = client.inputs[body[0] - 1]
            self._registers.update(zip(names, struct.unpack(_layout(names), body)[1:], strict=False))
            self._fed, self._new_input = time.monotonic(), True
        elif kind == b"O":
            client.every = max(1, int(1 / struct.unpack(">d", body[:8])[0] / CYCLE))
            client.outputs = body[8:].decode().strip(",").split(",")
            self._send(peer, kind, b"\1" + ",".join(map(_type, client.outputs)).encode())
        elif kind == b"I":
            client.inputs.append(names := body.decode().strip(",").split(","))
            self._send(peer, kind, bytes([len(client.inputs)]) + ",".join(map(_type, names)).encode())
        else:
            client.started = kind == b"S"
            self._send(peer, kind, struct.pack(">4I", 5, 11, 0, 0) if kind == b"v" else b"\1")

    def _send(self, peer, kind, body):
        self._write(peer, struct.pack(">Hc", len(body) + 3, kind) + body)

    def _write(self, peer, data):
        with suppress(OSError):  # the next read finds that it has gone
            peer.sendall(data)

    def _drop(self, peer):
        self._selector.unregister(peer)
        peer.close()
