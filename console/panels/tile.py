"""One cell of a line: its state, a picture and what is wrong. It is painted again only when one of those changes."""

import numpy as np
from PySide6.QtCore import QLineF, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from twindeck.comms.phrases import NOTHING, SPACES, Words, joined
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.fleet import FleetCell, tile_of
from twindeck.console.model.notices import MODE_TITLES
from twindeck.console.model.session import Session
from twindeck.console.viewport.camera import OrbitCamera
from twindeck.console.widgets import tooltip
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics

SMALLEST = QSize(214, 80)
_ROOMY = QSize(330, 170)


class StickFigure:
    """Stands in for a camera. Its view widens to take in every pose that it has seen, and so soon stands still."""

    def __init__(self, arm: Arm) -> None:
        self.arm = arm
        self._kinematics = Kinematics(arm)
        self._corners = np.zeros((0, 3))

    def lines(self, position: Floats, size: QSize) -> list[QLineF]:
        model = self.arm.model
        self._kinematics.move(position)
        bodies = self._kinematics.body_poses()[:, :, 3]
        links = [
            (bodies[model.body_parentid[body]], bodies[body])
            for body in range(1, model.nbody)
            if model.body_weldid[body] and model.body_parentid[body]
        ]
        links += [
            (bodies[group.body], self._kinematics.tool_of(index)[0]) for index, group in enumerate(self.arm.groups)
        ]
        ends = np.reshape(links, (-1, 3))
        seen = np.concatenate([self._corners, ends])
        self._corners = np.array([seen.min(axis=0), seen.max(axis=0)])
        pixels = OrbitCamera.framing(self._corners).pixels(ends, size.width(), size.height())
        return [QLineF(*each) for each in pixels.reshape(-1, 4).tolist()]


class Tile(QAbstractButton):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.tile = tile_of(session)
        self.picture = QImage()
        self._pictured: object = None
        self._figure: StickFigure | None = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(SMALLEST)
        self.setMaximumHeight(320)

    def show_tile(self, tile: FleetCell) -> None:
        if tile != self.tile or not self.accessibleName():
            self.tile = tile
            self.setAccessibleName(tr(joined((tile.name, MODE_TITLES[tile.mode], tile.alarm.text))))
            self.setToolTip(tooltip(tile.alarm.text or tile.remark))
            self.update()

    def refresh_picture(self) -> None:
        """The first camera's, or else the arm's pose. With no fresh data there is none."""
        session = self._session
        size = self._picture_area().size()
        summary = None if session.stale else session.summary
        source = summary and (session.thumbnail or summary.position)
        if (size, source) == self._pictured:
            return
        self._pictured = size, source
        self.picture = QImage()
        if summary is not None and session.thumbnail:
            whole = QImage.fromData(session.thumbnail)
            self.picture = whole.scaled(
                size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            )
        elif summary is not None and session.arm is not None and len(summary.position) == len(session.arm.rest):
            position = np.array(summary.position, float)
            self.picture = self._drawn(session.arm, np.where(np.isnan(position), session.arm.rest, position), size)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        tile = self.tile
        line = self._line_height()
        usual_ink = theme.now.warning if tile.mode == "no link" else theme.now.text
        fill, ink = theme.now.modes.get("policy" if tile.calm else tile.mode, (theme.now.raised, usual_ink))
        alarm_ink = theme.now.notices[tile.alarm.level] if tile.alarm.text else theme.now.dim
        picture = self._picture_area()
        heading = QRect(8, 2, self.width() - 16, line + 4)
        beside = QRect(picture.right() + 8, picture.top(), self.width() - picture.right() - 14, line)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.now.background))
            painter.fillRect(0, 0, self.width(), line + 8, QColor(fill))
            painter.drawImage(picture.topLeft(), self.picture, QRect(QPoint(), picture.size()))
            mode = tr(joined((MODE_TITLES[tile.mode], tile.policy if tile.mode == "policy" else NOTHING), SPACES))
            taken = self._write(painter, heading, mode, ink, bold=True, flags=Qt.AlignmentFlag.AlignRight)
            self._write(painter, heading.adjusted(0, 0, -taken - 8, 0), tile.name, ink, bold=True)
            facts = [tile.since, tile.fidelity, tile.parts][: picture.height() // line]
            for row, fact in enumerate(facts):
                self._write(painter, beside.translated(0, row * line), fact, theme.now.text)
            foot = QRect(8, picture.bottom() + 2, self.width() - 16, line)
            if tile.alarm.text and tile.needs_operator:  # or it would be lost among a whole line of stopped cells
                painter.fillRect(foot.adjusted(-8, 0, 8, 4), QColor(alarm_ink))
                alarm_ink = theme.now.background
            self._write(painter, foot, tile.alarm.text or tile.remark, alarm_ink, bold=bool(tile.alarm.text))
            edge = theme.now.text if self.hasFocus() else theme.now.border
            if tile.needs_operator:
                edge = theme.now.alarm if tile.alarm.level == "alarm" else theme.now.warning
            painter.setPen(QPen(QColor(edge), 4 if tile.needs_operator else 2))
            painter.drawRect(self.rect())

    def _line_height(self) -> int:
        return 24 if self.width() >= _ROOMY.width() and self.height() >= _ROOMY.height() else 16

    def _picture_area(self) -> QRect:
        line = self._line_height()
        height = self.height() - 2 * line - 15
        return QRect(8, line + 11, min(height * 4 // 3, self.width() * 2 // 5), height)

    def _write(
        self,
        painter: QPainter,
        area: QRect,
        words: Words,
        ink: str,
        *,
        bold: bool = False,
        flags: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
    ) -> int:
        """Returns the width that it took."""
        font = self.font()
        font.setPixelSize(self._line_height() * 3 // 4)
        font.setBold(bold)
        painter.setFont(font)
        painter.setPen(QColor(ink))
        fitted = painter.fontMetrics().elidedText(tr(words), Qt.TextElideMode.ElideRight, area.width())
        painter.drawText(area, flags | Qt.AlignmentFlag.AlignVCenter, fitted)
        return painter.fontMetrics().horizontalAdvance(fitted)

    def _drawn(self, arm: Arm, position: Floats, size: QSize) -> QImage:
        if self._figure is None or self._figure.arm is not arm:
            self._figure = StickFigure(arm)
        picture = QImage(size, QImage.Format.Format_RGB32)
        picture.fill(QColor(theme.now.panel))
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.now.dim), 1 + size.height() / 50, c=Qt.PenCapStyle.RoundCap))
            painter.drawLines(self._figure.lines(position, size))
        return picture
