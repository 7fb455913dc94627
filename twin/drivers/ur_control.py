"""Control of a Universal Robots arm, in a child process, because ``ur_rtde`` blocks and holds Python's lock.

The child reads stamped targets on its standard input, and ends its program on the controller when that closes, as it
does when the agent dies. It writes an empty line once it has control, and a line with the cause when it has not.
"""

import os
import select
import signal
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from dashboard_client import DashboardClient
from rtde_control import RTDEControlInterface

from twindeck.twin.drivers.ur_outputs import ControllerState, Outputs

_TARGET = struct.Struct("7d")  # when it was written, and six angles
_STATUS_RATE = 125.0
_LOOKAHEAD, _GAIN = 0.04, 600.0
_OPENING_SECONDS, _CALL_SECONDS = 6, 2


def watchdog_seconds(period: float) -> float:
    return max(0.1, 3 * period)


class ControlProcess:
    """The agent's end. Only ``close`` waits."""

    def __init__(self, host: str, period: float) -> None:
        commands, self._targets = os.pipe()
        self._reports, reports = os.pipe()
        os.set_blocking(self._targets, False)
        os.set_blocking(self._reports, False)
        self._said = b""
        self.released = False
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, host, str(period)],
                stdin=commands,
                stdout=reports,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl+C must leave it the time to end its program
            )
        finally:
            os.close(commands)
            os.close(reports)

    @property
    def opened(self) -> bool:
        """As of the last call of ``failure``."""
        return self._said.startswith(b"\n")

    @property
    def ended(self) -> bool:
        return self._process.poll() is not None

    def failure(self) -> str:
        """Why control could not be had, or is lost."""
        ended = self.ended
        with suppress(BlockingIOError):
            self._said += os.read(self._reports, 4096)
        cause = self._said.decode(errors="replace").strip()
        if cause or not ended:
            return cause
        if self._process.returncode == -signal.SIGALRM:
            return "the robot's controller does not answer on the control connection"
        return "the process that controls the robot has ended"

    def send(self, targets: Sequence[float]) -> None:
        with suppress(BlockingIOError, BrokenPipeError):  # ``failure`` or the controller's watchdog will tell
            os.write(self._targets, _TARGET.pack(time.monotonic(), *targets))

    def release(self) -> None:
        if not self.released:
            self.released = True
            os.close(self._targets)

    def close(self) -> None:
        self.release()
        try:
            self._process.wait(_CALL_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        os.close(self._reports)


class _NoControl(Exception):
    pass


class _Servo:
    """The child's end. The alarm signal kills it if the library hangs, even with Python's lock held."""

    def __init__(self, host: str, period: float) -> None:
        signal.alarm(_OPENING_SECONDS)
        self._host = host
        self._period = period
        self._outputs = Outputs(host, _STATUS_RATE)
        self._newest: tuple[float, ...] | None = None
        self._check_vacant()
        # With its default flags the library stops whatever program is running, and again whenever it reconnects.
        self._control = RTDEControlInterface(host, _STATUS_RATE, RTDEControlInterface.FLAG_NO_WAIT)
        self._check_vacant()
        self._take_input()
        self._control.reuploadScript()
        self._ours = True  # whether the program on the controller is, until it is seen to end
        while (state := self._next_states()[-1]).idle:
            if state.blocked:
                raise _NoControl(state.blocked)
        while state.playing and not self._control.isProgramRunning():  # the library has a stream of its own
            state = self._next_states()[-1]

    def follow(self) -> None:
        armed, patience = False, watchdog_seconds(self._period)
        while True:
            signal.alarm(_CALL_SECONDS)
            select.select([sys.stdin, self._outputs], [], [], patience)
            self._check_playing(self._outputs.receive())
            self._take_input()
            if self._newest is None:
                continue
            if not armed:  # this takes a few cycles, so the target is looked at again
                armed = self._control.setWatchdog(1 / patience)
                continue
            (written, *targets), self._newest = self._newest, None
            if time.monotonic() - written < patience:
                # It feeds the watchdog. A kick would overwrite it in the register that the script polls.
                self._control.servoJ(targets, 0.0, 0.0, self._period, _LOOKAHEAD, _GAIN)

    def end_program(self) -> None:
        """A paused one must go too, or it would resume with the target that it had."""
        signal.alarm(_CALL_SECONDS)
        with suppress(_NoControl):
            self._check_playing(self._outputs.receive())
        if self._ours and self._control.servoStop():
            self._control.stopScript()
            return
        with suppress(_NoControl):
            self._check_playing(self._next_states())
        if self._ours:
            dashboard = DashboardClient(self._host)
            dashboard.connect()
            dashboard.stop()

    def _next_states(self) -> list[ControllerState]:
        while not (states := self._outputs.receive()):
            select.select([self._outputs], [], [], _CALL_SECONDS)
        return states

    def _check_vacant(self) -> None:
        self._outputs.receive()
        if refusal := self._next_states()[-1].refusal:
            raise _NoControl(refusal)

    def _check_playing(self, states: Sequence[ControllerState]) -> None:
        if any(state.idle for state in states):
            self._ours = False
        for state in states:
            if state.interruption:
                raise _NoControl(state.interruption)

    def _take_input(self) -> None:
        while select.select([sys.stdin], [], [], 0)[0]:
            if not (data := os.read(sys.stdin.fileno(), 64 * _TARGET.size)):
                raise _NoControl("control was given up")
            self._newest = _TARGET.unpack(data[-_TARGET.size :])


def _run(host: str, period: float, report: Callable[[str], None]) -> None:
    try:
        servo = _Servo(host, period)
    except _NoControl as error:
        return report(str(error))
    except (OSError, RuntimeError) as error:
        return report(f"the robot's controller refuses control: {error}")
    report("")
    try:
        servo.follow()
    except _NoControl as error:
        report(str(error))
    except (OSError, RuntimeError, ValueError) as error:
        report(f"control of the robot is lost: {error}")
    with suppress(OSError, RuntimeError):  # the watchdog is left to end it
        servo.end_program()
    os._exit(0)  # the library's destructor sleeps for half a second


def _main() -> None:
    reports = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # the library prints

    def report(text: str) -> None:
        with suppress(BrokenPipeError):
            os.write(reports, " ".join(text.split()).encode() + b"\n")

    _run(sys.argv[1], float(sys.argv[2]), report)


if __name__ == "__main__":
    _main()
