"""A console's part in taking a version across a line. It goes on beside other jobs, and out of view too."""

from collections.abc import Sequence

from twindeck.comms.phrases import NOTHING, Phrase
from twindeck.console.model.jobs import Job


class LineJob:
    def __init__(self) -> None:
        self.others: list[str] = []
        """The addresses of the console's other cells."""
        self._job: Job | None = None

    @property
    def running(self) -> bool:
        return self._job is not None and self._job.running

    def start(self, address: str, others: Sequence[str], person: str) -> None:
        self.pause()
        self._job = Job(["release", "line", "--tied", f"--as={person}", "--", address, *others])

    def pause(self) -> None:
        """The cell that is on probation goes on by itself. No further one is sent the version."""
        if self._job is not None:
            self._job.cancel()
        self._job = None

    def take_problem(self) -> Phrase:
        """Once, if it has ended badly."""
        if self._job is None or self._job.running:
            return NOTHING
        job, self._job = self._job, None
        return job.problem
