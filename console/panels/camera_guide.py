"""Leads the operator through a camera's calibration: the board, the views, and the job that solves them."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QPointF, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QComboBox, QLineEdit, QSizePolicy, QWidget

from twindeck.comms.phrases import DOTS, NOTHING, Phrase, joined, phrase, sentence
from twindeck.console import theme
from twindeck.console.dialogs.questions import Confirmation, choose_output
from twindeck.console.language import tr
from twindeck.console.model.calibration_job import CalibrationJob
from twindeck.console.model.camera_capture import CameraCapture, Shot
from twindeck.console.model.session import Session
from twindeck.console.widgets import Text, button, hbox, paragraph, relabel, tooltip, vbox
from twindeck.twin.calibration.camera.boards import Board, write_printable
from twindeck.twin.errors import InputError, explained
from twindeck.twin.storage import replacing

_USUAL_BOARD = "chess:9x6:0.02"
_WIDEST_PREVIEW = 400
_CAPTURE_MILLISECONDS = 150


class _BoardPreview(QWidget):
    """The newest picture that was searched, with its corners. Small dots show where the board has been."""

    def __init__(self) -> None:
        super().__init__()
        self.capture: CameraCapture | None = None
        self._shot: Shot | None = None
        self._image = QImage()
        self.setAccessibleName(tr(phrase("The camera's picture, with the board's corners")))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return QSize(200, 100)

    def refresh(self) -> None:
        shot = self.capture.newest if self.capture else None
        self.setVisible(shot is not None)
        if shot is not None and shot is not self._shot:
            self._shot = shot
            self._image = QImage.fromData(shot.jpeg)
            self.update()
        if not self._image.isNull():
            self.setFixedWidth(min(self.height() * self._image.width() // self._image.height(), _WIDEST_PREVIEW))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.capture is None or self._shot is None or self._image.isNull():
            return
        scale = min(self.width() / self._image.width(), self.height() / self._image.height())
        marks = [(view, theme.now.dim, 2) for view in self.capture.views] + [(self._shot, theme.now.twin, 4)]
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
            painter.scale(scale, scale)
            painter.drawImage(0, 0, self._image)
            for shot, colour, width in marks:
                if shot.corners is not None:
                    painter.setPen(QPen(QColor(colour), width / scale, c=Qt.PenCapStyle.RoundCap))
                    painter.drawPoints([QPointF(x, y) for x, y in (shot.corners + 0.5).tolist()])


class CameraGuide(QWidget):
    """It goes on capturing while another tab is shown, such as Teleop."""

    def __init__(self, session: Session, started: Callable[[CalibrationJob], object]) -> None:
        super().__init__()
        self._session = session
        self._started = started
        self._problem = NOTHING
        self._solving = False
        self.capture: CameraCapture | None = None
        self.camera = _choice(phrase("Camera"))
        self.camera.currentTextChanged.connect(self._choose_mount)
        self.mount = _choice(phrase("What the camera is fixed to"))
        self.board = QLineEdit(_USUAL_BOARD)
        self.board.setAccessibleName(tr(phrase("Board")))
        self.board.setToolTip(tooltip(phrase("chess or charuco, its inner corners, and a square's side in metres")))
        self.board.setMinimumWidth(130)
        self.print = button(phrase("Print…"), phrase("Save this board as a PDF at true size"), self._print)
        self.begin = button(phrase("Start capturing"), phrase("Take a view each time the arm stops"), self._toggle)
        self.begin.setVisible(session.live)
        self.solve = button(phrase("Solve"), phrase("Locate the camera, and find the joints' zeros"), self._solve)
        self._preview = _BoardPreview()
        self.state = Text(bold=True)
        self.advice = paragraph("")
        self.advice.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.advice.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        below = hbox(self._preview, vbox(self.state, self.advice), spacing=10)
        below.setStretch(1, 1)
        controls = hbox(self.camera, self.mount, self.board, self.print, self.begin, self.solve)
        self.setLayout(vbox(controls, below))
        self._timer = QTimer(self, interval=_CAPTURE_MILLISECONDS)
        self._timer.timeout.connect(self._capture)

    def refresh(self, *, solving: bool) -> None:
        self._solving = solving
        self._list_choices()
        capture = self.capture
        self.camera.setEnabled(capture is None)
        for setting in (self.mount, self.board):  # a wrong mount or size can be put right without new views
            setting.setEnabled(capture is None or bool(self._problem))
        possible = self.camera.count() > 0 and self.mount.count() > 0 and not solving
        relabel(self.begin, phrase("Discard views") if capture else phrase("Start capturing"), possible)
        enough = capture is not None and capture.diversity is not None and not capture.diversity.obstacle
        self.solve.setEnabled(possible and (enough or not self._session.live))
        self._preview.capture = capture
        self._preview.refresh()
        state, advice = self._wording()
        self.state.show_text(state)
        self.advice.setText(tr(phrase("▲ %1", self._problem) if self._problem else advice))

    def failed(self, problem: Phrase) -> None:
        """The views are kept, so that more can be added."""
        self._problem = problem

    def end_capture(self) -> None:
        self._problem = NOTHING
        self._timer.stop()
        if self.capture is not None:
            self.capture.close()
        self.capture = None

    def _wording(self) -> tuple[Phrase, Phrase]:
        capture = self.capture
        if not self.mount.count():
            return phrase("A camera's calibration needs a model of the robot"), NOTHING
        if not self.camera.count():
            return phrase("There is no camera here"), NOTHING
        if not self._session.live:
            return phrase("Name the board that this log's pictures show, and press Solve"), NOTHING
        if capture is None:
            if self.mount.currentData()[0] == "tool":
                placing = phrase("Fix the board flat where the camera can see it from many sides.")
            else:
                placing = phrase("Fix the board flat and firmly to the tool, facing the camera.")
            return placing, phrase(
                "Measure its squares, and press Start capturing. Then take over and jog. "
                "A view is taken each time the arm stops somewhere new with the board in sight."
            )
        advice = capture.diversity.advice if capture.diversity else NOTHING
        if capture.diversity is not None and not advice:
            advice = phrase("That is enough: press Solve")
        return capture.state, joined((phrase("Views: %1", len(capture.views)), advice), DOTS)

    def _list_choices(self) -> None:
        store = self._session.store
        arm = self._session.arm
        if arm is not None and not self.mount.count():
            for index, group in enumerate(arm.groups):
                limb = group.name if len(arm.groups) > 1 else ""
                self.mount.addItem(tr(joined((phrase("On the tool"), limb), DOTS)), ("tool", index))
                self.mount.addItem(tr(joined((phrase("On the base"), limb), DOTS)), ("base", index))
        stated = [each.name for each in store.cell.cameras] if store.cell else []
        for name in (*stated, *store.pictures, *store.bag_cameras.rows):
            if self.camera.findText(name) < 0:
                self.camera.addItem(name)

    def _choose_mount(self, name: str) -> None:
        cell = self._session.store.cell
        arm = self._session.arm
        on = next((each.on for each in cell.cameras if each.name == name), "") if cell else ""
        groups = [group.name for group in arm.groups] if arm else []
        self.mount.setCurrentIndex(2 * groups.index(on) if on in groups else int(not on))

    def _attempt(self, action: Callable[[Board], object]) -> None:
        self._problem = NOTHING
        self.board.clearFocus()  # or the jog keys would type into it
        try:
            action(Board.parse(self.board.text()))
        except (InputError, OSError) as error:
            self._problem = sentence(explained(error))

    def _print(self) -> None:
        def write(board: Board, path: Path) -> None:
            with replacing(path) as draft:
                write_printable(board, draft)
            self._session.announce(phrase("Saved %1. Print it at 100%.", path), "info")

        choose_output(
            self, phrase("Save the board"), "board.pdf", lambda path: self._attempt(lambda board: write(board, path))
        )

    def _toggle(self) -> None:
        if self.capture is None:
            self._attempt(self._start_capture)
        elif self.capture.views:
            question = phrase("Discard the %1 views that have been taken?", len(self.capture.views))
            answers = {phrase("Discard views"): self.end_capture}
            Confirmation(self, phrase("Discard views"), question, answers, phrase("Keep them")).show()
        else:
            self.end_capture()

    def _start_capture(self, board: Board) -> None:
        if self._session.arm is not None:
            group = self.mount.currentData()[1]
            self.capture = CameraCapture(self._session, self._session.arm, self.camera.currentText(), board, group)
            self._timer.start()

    def _capture(self) -> None:
        if self.capture is not None and not self._solving:
            before = len(self.capture.views)
            self.capture.update()
            if len(self.capture.views) > before:
                self._problem = NOTHING

    def _solve(self) -> None:
        session = self._session
        on, group = self.mount.currentData()

        def start(board: Board) -> None:
            assert session.arm is not None and session.store.layout is not None
            camera = self.camera.currentText()
            options = [
                f"--board={board}",
                f"--on={on}",
                f"--camera={camera}",
                f"--group={session.arm.groups[group].name}",
            ]
            if self.capture is not None:
                job = CalibrationJob.of_views(self.capture.save, session.store.layout, camera, options)
            else:
                job = CalibrationJob.of_pictured_log(session.file, session.source_options, camera, options)
            self._started(job)

        self._attempt(start)


def _choice(name: Phrase) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(tr(name))
    box.setToolTip(tooltip(name))
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.setMaximumWidth(180)
    return box
