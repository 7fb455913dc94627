"""The timeline's picture: modes and policies, episodes, alarms, gaps, incidents, notes, the range and the cursor."""

import math
from collections.abc import Iterable, Iterator

from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from twindeck.comms.mode_names import MODE_NAMES
from twindeck.comms.phrases import FULL_STOPS, Phrase, Words, joined, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.measurement import RangeDrag
from twindeck.console.model.session import Session
from twindeck.console.model.time_range import TimeRange
from twindeck.console.widgets import tooltip
from twindeck.twin.history.updates import EpisodeAt
from twindeck.twin.incidents.catalogue import what_happened

_MARGIN = 6
_REACH = 4
_Bar = tuple[float, float, str, tuple[Words, ...], str]
"""Start, end, colour, labels and their colour. The first label that fits is drawn."""
_HELP = phrase(
    "Drag to move, Shift-drag to select a range, and scroll to zoom. "
    "From the top: mode and policy; episodes (× failed); alarms; early warnings (△), incidents (◆) and notes (▼)."
)


class TimelineBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.time_range = TimeRange(lambda: session.store, session.playback)
        self._drag = RangeDrag(session.playback)
        self._pressed = 0.0
        self._start = 0.0
        self._end = 1.0
        self._pixels = 1
        self._picture = QPixmap()
        self._drawn = object()
        self.setFixedHeight(48)
        self.setMouseTracking(True)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAccessibleName(tr(phrase("Timeline")))

    def time_at(self, x: float) -> float:
        start, end = self.time_range.span
        return start + (end - start) * (x - _MARGIN) / (self.width() - 2 * _MARGIN)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self.time_at(event.position().x())
        if event.button() == Qt.MouseButton.LeftButton:
            selecting = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._drag.press(self._session.store, self._in_view(self._pressed), self._reach(), selecting=selecting)
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        time = self.time_at(event.position().x())
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._drag.move(self._session.store, self._in_view(time))
        elif event.buttons():
            self.time_range.pan(self._pressed - time)
        else:
            on_end = self._drag.end_near(time, self._reach()) is not None
            self.setCursor(Qt.CursorShape.SplitHCursor if on_end else Qt.CursorShape.ArrowCursor)
            return
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.time_range.zoom(self.time_at(event.position().x()), 0.7 ** (event.angleDelta().y() / 120))
        self.update()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), tooltip(self._events_at(event.pos().x()) or _HELP), self)
            return True
        return super().event(event)

    def _in_view(self, time: float) -> float:
        return min(max(time, self._start), self._end)

    def _reach(self) -> float:
        return self.time_at(_REACH) - self.time_at(0)

    def _events_at(self, x: int) -> Phrase:
        store = self._session.store
        low = self.time_at(x - 6)
        high = self.time_at(x + 6)
        events = [phrase("Note: “%1”", each.text) for each in store.notes if each.text and low <= each.time <= high]
        events += [
            phrase("Incident, %1", what_happened(each)) for each in store.incidents.values() if low <= each.time <= high
        ]
        events += [phrase("Likely to fail: %1", each.why) for each in store.early_warnings if low <= each.time <= high]
        events += [
            phrase("No data for %1 s", f"{end - start:.1f}")
            for start, end in store.gaps
            if start <= high and end >= low
        ]
        return joined(events[:4], FULL_STOPS)

    def paintEvent(self, event: QPaintEvent) -> None:
        store = self._session.store
        playback = self._session.playback
        (self._start, self._end) = self.time_range.span
        self._pixels = self.width() - 2 * _MARGIN
        pixel = (self._end - self._start) / self.width()
        state = store, store.events, self._start // pixel, self._end // pixel, store.end // pixel, self.size()
        if state != self._drawn:
            self._drawn = state
            self._picture = QPixmap(self.size() * self.devicePixelRatioF())
            self._picture.setDevicePixelRatio(self.devicePixelRatioF())
            self._picture.fill(QColor(theme.now.background))
            with QPainter(self._picture) as painter:
                self._lanes(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            if playback.loop is not None:
                left, right = map(self._x, playback.loop)
                painter.setPen(QColor(theme.now.twin))
                painter.setBrush(QColor(108, 196, 232, 45))
                painter.drawRect(left, 0, right - left, self.height() - 1)
            if len(store):
                painter.fillRect(self._x(playback.time) - 1, 0, 2, self.height(), QColor(theme.now.text))

    def _lanes(self, painter: QPainter) -> None:
        store = self._session.store
        font = self.font()
        if not len(store):
            return
        font.setPixelSize(11)
        painter.setFont(font)
        self._lane(painter, 3, 15, self._modes())
        self._lane(painter, 3, 15, ((*gap, "black", (phrase("no data"),), theme.CAUTION) for gap in store.gaps))
        styles = {False: (theme.now.border, (), ""), True: (theme.CAUTION, ("×",), "black")}
        self._lane(painter, 20, 11, ((each.start, each.time, *styles[store.failed(each)]) for each in self._episodes()))
        alarms = ((each.time, each.cleared or store.end, theme.now.alarm, (), "") for each in store.alarms.values())
        self._lane(painter, 33, 5, alarms)
        incidents = [each.time for each in store.incidents.values()]
        notes = [each.time for each in store.notes if each.text]
        warnings = [each.time for each in store.early_warnings]
        marks = ("△", theme.now.warning, warnings), ("◆", theme.now.text, incidents), ("▼", theme.now.twin, notes)
        for mark, colour, moments in marks:
            painter.setPen(QColor(colour))
            for x in {self._x(time) for time in moments if self._start <= time <= self._end}:
                painter.drawText(x - 4, 47, mark)

    def _episodes(self) -> Iterator[EpisodeAt]:
        """A success for each pixel at most. Then every failure, so that on a long log none is hidden."""
        store = self._session.store
        pixel = (self._end - self._start) / self.width()
        covered = -math.inf
        failures = []
        for each in store.episodes:
            if store.failed(each):
                failures.append(each)
            elif each.time > covered:
                covered = each.time + pixel
                yield each
        yield from failures

    def _modes(self) -> Iterator[_Bar]:
        store = self._session.store
        yield store.start, store.end, theme.now.panel if store.stretches else theme.now.raised, (), ""
        ends = [*(each.time for each in store.stretches[1:]), store.frames.end if len(store.frames) else store.end]
        for each, end in zip(store.stretches, ends, strict=False):
            (fill, ink) = theme.now.modes["policy" if each.status.awaits_reset else each.status.mode]
            status = each.status
            if status.mode == "policy":
                yield each.time, end, fill, (phrase("policy %1", status.policy), status.policy), ink
            else:
                yield each.time, end, fill, (MODE_NAMES[status.mode],), ink

    def _x(self, time: float) -> int:
        share = (time - self._start) / (self._end - self._start)
        return _MARGIN + int(min(max(share, 0), 1) * self._pixels)

    def _lane(self, painter: QPainter, top: int, height: int, bars: Iterable[_Bar]) -> None:
        """One call for each colour, and text only where there is room: a shift has thousands of bars."""
        spans: dict[str, set[tuple[int, int]]] = {}
        labels = []
        for start, end, fill, texts, ink in bars:
            if end >= self._start and start <= self._end:
                left = self._x(start)
                width = max(self._x(end) - left - 1, 2)
                spans.setdefault(fill, set()).add((left, width))
                if texts and width > 12:
                    labels.append((QRect(left + 3, top - 2, width - 3, height + 4), texts, ink))
        painter.setPen(Qt.PenStyle.NoPen)
        for fill, places in spans.items():
            painter.setBrush(QColor(fill))
            painter.drawRects([QRect(left, top, width, height) for left, width in places])
        for area, texts, ink in labels:
            fitting = (each for each in map(tr, texts) if painter.fontMetrics().horizontalAdvance(each) <= area.width())
            painter.setPen(QColor(ink))
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, next(fitting, ""))
