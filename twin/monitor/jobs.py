"""A command that runs beside the window, and tells it how far it has got."""

import threading
from collections.abc import Sequence

from twindeck.twin.monitor import children


class Job:
    """The command prints a line such as ``40%`` as it goes. Its last line is its answer, or why there is none."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.percent, self.problem, self.answer, self.cancelled = 0, "", "", False
        self._child = children.start(arguments, piped=True, errors=True)
        self._reader = threading.Thread(target=self._read, name="job", daemon=True)
        self._reader.start()

    @property
    def running(self) -> bool:
        return self._reader.is_alive()

    def cancel(self) -> None:
        self.cancelled = self.running
        children.end(self._child, 0.08)
        self._reader.join()

    def _read(self) -> None:
        assert self._child.stdout is not None
        last = ""
        with self._child.stdout as pipe:
            for last in (each.decode(errors="replace").strip() for each in pipe):
                if last.removesuffix("%").isdecimal():
                    self.percent = int(last[:-1])
                elif not last.startswith("twindeck: "):
                    self.answer = last
        children.end(self._child)
        if self._child.returncode and not self.cancelled:
            self.problem = last.removeprefix("twindeck: ") if self._child.returncode > 0 else "it was ended"
