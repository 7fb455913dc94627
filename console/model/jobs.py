"""A command that runs beside the window, and tells it how far it has got."""

import threading
from collections.abc import Sequence

from twindeck.comms.phrases import NOTHING, phrase, verbatim
from twindeck.console import child_processes
from twindeck.twin.errors import explained

_TIDYING_SECONDS = 3.0
_WARNING = "Warning: "


class Job:
    """The command prints a line such as ``40%`` as it goes. Its last line is its answer, or why there is none."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.percent = 0
        self.problem = NOTHING
        self.answer = ""
        self.cancelled = False
        self.warnings: list[str] = []
        self._child = child_processes.start(arguments, piped=True, errors=True)
        self._reader = threading.Thread(target=self._read, name="job", daemon=True)
        self._reader.start()

    @property
    def running(self) -> bool:
        return self._reader.is_alive() and not self.cancelled

    def cancel(self) -> None:
        """The command is given time to remove its drafts, and the window does not wait for that."""
        self.cancelled = self.cancelled or self.running
        threading.Thread(target=child_processes.end, args=(self._child, _TIDYING_SECONDS), name="cancel").start()

    def _read(self) -> None:
        try:
            last = self._follow()
        except Exception as error:
            self.problem = explained(error)
            raise
        finally:
            child_processes.end(self._child)
        if self._child.returncode and not self.cancelled:
            problem = last.removeprefix("twindeck: ") if 0 < self._child.returncode < 128 else ""
            self.problem = verbatim(problem) or phrase("it was ended")

    def _follow(self) -> str:
        assert self._child.stdout is not None
        last = ""
        with self._child.stdout as pipe:
            for last in (each.decode(errors="replace").strip() for each in pipe):
                if last.removesuffix("%").isdecimal():
                    self.percent = int(last[:-1])
                elif last.startswith(_WARNING):
                    self.warnings.append(last.removeprefix(_WARNING))
                elif not last.startswith("twindeck: "):
                    self.answer = last
        return last
