"""A paced robot's shadow: the thread that feeds it, and the real process."""

import multiprocessing
import signal
import threading
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from perfect_cell import PerfectCell
from policy_servers import GrootServer
from pretend_cell import with_cell
from reaching_cell import inference, write_cell
from staged_cells import hanging, linear, releasing, shadow_orders, taskless

from twindeck.comms.events import Code
from twindeck.comms.requests import Deploy, RollBack, Run, StartShadow
from twindeck.comms.staged_release import ShadowEvidence
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.release import shadow_process
from twindeck.twin.agent.release.shadow_run import ShadowRun
from twindeck.twin.spec.cell import Camera
from twindeck.twin.task.checking import checked_model


class ThreadAsProcess(threading.Thread):
    """It has a copy of its end of the pipe, as a process has. ``dies`` says for each whether it ends at once."""

    pid = 12345

    def __init__(self, dies, target, args, **names):
        (pipe,) = args
        self.pipe = type(pipe)(shadow_process.os.dup(pipe.fileno()))
        super().__init__(target=self.pipe.close if dies else lambda: target(self.pipe), **names)
        self.killed = self.reaped = False

    def kill(self):
        self.killed = True

    def join(self, timeout=None):
        self.reaped = self.killed


@pytest.fixture
def processes(monkeypatch):
    made = SimpleNamespace(started=[], dies=[], priorities=[], signals={})

    def process(**parts):
        made.started.append(ThreadAsProcess(made.dies and made.dies.pop(0), **parts))
        return made.started[-1]

    context = SimpleNamespace(Pipe=multiprocessing.Pipe, Process=process)
    monkeypatch.setattr(shadow_process.multiprocessing, "get_context", {"spawn": context}.get)
    monkeypatch.setattr(shadow_process.os, "getpriority", lambda kind, pid: {0: -10}[pid])
    monkeypatch.setattr(shadow_process.os, "setpriority", lambda kind, *given: made.priorities.append(given))
    monkeypatch.setattr(shadow_process.signal, "signal", made.signals.__setitem__)
    return made


@pytest.fixture
def paced(tmp_path):
    cells = []

    def start(candidate):
        cells.append(cell := PerfectCell(taskless(tmp_path), epoch=1000.0))
        cell.agent.controller._inference._threaded = False  # or the incumbent would be late for this fast clock
        return cell.must(Run(), *shadow_orders(candidate))

    yield start
    for cell in cells:
        cell.agent.close()


def reaches(cell, stage):
    return lambda: cell.run(0.03) or (cell.status.staged and cell.status.staged.stage == stage)


def test_evidence_comes_back_from_a_process_that_had_to_be_started_twice(processes, paced, until):
    processes.dies = [True]
    cell = paced(linear("new", bias=[-0.2]))
    until(reaches(cell, "ready"))
    shadow = cell.status.staged.shadow
    assert shadow.differing > 0 and shadow.slowest_answer > 0 and 1000 < shadow.departures[0].wall < 1000 + cell.now
    assert processes.priorities == [(ThreadAsProcess.pid, 0)] * 2
    assert processes.signals == {signal.SIGINT: signal.SIG_IGN}, "Ctrl+C is the agent's to handle"
    assert all(each.daemon for each in threading.enumerate() if each.name == "shadow"), "or the agent could not end"
    cell.must(RollBack())
    until(lambda: [each.reaped for each in processes.started] == [True, True], seconds=5)


def test_an_idle_shadow_is_not_asked_without_a_pause(processes, paced, until, monkeypatch):
    rounds = []

    def serve(pipe):
        pipe.recv(), pipe.recv_bytes()
        while len(rounds) < 4:
            pipe.send((ShadowEvidence(), None))
            pipe.recv()
            rounds.append(time.monotonic())

    monkeypatch.setattr(shadow_process, "_serve", serve)
    until(reaches(paced(linear("new")), "shadow"))
    until(lambda: len(rounds) == 4)
    assert rounds[-1] - rounds[0] > 0.03


def test_a_process_that_keeps_ending_fails_the_candidate_and_not_the_robot(processes, paced, until):
    processes.dies = [True, True]
    cell = paced(linear("new"))
    until(reaches(cell, "failed"))
    assert (cell.status.staged.why.code, cell.mode, len(processes.started)) == (Code.SHADOW_ENDED, "policy", 2)


def test_control_goes_on_beside_a_process_that_never_answers(processes, paced, until, monkeypatch):
    monkeypatch.setattr(shadow_process, "_serve", lambda pipe: (pipe.recv(), pipe.recv_bytes()))
    cell = paced(linear("new"))
    until(reaches(cell, "shadow"))
    assert cell.moves(2.5)[0] == pytest.approx(0.5, abs=0.02)
    waiting = cell.agent._staging._shadow._waiting
    assert len(waiting) == shadow_process.MOST_WAITING and cell.status.staged.shadow.seconds == 0
    for left in (1, 0):
        while len(waiting) > left:
            waiting.popleft()
        cell.run(0.05)
        assert len(waiting) == (left or 5), "it is given whole stretches"
    cell.must(RollBack())
    until(lambda: processes.started[0].reaped, seconds=5)


@pytest.mark.slow
def test_a_graph_that_hangs_fails_in_a_real_process_of_lower_priority(paced, until):
    before = set(multiprocessing.active_children())
    cell = paced(hanging())
    (child,) = until(lambda: cell.run(0.01) or set(multiprocessing.active_children()) - before)
    own = shadow_process.os.getpriority(0, 0)
    until(lambda: shadow_process.os.getpriority(0, child.pid) == min(own + 10, 19))
    until(lambda: cell.run(0.01) or cell.status.staged.stage == "failed", seconds=120)
    assert (cell.status.staged.why.code, cell.status.policy) == (Code.POLICY_HUNG, "old")
    until(lambda: child not in multiprocessing.active_children())


@pytest.fixture
def served(tmp_path, processes):
    """Starts a cell in which ``old`` drives, and gives the server of ``new`` with it."""
    with ExitStack() as stack:
        old, new = (stack.enter_context(closing(GrootServer(inference(reach)))) for reach in (1.0, -1.0))
        model = releasing(checked_model(write_cell(tmp_path, old=old.address, new=new.address)), 0.3)
        model = with_cell(model, cameras=(Camera("front", "usb"),))

        def start(journal=None):
            cell = PerfectCell(model, position=[0, 0], journal=journal, epoch=0.0, policy="old")
            stack.callback(cell.agent.close)
            cell.agent.controller._inference._threaded = False
            return cell.must(Run())

        yield start, new


def leaves_shadow(cell):
    return lambda: cell.run(0.03) or cell.status.staged.stage != "shadow"


def test_a_served_candidate_is_asked_in_shadow(served, until, monkeypatch):
    start, _ = served
    manifests = []

    def run(setup, arm, candidate, *rest, **options):
        manifests.append(candidate.manifest)
        return ShadowRun(setup, arm, candidate, *rest, **options)

    monkeypatch.setattr(shadow_process, "ShadowRun", run)
    until(leaves_shadow(cell := start().must(StartShadow(Deploy("new", "a trial")))))
    staged = cell.status.staged
    assert staged.stage == "ready" and staged.shadow.differing > 0 and staged.shadow.departures[0].unit == "m"
    assert manifests == [cell.agent.controller.versions.named("new").manifest]


def restarted_while_it_is_down(start, server):
    first = start().must(StartShadow(Deploy("new", "a trial")))
    journal = Journal()
    journal.memory = first.agent._memory()
    server.infer = None
    return start(journal)


def test_no_evidence_is_gathered_on_another_policy_that_its_server_runs_after_a_restart(served, until):
    start, server = served
    cell = restarted_while_it_is_down(start, server)
    server.infer = inference(0.5)
    until(leaves_shadow(cell))
    assert (cell.status.staged.shadow.seconds, cell.status.staged.stage) == (0, "failed")


def test_a_server_that_has_not_said_which_pictures_it_takes_gets_them_all(served):
    cell = restarted_while_it_is_down(*served)
    cell.agent.controller.runner.pictures = pictures = {"front": (0.0, "a picture")}
    cell.agent._staging._shadow.follow = (seen := []).append
    cell.run(0.2)
    assert seen[-1].pictures == pictures


def test_a_candidate_is_sent_no_pictures_that_it_does_not_take(served):
    start, _ = served
    cell = start().must(StartShadow(Deploy("new", "a trial")))
    cell.agent.controller.runner.pictures = {"front": (0.0, "a picture")}
    cell.agent._staging._shadow.follow = (seen := []).append
    cell.run(0.2)
    assert seen[-1].pictures == {}
