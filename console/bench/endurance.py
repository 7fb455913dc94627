"""Days of a cell, with faults, restarts and rotation, through agent, monitor and window as fast as they take it.

A run has 72 steps, and prints a mark after each. Ctrl-C ends it early, with the figures so far.
"""

import math
import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil
from msgspec.structs import replace

from twindeck.comms.address import Address
from twindeck.console.bench import endurance_cell as cell
from twindeck.console.bench.endurance_tally import Tally, WindowReport
from twindeck.console.bench.endurance_window import DRAW_SECONDS, operate
from twindeck.console.bench.figure import Figure
from twindeck.console.child_processes import closing_event
from twindeck.console.restarted_child import RestartedChild
from twindeck.twin.errors import InputError
from twindeck.twin.history.spill import HISTORY_SECONDS
from twindeck.twin.monitor.logbook import Logbook
from twindeck.twin.settings import Settings
from twindeck.twin.storage import home

_STEPS = 72
_NAMES = ("agent", "monitor", "window")
_UNBROKEN = range(12, 66)
"""The steps without a restart. At each one before and after them, one process is killed."""
_SHIFT_STEPS = 8
_DOWN_SECONDS = {"agent": 5.0, "monitor": 60.0, "window": 60.0}
_KILLED_AT = {"agent": 20.0, "monitor": -20.0, "window": -20.0}
"""Seconds after the onset of a fault."""
_BUDGET_AN_HOUR = 4e6  # bytes
_LEAST_BUDGET = 20e6
_FLUSH_SECONDS = 2.0
_PATIENCE_SECONDS = 90.0
_LOOK_SECONDS = 2.0
_PROCESSES = multiprocessing.get_context("spawn")


class _Usage(NamedTuple):
    megabytes: float
    files: int
    threads: int
    cpu_seconds: float

    @classmethod
    def of(cls, process: psutil.Process) -> "_Usage":
        """Without the pages of libraries, which the system takes away and gives back, and so could hide a leak."""
        memory = process.memory_info()
        cpu_seconds = sum(process.cpu_times()[:2])
        return cls((memory.rss - memory.shared) / 1e6, process.num_fds(), process.num_threads(), cpu_seconds)


class _EnduranceRig:
    """The monitor is ``twindeck monitor``, which is started again as on a line."""

    def __init__(self, seconds: float) -> None:
        self.line = cell.Line(Address.unused(), round(time.time() - seconds))
        self.tally = Tally(self.line)
        self.most_disk = 0
        self.logbook = home() / "logbooks" / "gantry"
        self._cell = cell.write_cell(home() / "gantry")
        self._looked = -math.inf
        self._monitor = RestartedChild(["monitor", str(self.line.address), "--tied", f"--logbook={self.logbook}"])
        self._start_agent(0.0)
        self._start_window()

    def usage(self) -> dict[str, _Usage]:
        return {name: _Usage.of(process) for name, process in self._processes().items()}

    def run_to(self, moment: float) -> None:
        while (reached := self.line.reached.value) < moment:
            self._wait(lambda: self.line.reached.value > reached, f"the cell stands still at {reached:.0f} s")

    def tell(self, verb: str, text: str = "") -> WindowReport:
        self._orders.send((verb, text))
        self._wait(self._orders.poll, f"the window does not answer to {verb!r}")
        report: WindowReport = self._orders.recv()
        return report

    def stand_still(self, moment: float) -> None:
        """The clock stops there until all is flushed, since half a second of ours would be a minute of the cell's."""
        line = self.line
        line.until.value = moment
        self.run_to(moment)
        self._wait(lambda: line.shown.value > line.reached.value - 1, "the window does not catch up")
        time.sleep(_FLUSH_SECONDS)

    def restart(self, name: str) -> None:
        """By a kill. The next fault begins while the monitor or the window is down, or has the agent's kill in it."""
        line = self.line
        turn = math.ceil((line.reached.value + 5 * cell.AHEAD_SECONDS) / cell.FAULT_EVERY - 0.5)
        self.stand_still((turn + 0.5) * cell.FAULT_EVERY + _KILLED_AT[name])
        killed = line.reached.value
        back = killed + _DOWN_SECONDS[name]
        sent = list(line.sent)
        self._processes()[name].kill()
        if name == "agent":
            self._agent.join()
            self._start_agent(back)
        else:
            line.unwatched_until.value = line.until.value = back
            self.run_to(back)
        if name == "monitor":
            self.tally.unheard += [now - before for now, before in zip(line.sent, sent, strict=True)]
        if name == "window":
            self._window.join()
            self._start_window()
        else:
            self.tally.gaps.append((killed, back))
        line.until.value = math.inf
        self.run_to(back + 2 * cell.AHEAD_SECONDS)

    def close(self) -> None:
        for process in (self._window, self._agent):
            process.kill()
            process.join()
        self._monitor.close()

    def _processes(self) -> dict[str, psutil.Process]:
        pids = self._agent.pid, self._monitor.child.pid, self._window.pid
        return dict(zip(_NAMES, map(psutil.Process, pids), strict=True))

    def _wait(self, done: Callable[[], object], problem: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not done():
            failed = any((each.exitcode or 0) > 0 for each in (self._agent, self._window))
            if failed or time.monotonic() > deadline:
                raise InputError(problem)
            if time.monotonic() - self._looked > _LOOK_SECONDS:
                self._looked = time.monotonic()
                self.tally.read_parts()
                self.most_disk = max(self.most_disk, self._disk())
            time.sleep(0.05)

    def _disk(self) -> int:
        """Every file in the data folder, and those without a name that a process has open."""
        paths = list(home().rglob("*"))
        with suppress(psutil.Error, OSError):  # one is being started again
            links = [link for each in self._processes().values() for link in Path(f"/proc/{each.pid}/fd").iterdir()]
            paths += [link for link in links if link.resolve().is_relative_to(home().resolve())]
        sizes = {}
        for path in paths:
            with suppress(OSError):
                status = path.stat()
                sizes[status.st_ino] = status.st_size
        return sum(sizes.values())

    def _start_agent(self, start: float) -> None:
        self._agent = _PROCESSES.Process(target=cell.serve_cell, args=(self._cell, self.line, start), daemon=True)
        self._agent.start()

    def _start_window(self) -> None:
        self._orders, theirs = _PROCESSES.Pipe()
        self._window = _PROCESSES.Process(target=operate, args=(self.line, theirs), daemon=True)
        self._window.start()


def run(hours: int = 8) -> Iterator[Figure]:
    interrupted = closing_event()
    budget = max(hours * _BUDGET_AN_HOUR, _LEAST_BUDGET)
    Settings(budget=budget / 1e9).write()
    unbroken: list[dict[str, _Usage]] = []
    restarts = 0
    with closing(_EnduranceRig(3600 * hours)) as rig:
        for step in range(1, _STEPS + 1):
            rig.run_to(3600 * hours * step / _STEPS)
            usage = rig.usage()
            yield _mark(rig, usage)
            if step in _UNBROKEN:
                unbroken.append(usage)
            if interrupted.is_set() or step == _STEPS:
                break
            _act(rig, step)
            if step not in _UNBROKEN:
                rig.tally.reports.append(rig.tell("report"))
                rig.restart(_NAMES[restarts % len(_NAMES)])
                restarts += 1
        rig.stand_still(rig.line.reached.value + 5 * cell.AHEAD_SECONDS)
        rig.tally.reports.append(rig.tell("report"))
    flowed = (
        f"two joints at {cell.RATE} Hz, a picture every {cell.PICTURE_SECONDS} s, a part every {cell.PART_SECONDS} s, "
        f"a fault every {cell.FAULT_EVERY} s and a drawing every {DRAW_SECONDS:.0f} s; {restarts} kills"
    )
    yield Figure("Simulated time", rig.line.reached.value / 3600, "h", at_least=hours, note=flowed)
    yield from _flatness(unbroken, hours / _STEPS)
    removed = sum(not each.exists() for each in rig.tally.parts)
    note = f"of {budget / 1e6:g} MB, which removed {removed} of {len(rig.tally.parts)} parts"
    yield Figure("Most disk, with temporary files, against the budget", rig.most_disk / budget, at_most=1, note=note)
    with closing(Logbook(rig.logbook)) as logbook:
        yield from rig.tally.figures(logbook.store)


def _act(rig: _EnduranceRig, step: int) -> None:
    """Every other note is saved as an incident."""
    rig.tally.notes.append(f"step {step}")
    rig.tell("mark" if step % 2 else "note", rig.tally.notes[-1])
    if step % _SHIFT_STEPS == 0:
        rig.tally.reports.append(rig.tell("hand over", f"shift {step // _SHIFT_STEPS + 1}"))


def _mark(rig: _EnduranceRig, usage: dict[str, _Usage]) -> Figure:
    told = [
        f"{name} {each.megabytes:.1f} MB, {each.files} files, {each.threads} threads, {each.cpu_seconds:.0f} s"
        for name, each in usage.items()
    ]
    note = "; ".join([*told, f"disk at most {rig.most_disk / 1e6:.1f} MB"])
    memory = sum(each.megabytes for each in usage.values())
    return Figure(f"  memory after {rig.line.reached.value / 3600:.1f} h", memory, "MB", note=note)


def _flatness(marks: list[dict[str, _Usage]], hours_apart: float) -> Iterator[Figure]:
    """The last sixth of the stretch without a restart against its third. A window grows until its history is full."""
    sixth = len(marks) // 6
    if sixth < 2:
        return
    stretch = f"in {len(marks) * hours_apart:.3g} h without a restart"
    is_full = 2 * sixth * hours_apart * 3600 > HISTORY_SECONDS
    for name in _NAMES:
        usage = [each[name] for each in marks]
        for figure in _growth(name, usage[2 * sixth : 3 * sixth], usage[-sixth:], stretch):
            if is_full or name != "window":
                yield figure
            else:
                yield replace(figure, at_most=None, note=f"{figure.note}; its history is still filling")


def _growth(name: str, early: list[_Usage], late: list[_Usage], stretch: str) -> Iterator[Figure]:
    before, after = (median(each.megabytes for each in some) for some in (early, late))
    note = f"from {before:.0f} to {after:.0f} MB, {stretch}"
    yield Figure(f"Memory of the {name}, late against early", after / before, at_most=1.05, note=note)
    before, after = (median(each.files + each.threads for each in some) for some in (early, late))
    yield Figure("  more open files and threads", after - before, at_most=2, note=f"than {before:g}")
    before, after = (some[-1].cpu_seconds - some[0].cpu_seconds for some in (early, late))
    yield Figure(
        "  CPU time, late against early", after / before, at_most=1.25, note=f"from {before:.0f} to {after:.0f} s"
    )
