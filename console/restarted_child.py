"""A child process that is started again whenever it ends or hangs. It shows by a ``Pulse`` that it works."""

import math
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, cast

from twindeck.console.child_processes import command, end

PULSE_SECONDS = 1.0
_HUNG_PULSES = 10
_STARTING_PULSES = 60
_SETTLED_PULSES = 60
_CLOSING_SECONDS = 5.0
_SOONEST_RESTART = 0.2
_LATEST_RESTART = 60.0
_ENDED_FROM_OUTSIDE = (0, -signal.SIGTERM, -9)


class Pulse:
    """In the child: an empty line on its standard output."""

    def __init__(self) -> None:
        self._sent = -math.inf

    def beat(self) -> None:
        """Call it in each turn of the loop that must not hang."""
        if time.monotonic() - self._sent > PULSE_SECONDS:
            self._sent = time.monotonic()
            with suppress(OSError):  # the parent has gone
                print(flush=True)


class RestartedChild:
    """Runs ``twindeck ARGUMENTS``, which must include ``--tied``. One that keeps failing is tried ever less often."""

    def __init__(self, arguments: Sequence[str], *, quiet: bool = True) -> None:
        self.begun = threading.Event()
        """Set once the first child works, or has failed to."""
        self._command = command(arguments)
        self._quiet = quiet
        self._closing = threading.Event()
        self._starting = threading.Lock()
        self._patience = _HUNG_PULSES
        self._pulses = self._missed = 0
        self.child = self._start()
        self._restarts = threading.Thread(target=self._restart, name="restarts", daemon=True)
        self._watchdog = threading.Thread(target=self._end_hung, name="watchdog", daemon=True)
        self._restarts.start()
        self._watchdog.start()

    def hang_up(self) -> None:
        """Lets it begin to end, so that many can do so at once."""
        with self._starting:
            if not self._closing.is_set():
                self._closing.set()
                self.child.terminate()

    def close(self) -> None:
        self.hang_up()
        self._watchdog.join()
        self._restarts.join(_CLOSING_SECONDS)
        end(self.child, 0.0)

    def _start(self) -> "subprocess.Popen[bytes]":
        """Its own group keeps Ctrl-C from it. It stays in this session, so the system ends a frozen orphan."""
        self._pulses = self._missed = 0
        return subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)

    def _restart(self) -> None:
        pause = _SOONEST_RESTART
        while True:
            self._listen()
            failed = self.child.wait() not in _ENDED_FROM_OUTSIDE and self._pulses < _SETTLED_PULSES
            pause = min(4 * pause, _LATEST_RESTART) if failed else _SOONEST_RESTART
            self.begun.set()
            self._closing.wait(pause)
            with self._starting, suppress(OSError):  # the next turn tries again
                if self._closing.is_set():
                    return
                end(self.child)
                self.child = self._start()

    def _listen(self) -> None:
        """Until the child ends."""
        output = cast(IO[bytes], self.child.stdout)
        if output.closed:
            return
        with output:
            for line in output:
                if not line.strip():
                    self._pulses += 1
                    self._missed = 0
                    self.begun.set()
                elif not self._quiet:
                    with suppress(OSError):
                        print(line.decode(errors="replace").rstrip(), flush=True)

    def _end_hung(self) -> None:
        """It counts its own turns and not seconds, since this process may have been frozen too."""
        while not self._closing.wait(PULSE_SECONDS):
            with self._starting:
                self._missed += 1
                allowed = self._patience if self._pulses else max(self._patience, _STARTING_PULSES)
                if self._missed > allowed and self.child.poll() is None:
                    self.child.kill()
                    # One that hangs so soon may only be slow to load a large model.
                    self._patience = 2 * self._patience if self._pulses < _HUNG_PULSES else _HUNG_PULSES
