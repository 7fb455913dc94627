"""Starts, shows, cancels and resumes reinforcement learning. A run takes minutes, so it holds up no other job."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, QTimer
from PySide6.QtWidgets import QComboBox, QDialog, QSpinBox, QWidget

from twindeck.comms.messages import PolicyInfo
from twindeck.comms.phrases import DOTS, NOTHING, Phrase, joined, phrase, verbatim
from twindeck.console import theme
from twindeck.console.dialogs.questions import Confirmation, announcing
from twindeck.console.language import tr
from twindeck.console.model.jobs import Job
from twindeck.console.model.session import Session
from twindeck.console.plots.learning_curve import LearningCurve
from twindeck.console.widgets import Table, Text, button, hbox, paragraph, vbox
from twindeck.twin.training_minutes import MOST_MINUTES, USUAL_MINUTES
from twindeck.twin.training_runs import TrainingRun, training_runs

_REFRESH_MS = 1000
WithCell = Callable[[Callable[[Path], object]], object]
"""Calls its argument with a recording of the cell."""


class TrainingDialog(QDialog):
    """Closing it leaves its run going. ``ended`` is called when that has made a version."""

    def __init__(self, parent: QWidget, session: Session, ended: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr(phrase("Reinforcement learning")))
        self._session = session
        self._ended = ended
        self._offer: tuple[PolicyInfo, WithCell] | None = None
        self._runs: dict[object, TrainingRun] = {}
        self._drawn: object = ()
        self.job: Job | None = None
        self.parent_name = Text(bold=True)
        self.method = QComboBox()
        self.method.addItems(["PPO", "SAC"])
        self.method.setAccessibleName(tr(phrase("Method")))
        self.minutes = QSpinBox(minimum=1, maximum=MOST_MINUTES, value=USUAL_MINUTES)
        self.minutes.setPrefix(f"{tr(phrase('for at most'))} ")
        self.minutes.setSuffix(f" {tr(phrase('minutes'))}")
        self.minutes.setAccessibleName(tr(phrase("minutes")))
        self.start = button(
            phrase("Start"), phrase("Learn the library's incidents, in the calibrated twin"), self._start
        )
        headings = phrase("Began"), phrase("Cell"), phrase("From"), phrase("Method"), phrase("Cases"), phrase("State")
        self.table = Table(headings, phrase("No runs yet"))
        self.table.setFixedHeight(105)
        self.table.itemSelectionChanged.connect(self._show_chosen)
        self.curve = LearningCurve()
        self.measured = paragraph("")
        self.trouble = paragraph("")
        self.trouble.setStyleSheet(f"color: {theme.now.warning}; font-weight: bold")
        self._problem = NOTHING
        self.cancel = button(phrase("Cancel the run"), phrase("What it has learnt is kept"), self.end_job)
        self.resume = button(phrase("Resume"), phrase("Go on from where it was ended"), self._resume)
        self.discard = button(phrase("Discard…"), phrase("Remove this run, and not its version"), self._discard)
        close = button(phrase("Close"), phrase("A run goes on"), self.hide)
        for each in (self.start, self.cancel, self.resume, self.discard, close):
            each.setAutoDefault(False)
        settings = hbox(self.parent_name, self.method, self.minutes, self.start)
        controls = hbox(self.cancel, self.resume, self.discard, None, close)
        layout = vbox(settings, self.table, self.curve, self.measured, self.trouble, controls, margin=12, spacing=8)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.resize(860, 580)
        self.move(parent.mapToGlobal(QPoint(20, max(parent.height() - 610, 150))))  # clear of the banner and its Stop
        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self.refresh)

    def offer(self, version: PolicyInfo | None, with_cell: WithCell) -> None:
        self._offer = (version, with_cell) if version else None
        self.parent_name.show_text(
            phrase("Improve %1", version.name) if version else phrase("Select a version to improve")
        )
        self.show()
        self.raise_()
        self._timer.start()
        self.refresh()

    def end_job(self) -> None:
        if self.job is not None:
            self.job.cancel()
            self.job = None

    def refresh(self) -> None:
        if (job := self.job) is not None and not job.running:
            self.job = None
            self._tell(job)
        if not self.isVisible():
            if self.job is None:
                self._timer.stop()
            return
        runs = training_runs()
        is_new = bool(runs) and runs[0].id not in self._runs
        self._runs = {each.id: each for each in runs}
        self.table.show_rows([(each.id, _cells(each), theme.now.text) for each in runs])
        if is_new:
            self.table.selectRow(0)
        self._show_chosen()

    def _show_chosen(self) -> None:
        run = self._runs.get(self.table.chosen)
        is_idle = run is not None and self.job is None and not run.running
        self.start.setEnabled(self._offer is not None and self.job is None)
        self.cancel.setEnabled(self.job is not None)
        self.resume.setEnabled(is_idle and run is not None and run.result is None)
        self.discard.setEnabled(is_idle)
        self.measured.setText(tr(_measured(run) if run else phrase("Starting…") if self.job else NOTHING))
        trouble = self._problem or (run.gaming.text if run and run.gaming else NOTHING)
        self.trouble.setText(tr(trouble))
        self.trouble.setVisible(bool(trouble))
        if run != self._drawn:
            self._drawn = run
            self.curve.show_run(run)

    def _start(self) -> None:
        if self._offer is not None:
            version, with_cell = self._offer
            options = (
                f"--from={version.hash}",
                f"--method={self.method.currentText()}",
                f"--minutes={self.minutes.value()}",
            )
            with_cell(lambda file: self._begin(*options, f"--robot={file.absolute()}"))

    def _resume(self) -> None:
        self._begin(f"--resume={self.table.chosen}")

    def _begin(self, *options: str) -> None:
        if self.job is None:
            self._problem = NOTHING
            self.job = Job(["train", "--tied", *options])
            self._timer.start()
            self.refresh()

    def _discard(self) -> None:
        def discard(run: TrainingRun) -> None:
            with announcing(self._session, phrase("It was not removed")):
                run.discard()
            self.refresh()

        if (run := self._runs.get(self.table.chosen)) is not None:
            words = phrase("Remove this run of %1? It can then be neither seen nor resumed.", run.parent.name)
            answers = {phrase("Discard"): partial(discard, run)}
            Confirmation(self, phrase("Discard the run"), words, answers, phrase("Keep it")).show()

    def _tell(self, job: Job) -> None:
        self._ended()
        if job.problem:
            self._problem = phrase("%1: %2.", phrase("Training"), job.problem)
            self._session.announce(self._problem, "warning")
        else:
            self._session.announce(
                verbatim(" ".join([job.answer, *job.warnings])), "warning" if job.warnings else "info"
            )


def _cells(run: TrainingRun) -> tuple[str | Phrase, ...]:
    began = time.strftime("%m-%d %H:%M", time.localtime(run.began))
    return began, run.cell, run.parent.name, run.method.upper(), ", ".join(run.cases) or "–", run.standing


def _measured(run: TrainingRun) -> Phrase:
    if not run.measurements:
        return phrase("Measuring %1 in the twin…", run.parent.name)
    before = run.measurements[0]
    now = run.best or before
    names = phrase("nominal"), phrase("the incidents"), phrase("other scenarios")
    rates = zip(names, (now.nominal, now.cases, now.others), (before.nominal, before.cases, before.others), strict=True)
    shown = [
        (name, f"{ours:.0%}", f"{theirs:.0%}")
        for name, ours, theirs in rates
        if ours is not None and theirs is not None
    ]
    if run.best is None:
        parents = joined((phrase("%1 %2", name, theirs) for name, _, theirs in shown), DOTS)
        return phrase("Success of %1 in the twin: %2", run.parent.name, parents)
    pairs = joined((phrase("%1 %2 (%3)", *each) for each in shown), DOTS)
    return phrase("Best success in the twin, at step %1, with that of %2: %3", f"{now.steps:,}", run.parent.name, pairs)
