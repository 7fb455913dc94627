"""What a Universal Robots controller tells on RTDE's outputs, and which of its states forbid motion.

``ur_rtde`` can read these too, but its constructor holds Python's lock for as long as a controller stays silent.
"""

import socket
import struct
import time
from contextlib import suppress
from typing import NamedTuple

from twindeck.comms.phrases import phrase

_PORT, _VERSION, _FASTEST = 30004, 2, 500.0
_SILENCE = 1.0
_HEADER = struct.Struct(">Hc")  # the length, with this header, and the type
_DATA = struct.Struct(">xd48s48s48s48s48siiIQ")  # the recipe's number, and a ``ControllerState``
_VECTOR = struct.Struct(">6d")
_STOPPING, _STOPPED, _PLAYING = 0, 1, 2
_POWERED = 7
PROTECTIVE_STOP = phrase("the robot is in a protective stop").template
_SAFEGUARD_STOP = phrase("the robot is in a safeguard stop").template
_EMERGENCY_STOP = phrase("an emergency stop is pressed").template
_OTHER_STOP = phrase("the robot's safety system has stopped it").template
_UNPOWERED = phrase("the arm is not powered, or its brakes are on").template
_SAFETY = {
    1: "",
    2: "",  # reduced speed
    3: PROTECTIVE_STOP,
    5: _SAFEGUARD_STOP,
    6: _EMERGENCY_STOP,
    7: _EMERGENCY_STOP,
    12: _SAFEGUARD_STOP,
}


def safety_stop(mode: int) -> str:
    """Why this ``safety_mode`` forbids motion, if it does."""
    return _SAFETY.get(mode, _OTHER_STOP)


class ControllerState(NamedTuple):
    """The fields have RTDE's names."""

    timestamp: float
    actual_q: tuple[float, ...]
    actual_qd: tuple[float, ...]
    actual_current: tuple[float, ...]
    target_q: tuple[float, ...]
    joint_temperatures: tuple[float, ...]
    safety_mode: int
    robot_mode: int
    runtime_state: int
    actual_digital_input_bits: int

    @property
    def blocked(self) -> str:
        if stop := safety_stop(self.safety_mode):
            return stop
        return "" if self.robot_mode == _POWERED else _UNPOWERED

    @property
    def playing(self) -> bool:
        return self.runtime_state == _PLAYING

    @property
    def idle(self) -> bool:
        """No program is running, and none is paused."""
        return self.runtime_state in (_STOPPING, _STOPPED)

    @property
    def refusal(self) -> str:
        """Why control cannot be taken now."""
        if self.blocked or self.idle:
            return self.blocked
        doing = "running" if self.playing else "paused"
        return f"another program is {doing} on the robot's controller: stop it on the pendant first"

    @property
    def interruption(self) -> str:
        """Why our own program, once started, no longer follows targets."""
        if self.blocked or self.playing:
            return self.blocked
        return f"twindeck's program was {'stopped' if self.idle else 'paused'} on the robot's controller"


class Outputs:
    """A connection that only listens. Raises ``OSError`` when the controller hangs up or is silent for a second."""

    def __init__(self, host: str, rate: float) -> None:
        self._socket = socket.create_connection((host, _PORT), timeout=_SILENCE)
        self._buffer = bytearray()
        try:
            self._set_up(rate)
        except OSError:
            self.close()
            raise
        self._socket.setblocking(False)
        self._heard = time.monotonic()

    def receive(self) -> list[ControllerState]:
        """All that has come since the last call, oldest first. It does not wait."""
        with suppress(BlockingIOError):
            while True:
                self._fill()
        states = []
        while packet := self._next_packet():
            kind, body = packet
            if kind == b"U" and len(body) == _DATA.size:
                fields = _DATA.unpack(body)
                values = (_VECTOR.unpack(each) if isinstance(each, bytes) else each for each in fields)
                states.append(ControllerState._make(values))
        if states:
            self._heard = time.monotonic()
        elif time.monotonic() - self._heard > _SILENCE:
            raise ConnectionError("the controller has fallen silent")
        return states

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def _set_up(self, rate: float) -> None:
        if self._ask(b"V", struct.pack(">H", _VERSION)) != b"\1":
            raise ConnectionError(f"the controller does not speak version {_VERSION} of RTDE")
        recipe = struct.pack(">d", min(rate, _FASTEST)) + ",".join(ControllerState._fields).encode()
        self._ask(b"O", recipe)
        if self._ask(b"S", b"") != b"\1":
            raise ConnectionError(f"the controller refuses to send its state at {rate:g} Hz")

    def _ask(self, kind: bytes, body: bytes) -> bytes:
        self._socket.sendall(_HEADER.pack(_HEADER.size + len(body), kind) + body)
        deadline = time.monotonic() + _SILENCE
        with suppress(TimeoutError):
            while time.monotonic() < deadline:
                if (packet := self._next_packet()) is None:
                    self._fill()
                elif packet[0] == kind:  # a text message may come first
                    return packet[1]
        raise ConnectionError("the controller accepts a connection, but does not answer")

    def _fill(self) -> None:
        if not (data := self._socket.recv(1 << 16)):
            raise ConnectionError("the controller closed the connection")
        self._buffer += data

    def _next_packet(self) -> tuple[bytes, bytes] | None:
        if len(self._buffer) < _HEADER.size:
            return None
        size, kind = _HEADER.unpack_from(self._buffer)
        if size < _HEADER.size:
            raise ConnectionError("what the controller sends is not RTDE")
        if len(self._buffer) < size:
            return None
        body = bytes(self._buffer[_HEADER.size : size])
        del self._buffer[:size]
        return kind, body
