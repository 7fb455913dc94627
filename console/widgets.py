"""Small widgets that show text as text, whatever a robot or a file put in it."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QRect, QSize, Qt
from PySide6.QtGui import QAction, QColor, QHelpEvent, QKeySequence, QPainter, QPaintEvent, QResizeEvent, QTextLayout
from PySide6.QtWidgets import (
    QAbstractItemView,
    QBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
    QToolTip,
    QWidget,
)

from twindeck.comms.phrases import Words
from twindeck.console import theme
from twindeck.console.language import tr

_ROW_HEIGHT = 24
_LEAST_WRAPPED = 190  # pixels
_FITTED_ROWS = 40
"""Of a table that wraps, from the first in view."""


def tooltip(words: Words) -> str:
    lines = html.escape(tr(words)).replace("\n", "<br>")
    return f"<qt>{lines}</qt>" if words else ""


class Text(QWidget):
    """So many ``lines`` at most, then an ellipsis. Repeating it costs nothing, and one line moves nothing else."""

    def __init__(
        self, words: Words = "", *, size: int = 13, bold: bool = False, width: int = 0, colour: str = "", lines: int = 1
    ) -> None:
        super().__init__()
        self.text = tr(words)
        self._colour = colour
        self._width = width
        self._most_lines = lines
        self.setAccessibleName(self.text)
        font = self.font()
        font.setPixelSize(size)
        font.setBold(bold)
        self.setFont(font)
        self.setSizePolicy(
            QSizePolicy.Policy.Fixed if width else QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed
        )

    @property
    def is_cut(self) -> bool:
        return self.fontMetrics().horizontalAdvance(self._lines()[-1]) > self.width()

    def show_text(self, words: Words, colour: str = "") -> None:
        text = tr(words)
        if (text, colour or self._colour) != (self.text, self._colour):
            self.text = text
            self._colour = colour or self._colour
            self.setAccessibleName(self.text)
            self._fit_lines()
            self.update()

    def event(self, event: QEvent) -> bool:
        """What is cut short can be read under the pointer."""
        if isinstance(event, QHelpEvent) and self.is_cut:
            QToolTip.showText(event.globalPos(), tooltip(self.text), self)
            return True
        return super().event(event)

    def sizeHint(self) -> QSize:
        return QSize(self._width or 40, self.fontMetrics().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_lines()

    def paintEvent(self, event: QPaintEvent) -> None:
        *whole, last = self._lines()
        metrics = self.fontMetrics()
        lines = [*whole, metrics.elidedText(last, Qt.TextElideMode.ElideRight, self.width())]
        height = self.height() // len(lines)
        with QPainter(self) as painter:
            painter.setPen(QColor(self._colour or theme.now.text))
            for index, line in enumerate(lines):
                area = QRect(0, index * height, self.width(), height)
                painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, line)

    def _fit_lines(self) -> None:
        if self._most_lines > 1:
            self.setFixedHeight(len(self._lines()) * self.fontMetrics().height())

    def _lines(self) -> list[str]:
        """The last has all that is left."""
        lines = [self.text]
        while len(lines) < self._most_lines and self.fontMetrics().horizontalAdvance(lines[-1]) > self.width():
            layout = QTextLayout(lines[-1], self.font())
            layout.beginLayout()
            first = layout.createLine()
            first.setLineWidth(self.width())
            if first.textLength() >= len(lines[-1]):
                break
            lines[-1:] = lines[-1][: first.textLength()], lines[-1][first.textLength() :]
        return lines


def shrink_font(widget: QWidget) -> None:
    """To the size of the text in plots."""
    font = widget.font()
    font.setPixelSize(11)
    widget.setFont(font)


def paragraph(words: Words) -> QLabel:
    return QLabel(tr(words), textFormat=Qt.TextFormat.PlainText, wordWrap=True)


def button(text: Words, tip: Words, action: Callable[[], object] | None = None) -> QPushButton:
    """A click leaves the keyboard where it was, so that Space cannot press the button again by accident."""
    made = QPushButton(tr(text))
    made.setToolTip(tooltip(tip))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if action is not None:
        made.clicked.connect(lambda: action())
    return made


def add_action(menu: QMenu, title: Words, action: Callable[[], object], *keys: str) -> QAction:
    made = menu.addAction(tr(title))
    made.setShortcuts([QKeySequence(key) for key in keys])
    made.setAutoRepeat(False)
    made.triggered.connect(lambda: action())
    return made


def menu_text(words: Words) -> str:
    """For an entry with a user's text in it, where ``&`` would underline and a tab would begin a key."""
    text = " ".join(tr(words).split())
    return (text if len(text) <= 100 else f"{text[:60]}…{text[-39:]}").replace("&", "&&")


def relabel(target: QPushButton, text: Words, enabled: bool = True) -> None:
    target.setText(tr(text).replace("&", "&&"))
    target.setEnabled(enabled)


def elided(target: QPushButton, text: Words) -> str:
    """For a button of fixed width. The middle of each line gives way, since versions differ at their ends."""
    metrics = target.fontMetrics()
    lines = tr(text).split("\n")
    return "\n".join(metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, target.width() - 8) for line in lines)


def hbox(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    """From left to right. None is a stretch."""
    return _box(QBoxLayout.Direction.LeftToRight, items, margin, spacing)


def vbox(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    """From top to bottom. None is a stretch."""
    return _box(QBoxLayout.Direction.TopToBottom, items, margin, spacing)


def _box(
    direction: QBoxLayout.Direction, items: Sequence[QWidget | QLayout | None], margin: int, spacing: int
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


Row = tuple[object, Sequence[Words], str]
"""A key that keeps the selection across refreshes, the cells, and their colour."""


class Table(QTableWidget):
    def __init__(self, headings: Sequence[Words], empty: Words, *, lines: int = 1) -> None:
        """A row grows to so many ``lines``, where its text needs them."""
        super().__init__(0, len(headings))
        self._most_lines = lines
        self.empty = tr(empty)
        self.rows: list[tuple[object, tuple[str, ...], str]] = []
        """As they are shown."""
        self.setHorizontalHeaderLabels([tr(each) for each in headings])
        self.setAccessibleName(", ".join(map(tr, headings)))
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setShowGrid(False)
        self.setWordWrap(lines > 1)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        if lines > 1:
            self.setColumnWidth(len(headings) - 1, _LEAST_WRAPPED)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setHighlightSections(False)
        self.itemSelectionChanged.connect(self._keep_colour)
        self.verticalScrollBar().valueChanged.connect(self._fit_rows)

    @property
    def chosen(self) -> object:
        """The selected row's key, or None."""
        selected = self.selectionModel().selectedRows()
        return self.rows[selected[0].row()][0] if selected else None

    def show_empty(self, words: Words) -> None:
        """What stands in for the rows while there are none."""
        if tr(words) != self.empty:
            self.empty = tr(words)
            self.viewport().update()

    def show_rows(self, rows: list[Row]) -> None:
        shown = [(key, tuple(map(tr, cells)), colour) for key, cells, colour in rows]
        if shown == self.rows:
            return
        chosen = self.chosen
        before = self.rows
        self.rows = shown
        self.clearSelection()
        self.setRowCount(len(shown))
        for index, (key, cells, colour) in enumerate(shown):
            if index >= len(before) or before[index] != shown[index]:
                self._fill_row(index, cells, colour)
            if key == chosen:
                self.selectRow(index)
        self.fit_columns()
        self._fit_rows()

    def fit_columns(self) -> None:
        for column in range(self.columnCount() - 1):
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, min(self.columnWidth(column) + 14, 320))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_rows()

    def _keep_colour(self) -> None:
        """A row that is red or amber stays so while it is selected."""
        chosen = self.chosen
        colour = next((colour for key, _, colour in self.rows if key == chosen), "")
        strong = colour in (theme.now.alarm, theme.now.warning)
        self.setStyleSheet(
            f"selection-color: {colour}; selection-background-color: {theme.now.raised}" if strong else ""
        )

    def _fill_row(self, row: int, cells: Sequence[str], colour: str) -> None:
        for column, cell in enumerate(cells):
            item = QTableWidgetItem(cell)
            item.setForeground(QColor(colour))
            item.setToolTip(tooltip(cell))
            self.setItem(row, column, item)

    def _fit_rows(self) -> None:
        if self.wordWrap():
            tallest = self._most_lines * self.fontMetrics().lineSpacing() + 4
            first = max(self.rowAt(0), 0)
            for row in range(first, min(self.rowCount(), first + _FITTED_ROWS)):
                self.setRowHeight(row, min(max(self.sizeHintForRow(row), _ROW_HEIGHT), tallest))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme.now.dim))
                centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect(), centred, self.empty)
