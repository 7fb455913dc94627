"""The timeline: modes, episodes, alarms and policy changes, with the cursor and the playback controls."""

from collections.abc import Iterable, Iterator

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from twindeck.console import theme
from twindeck.console.widgets import Text, button, line, relabel, tooltip
from twindeck.twin.monitor.desk import Desk
from twindeck.twin.monitor.playback import SPEEDS

_SHORTEST_LIVE = 30.0
_MARGIN = 6
_Bar = tuple[float, float, str, str, str]
"""Start, end, colour, label and the label's colour."""


class Track(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.setFixedHeight(44)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Timeline")
        self.setToolTip(tooltip("From the top: mode and policy, episodes (× failed), alarms. Drag to go back."))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        desk, share = self._desk, (event.position().x() - _MARGIN) / (self.width() - 2 * _MARGIN)
        desk.playback.seek(desk.store, desk.store.start + share * self._span())
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        store = self._desk.store
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.BACKGROUND))
            if not len(store):
                return
            font = painter.font()
            font.setPixelSize(11)
            painter.setFont(font)
            self._start, self._scale = store.start, (self.width() - 2 * _MARGIN) / self._span()
            self._lane(painter, 3, 15, self._modes())
            # Failures last, so that on a long log none is hidden under a success.
            ordered = sorted(store.episodes, key=lambda each: not each.episode.success)
            looks = {True: (theme.LINE, "", ""), False: (theme.WARNING, "×", "black")}
            self._lane(
                painter,
                20,
                11,
                ((each.time - each.episode.duration, each.time, *looks[each.episode.success]) for each in ordered),
            )
            self._lane(
                painter,
                33,
                8,
                ((each.time, each.cleared or store.end, theme.ALARM, "", "") for each in store.alarms.values()),
            )
            painter.fillRect(self._x(self._desk.playback.time) - 1, 0, 2, self.height(), QColor(theme.TEXT))

    def _modes(self) -> Iterator[_Bar]:
        store = self._desk.store
        if not store.stretches:
            yield store.start, store.end, theme.RAISED, "", ""
        for each, end in zip(store.stretches, [*(each.time for each in store.stretches[1:]), store.end], strict=False):
            (fill, ink), status = theme.MODES[each.status.mode], each.status
            yield each.time, end, fill, f"policy {status.policy}" if status.mode == "policy" else status.mode, ink

    def _span(self) -> float:
        return max(self._desk.store.end - self._desk.store.start, _SHORTEST_LIVE if self._desk.live else 1e-3)

    def _x(self, time: float) -> int:
        return _MARGIN + int(max(time - self._start, 0) * self._scale)

    def _lane(self, painter: QPainter, top: int, height: int, bars: Iterable[_Bar]) -> None:
        """One call for each colour, and text only where there is room: a shift has thousands of bars."""
        spans: dict[str, set[tuple[int, int]]] = {}
        labels = []
        for start, end, fill, text, ink in bars:
            left = self._x(start)
            width = max(self._x(end) - left - 1, 2)
            spans.setdefault(fill, set()).add((left, width))
            if text and width > 12:
                labels.append((QRect(left + 3, top - 2, width - 3, height + 4), text, ink))
        painter.setPen(Qt.PenStyle.NoPen)
        for fill, places in spans.items():
            painter.setBrush(QColor(fill))
            painter.drawRects([QRect(left, top, width, height) for left, width in places])
        for area, text, ink in labels:
            fitting = (
                each
                for each in (text, text.split()[-1])
                if painter.fontMetrics().horizontalAdvance(each) <= area.width()
            )
            painter.setPen(QColor(ink))
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, next(fitting, ""))


class TimelinePanel(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, playback = desk, desk.playback
        self._shown: object = None
        self.back = button("◀|", "One frame back (,)", lambda: playback.step(desk.store, -1))
        self.play = button(
            "Pause", "Play or pause the view (P). The robot is not affected.", lambda: playback.toggle(desk.store)
        )
        self.forward = button("|▶", "One frame forward (.)", lambda: playback.step(desk.store, 1))
        self.play.setFixedWidth(96 if desk.live else 64)
        self.speed = QComboBox()
        self.speed.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.speed.setAccessibleName("Playback speed")
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self.speed.setCurrentIndex(SPEEDS.index(1.0))
        self.speed.currentIndexChanged.connect(lambda index: setattr(playback, "speed", SPEEDS[index]))
        self.track, self.clock = Track(desk), Text(width=96 if desk.live else 170)
        self.live = button("LIVE", "Return to the present (End)", playback.follow)
        self.live.setFixedWidth(110)
        self.live.setVisible(desk.live)
        self.setLayout(
            line(self.back, self.play, self.forward, self.speed, self.track, self.clock, self.live, margin=5)
        )

    def refresh(self) -> None:
        desk, playback, store = self._desk, self._desk.playback, self._desk.store
        moving = playback.playing or playback.following
        relabel(self.play, ("Pause view" if desk.live else "Pause") if moving else "Play")
        relabel(self.live, "● LIVE" if playback.following else "Back to live", not playback.following)
        now = desk.clock_text(playback.time, 0 if playback.following else 2)
        self.clock.show_text("" if not len(store) else now if desk.live else f"{now} / {desk.clock_text(store.end)}")
        if (state := (playback.time, store.end, store.events)) != self._shown:
            self._shown = state
            self.track.update()
