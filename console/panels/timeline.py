"""The timeline: modes, episodes, alarms and policy changes, with the cursor and the playback controls."""

import itertools

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from twindeck.console import theme
from twindeck.console.widgets import Text, button, line, relabel, tooltip
from twindeck.twin.monitor.desk import Desk
from twindeck.twin.monitor.playback import SPEEDS

_SHORTEST_LIVE = 30.0
_MARGIN = 6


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
        desk, store = self._desk, self._desk.store
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.BACKGROUND))
            if not len(store):
                return
            font = painter.font()
            font.setPixelSize(11)
            painter.setFont(font)
            stretches = [
                (key, next(group).time)
                for key, group in itertools.groupby(store.statuses, lambda each: (each.status.mode, each.status.policy))
            ]
            ends = [start for _, start in stretches[1:]] + [store.end]
            if not stretches:
                self._bar(painter, store.start, store.end, 3, 15, theme.RAISED)
            for ((mode, policy), start), end in zip(stretches, ends, strict=False):
                fill, ink = theme.MODES[mode]
                self._bar(painter, start, end, 3, 15, fill, f"policy {policy}" if mode == "policy" else mode, ink)
            for each in store.episodes:
                episode = each.episode
                fill, mark = (theme.LINE, "") if episode.success else (theme.WARNING, "×")
                self._bar(painter, each.time - episode.duration, each.time, 20, 11, fill, mark, "black")
            for alarm in store.alarms.values():
                self._bar(painter, alarm.time, alarm.cleared or store.end, 33, 8, theme.ALARM)
            painter.fillRect(QRectF(self._x(desk.playback.time) - 1, 0, 2, self.height()), QColor(theme.TEXT))

    def _span(self) -> float:
        return max(self._desk.store.end - self._desk.store.start, _SHORTEST_LIVE if self._desk.live else 1e-3)

    def _x(self, time: float) -> float:
        return _MARGIN + max(time - self._desk.store.start, 0) / self._span() * (self.width() - 2 * _MARGIN)

    def _bar(
        self,
        painter: QPainter,
        start: float,
        end: float,
        top: int,
        height: int,
        fill: str,
        text: str = "",
        ink: str = "",
    ) -> None:
        area = QRectF(QPointF(self._x(start), top), QPointF(max(self._x(end) - 1, self._x(start) + 2), top + height))
        painter.fillRect(area, QColor(fill))
        for shown in (text, text.rpartition(" ")[2]) if text else ():
            if painter.fontMetrics().horizontalAdvance(shown) + 4 <= area.width():
                painter.setPen(QColor(ink))
                painter.drawText(area.adjusted(3, -2, 0, 2), Qt.AlignmentFlag.AlignVCenter, shown)
                break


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
