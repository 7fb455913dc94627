"""The calibration in use and those fitted here: fit one, read it, use it, go back."""

import math
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QProgressBar, QSizePolicy, QWidget

from twindeck.comms.phrases import NOTHING, Phrase, Words, phrase
from twindeck.comms.requests import Calibrate
from twindeck.console import theme
from twindeck.console.dialogs.questions import choose_logs
from twindeck.console.language import tr
from twindeck.console.model.calibration_job import CalibrationJob, stored_versions
from twindeck.console.model.session import Session
from twindeck.console.widgets import Table, Text, button, hbox, relabel, tooltip, vbox
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.spec.calibration_text import (
    baselines_text,
    camera_rows,
    detection_text,
    note_text,
    parameter_cells,
    poor_excitation_note,
    residual_lines,
    score_name,
)

if TYPE_CHECKING:
    from twindeck.console.panels.camera_guide import CameraGuide

_VARIATIONS = {
    "encoder_noise": phrase("encoder noise"),
    "velocity_noise": phrase("velocity noise"),
    "effort_noise": phrase("effort noise"),
    "command_delay": phrase("command delay"),
    "perception_noise": phrase("perception noise"),
    "perception_delay": phrase("perception delay"),
}


class CalibrationPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._outcome = NOTHING
        self.job: CalibrationJob | None = None
        self._listed: object = None
        self._versions: list[tuple[Path | None, Calibration | None]] = [(None, None)]
        self.version = QComboBox()
        self.version.setAccessibleName(tr(phrase("Calibration version")))
        self.version.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.version.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.use = button(
            phrase("Use"), phrase("Use this calibration. A robot must be held or stopped. Engineers only."), self._use
        )
        self.revert = button(phrase("Revert"), phrase("Return to the calibration before"), session.revert_calibration)
        title = phrase("Fit to this recording") if session.live else phrase("Fit to this log")
        self.fit = button(title, phrase("Fit a calibration, taking what is shown as healthy"), self._fit_shown)
        self._others = button(
            phrase("Fit to logs…"),
            phrase("Choose logs of the healthy robot"),
            lambda: choose_logs(self, self.start, many=True),
        )
        self.learn_residual = QCheckBox(tr(phrase("Learn residual")))
        self.learn_residual.setToolTip(
            tooltip(phrase("Also learn what the physics misses. It is kept only if it helps on held-out logs."))
        )
        self.learn_residual.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.guide: CameraGuide | None = None
        # OpenCV is slow to load, and a window that froze for it would lose control of the robot.
        self._loader = Thread(target=import_module, args=["twindeck.console.model.camera_capture"], name="import")
        self._guiding = False
        self._solving = False
        self.camera = button(
            phrase("Camera…"), phrase("Locate a camera, and find the joints' zeros"), self._toggle_guide
        )
        self.cancel = button(phrase("Cancel"), phrase("Stop fitting. Nothing is changed."), self.end_job)
        self._progress = QProgressBar()
        self._progress.setFixedWidth(200)
        self.table = Table(
            (phrase("What"), phrase("Value"), phrase("95% interval, or baselines")),
            phrase("Not calibrated: fit to a log in which the robot moves"),
            lines=20,
        )
        self.state = Text(size=12, colour=theme.now.dim, lines=2)
        self._fitting = self.fit, self._others, self.learn_residual
        controls = hbox(self.version, self.use, self.revert, *self._fitting, self.camera, self._progress, self.cancel)
        self._title = Text(phrase("Locate a camera, and find the joints' zeros"), colour=theme.now.dim)
        controls.insertWidget(0, self._title, 1)
        controls.setStretch(1, 1)
        self._page = vbox(controls, self.table, self.state, margin=6, spacing=3)
        self.setLayout(self._page)

    @property
    def busy(self) -> bool:
        """With a job, or with views that are not solved yet."""
        return self.job is not None or (self.guide is not None and self.guide.capture is not None)

    def start(self, logs: Sequence[Path]) -> None:
        session = self._session
        try:
            self.job = self.job or CalibrationJob.of_logs(
                logs, session.source_options, session.store.layout, learn_residual=self.learn_residual.isChecked()
            )
        except OSError as error:
            self._outcome = phrase("No calibration was made: %1: %2.", error.filename, error.strerror)
        self.refresh()

    def end_job(self) -> None:
        if self.job is not None:
            self.job.cancel()

    def refresh(self) -> None:
        session = self._session
        job = self.job
        operator = self._session.operator
        finished = job if job is not None and not job.running else None
        if finished is not None:
            job = None
            self.job = None
            self._listed = None
            self._outcome = _outcome(finished)
            self._tell_guide(finished)
        self._list_versions(finished.path if finished else None)
        path, shown = self._versions[max(self.version.currentIndex(), 0)]
        self.table.show_rows([(index, *row) for index, row in enumerate(_rows(shown) if shown else ())])
        for each in self._fitting:
            each.setVisible(job is None and not self._guiding)
        self._show_guide(busy=job is not None)
        for widget in (self._progress, self.cancel):
            widget.setVisible(job is not None)
        self._progress.setValue(job.percent if job else 0)
        allowed = operator is None or operator.may(Calibrate())
        self.use.setEnabled(allowed and path is not None)
        self.revert.setEnabled(allowed and (operator is not None or bool(session.earlier_options)))
        self.fit.setEnabled(session.arm is not None and bool(session.log or session.store.health.recording))
        self.state.show_text(phrase("Fitting…") if job else self._outcome or self._drift())

    def _toggle_guide(self) -> None:
        if self._loader.ident is None:
            self._loader.start()
        self._guiding = not self._guiding
        self.refresh()

    def _show_guide(self, *, busy: bool) -> None:
        if self._guiding and self.guide is None and not self._loader.is_alive():
            from twindeck.console.panels.camera_guide import CameraGuide

            self.guide = CameraGuide(self._session, self._solve)
            self._page.insertWidget(1, self.guide, 1)
        relabel(self.camera, phrase("Back") if self._guiding else phrase("Camera…"))
        for each in (self.version, self.table, self.use, self.revert, self.state):
            each.setVisible(not self._guiding)
        self._title.setVisible(self._guiding)
        if self.guide is not None:
            self.guide.setVisible(self._guiding)
            self.guide.refresh(solving=busy)

    def _solve(self, job: CalibrationJob) -> None:
        self.job = job
        self._solving = True
        self.refresh()

    def _tell_guide(self, finished: CalibrationJob) -> None:
        if self.guide is not None and self._solving:
            if finished.path.exists():
                self.guide.end_capture()
                self._guiding = False
            else:
                self.guide.failed(self._outcome)
        self._solving = False

    def _list_versions(self, new: Path | None) -> None:
        layout = self._session.store.layout
        if layout is None:
            return
        name = layout.description.calibration
        state = layout.joints, name
        if state == self._listed:
            return
        if self._listed is not None:
            self._outcome = NOTHING
        stored = [(path, each) for path, each in stored_versions(layout.joints) if each.hash != name]
        self._listed = state
        self._versions = [(None, layout.calibration), *stored]
        self.version.clear()
        self.version.addItem(tr(phrase("In use: %1", name[:12]) if name else phrase("In use: none")))
        self.version.addItems([f"{each.hash[:12]} · {path.stem}" for path, each in stored])
        self.version.setCurrentIndex(next((index for index, each in enumerate(stored, 1) if each[0] == new), 0))

    def _drift(self) -> Phrase:
        layout = self._session.store.layout
        limbs = layout.calibration.limbs if layout and layout.calibration else ()
        if layout is None or not any(limb.noise and not limb.noise.resting for limb in limbs):
            return NOTHING
        drifts = {joint: self._session.value(f"{joint}.drift") for joint in layout.joints}
        shares = {joint: share for joint, share in drifts.items() if not math.isnan(share)}
        joint = max(shares, key=lambda each: abs(shares[each]), default="")
        if not joint:
            return NOTHING
        return phrase("Friction has drifted by at most %1 from this calibration, in %2", f"{shares[joint]:+.0%}", joint)

    def _fit_shown(self) -> None:
        session = self._session
        if any(each.layer == "physical" and each.priority != "low" for each in session.store.alarms.values()):
            self._outcome = phrase(
                "This has a physical alarm, which a fit would learn as normal. Choose healthy logs instead."
            )
        else:
            session.with_file(lambda file: self.start([file]))

    def _use(self) -> None:
        path, calibration = self._versions[self.version.currentIndex()]
        if path is not None and calibration is not None:
            self._session.use_calibration(path, calibration)


def _outcome(job: CalibrationJob) -> Phrase:
    if job.problem or not job.path.exists():
        return phrase("No calibration was made: %1.", job.problem or phrase("the fit was cancelled"))
    return phrase("Fitted, and not in use until you press Use. Saved in %1", job.path.parent)


def _rows(calibration: Calibration) -> Iterator[tuple[Sequence[Words], str]]:
    for cells in camera_rows(calibration):
        yield cells, theme.now.text if cells[1] else theme.now.dim
    if calibration.is_geometry_only:
        yield (phrase("Note"), "", phrase("The robot's motion is not calibrated: fit to a log for that")), theme.now.dim
        return
    for score in calibration.scores:
        name = phrase("%1, held out", score_name(score))
        yield (name, f"{score.fitted:.3g} {score.unit}", baselines_text(score)), theme.now.text
    for line in (*residual_lines(calibration), detection_text(calibration)):
        yield (phrase("Note"), "", line), theme.now.dim
    poorly_excited = poor_excitation_note(calibration.poorly_excited)
    for text in calibration.notes:
        note = note_text(text, calibration)
        yield (phrase("Note"), "", note), theme.now.warning if note == poorly_excited else theme.now.dim
    for parameter in calibration.parameters:
        yield parameter_cells(parameter), theme.now.text if parameter.supported else theme.now.dim
    for key, (low, high) in calibration.variation.items():
        name = phrase("%1, for randomisation", _VARIATIONS.get(key, key.replace("_", " ")))
        yield (name, "", phrase("%1 to %2 in SI units", f"{low:.3g}", f"{high:.3g}")), theme.now.dim
