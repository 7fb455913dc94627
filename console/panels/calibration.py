"""The calibration in use and those fitted here: fit one, read it, use it, go back."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QProgressBar, QSizePolicy, QWidget

from twindeck.comms.requests import Calibrate
from twindeck.console import theme
from twindeck.console.dialogs.questions import choose_logs
from twindeck.console.language import tr
from twindeck.console.model.calibration_job import CalibrationJob, stored_versions
from twindeck.console.model.session import Session
from twindeck.console.widgets import Table, Text, button, line
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.spec.calibration_text import baselines_text, detection_text, parameter_cells


class CalibrationPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._outcome = session, ""
        self.job: CalibrationJob | None = None
        self._listed: object = None
        self._versions: list[tuple[Path | None, Calibration | None]] = [(None, None)]
        self.version = QComboBox()
        self.version.setAccessibleName(tr("Calibration version"))
        self.version.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.version.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.use = button("Use", "Use this calibration. A robot must be held or stopped. Engineers only.", self._use)
        self.revert = button("Revert", "Return to the calibration before", session.revert_calibration)
        title = "Fit to this recording" if session.live else "Fit to this log"
        self.fit = button(title, "Fit a calibration, taking what is shown as healthy", self._fit_shown)
        self._others = button(
            "Fit to logs…", "Choose logs of the healthy robot", lambda: choose_logs(self, self.start, many=True)
        )
        self.cancel = button("Cancel", "Stop fitting. Nothing is changed.", self.end_job)
        self._progress = QProgressBar()
        self._progress.setFixedWidth(200)
        self.table = Table(
            ("What", "Value", "95% interval, or baselines"), "Not calibrated: fit to a log in which the robot moves"
        )
        self.table.setWordWrap(True)
        self.state = Text(size=12, colour=theme.now.dim)
        controls = line(self.version, self.use, self.revert, self.fit, self._others, self._progress, self.cancel)
        controls.setStretch(0, 1)
        self.setLayout(line(controls, self.table, self.state, vertical=True, margin=6, spacing=3))

    def start(self, logs: Sequence[Path]) -> None:
        session, layout = self._session, self._session.store.layout
        try:
            self.job = self.job or CalibrationJob(
                logs, session.source_options, layout.description.name if layout else ""
            )
        except OSError as error:
            self._outcome = f"No calibration was made: {error.filename}: {error.strerror}."
        self.refresh()

    def end_job(self) -> None:
        if self.job is not None:
            self.job.cancel()

    def refresh(self) -> None:
        session, job, operator = self._session, self.job, self._session.operator
        finished = job if job is not None and not job.running else None
        if finished is not None:
            job, self.job, self._listed, self._outcome = None, None, None, _outcome(finished)
        self._list_versions(finished.path if finished else None)
        path, shown = self._versions[max(self.version.currentIndex(), 0)]
        self.table.show_rows([(index, *row) for index, row in enumerate(_rows(shown) if shown else ())])
        for each in (self.fit, self._others, self._progress, self.cancel):
            each.setVisible((job is None) == (each in (self.fit, self._others)))
        self._progress.setValue(job.percent if job else 0)
        allowed = operator is None or operator.may(Calibrate())
        self.use.setEnabled(allowed and path is not None)
        self.revert.setEnabled(allowed and (operator is not None or bool(session.earlier_options)))
        self.fit.setEnabled(session.arm is not None and bool(session.log or session.store.health.recording))
        self.state.show_text("Fitting…" if job else self._outcome or self._drift())

    def _list_versions(self, new: Path | None) -> None:
        layout = self._session.store.layout
        if layout is None or self._listed == (state := (layout.joints, layout.description.calibration)):
            return
        name, self._outcome = layout.description.calibration, self._outcome if self._listed is None else ""
        stored = [(path, each) for path, each in stored_versions(layout.joints) if each.hash != name]
        self._listed, self._versions = state, [(None, layout.calibration), *stored]
        self.version.clear()
        self.version.addItem(tr(f"In use: {name[:12] or 'none'}"))
        self.version.addItems([f"{each.hash[:12]} · {path.stem}" for path, each in stored])
        self.version.setCurrentIndex(next((index for index, each in enumerate(stored, 1) if each[0] == new), 0))

    def _drift(self) -> str:
        layout = self._session.store.layout
        if layout is None or layout.calibration is None or layout.calibration.healthy.noise is None:
            return ""
        shares = {
            joint: share for joint in layout.joints if not math.isnan(share := self._session.value(f"{joint}.drift"))
        }
        joint = max(shares, key=lambda each: abs(shares[each]), default="")
        return (
            f"Friction has drifted by at most {shares[joint]:+.0%} from this calibration, in {joint}" if joint else ""
        )

    def _fit_shown(self) -> None:
        session = self._session
        if any(each.layer == "physical" and each.priority != "low" for each in session.store.alarms.values()):
            self._outcome = "This has a physical alarm, which a fit would learn as normal. Choose healthy logs instead."
        else:
            self.start([session.file])

    def _use(self) -> None:
        path, calibration = self._versions[self.version.currentIndex()]
        if path is not None and calibration is not None:
            self._session.use_calibration(path, calibration)


def _outcome(job: CalibrationJob) -> str:
    if job.problem or not job.path.exists():
        return f"No calibration was made: {job.problem or 'the fit was cancelled'}."
    return f"Fitted, and not in use until you press Use. Saved with its model in {job.path.parent}"


def _rows(calibration: Calibration) -> Iterator[tuple[Sequence[str], str]]:
    for score in calibration.scores:
        yield (f"{score.name}, held out", f"{score.fitted:.3g} {score.unit}", baselines_text(score)), theme.now.text
    for note in (detection_text(calibration), *calibration.notes):
        yield ("Note", "", note), theme.now.warning if "poorly" in note else theme.now.dim
    for parameter in calibration.parameters:
        yield parameter_cells(parameter), theme.now.text if parameter.supported else theme.now.dim
    for name, (low, high) in calibration.variation.items():
        yield (
            (f"{name.replace('_', ' ')}, for randomisation", "", f"{low:.3g} to {high:.3g} in SI units"),
            theme.now.dim,
        )
