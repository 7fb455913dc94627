"""Every signal by its group, with its value at the cursor."""

from collections.abc import Callable, Sequence

import msgspec
from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractItemView, QTreeWidget, QTreeWidgetItem

from twindeck.comms.phrases import Words, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.signal_names import SignalName, together
from twindeck.console.widgets import tooltip

DRAGGED = "application/x-twindeck-signals"
_COLUMN = Qt.ItemDataRole.UserRole


class SignalTree(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.signals: dict[str, SignalName] = {}
        self._items: dict[str, QTreeWidgetItem] = {}
        self._words: list[str] = []
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setIndentation(12)
        self.setUniformRowHeights(True)
        self.setDragEnabled(True)
        self.setExpandsOnDoubleClick(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setAccessibleName(tr(phrase("Signals")))
        self.setColumnWidth(0, 160)

    def show_signals(self, signals: dict[str, SignalName]) -> None:
        if signals is self.signals or signals == self.signals:
            return
        opened = {each.text(0) for each in self._groups() if each.isExpanded()}
        selected = [each.data(0, _COLUMN) for each in self.selectedItems()]
        scrolled = self.verticalScrollBar().value()
        self.signals = signals
        self._items = {}
        groups = dict[Words, QTreeWidgetItem]()
        self.clear()
        for signal in signals.values():
            heading = signal.group or phrase("derived")
            if heading not in groups:
                groups[heading] = QTreeWidgetItem(self, [tr(heading)])
                groups[heading].setFirstColumnSpanned(True)
                groups[heading].setExpanded(tr(heading) in opened or (len(groups) == 1 and not opened))
            item = self._items[signal.column] = QTreeWidgetItem(groups[heading], [tr(signal.title)])
            if signal.derived:
                item.setForeground(0, QColor(theme.now.twin))
                item.setFirstColumnSpanned(True)  # its name is long, and says more than its value
            item.setData(0, _COLUMN, signal.column)
            item.setToolTip(0, tooltip(signal.name))
        self.search_for(" ".join(self._words))
        self._select(selected)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)

    def reveal(self, columns: Sequence[str]) -> None:
        """Selects them, and scrolls there."""
        self._select(columns)
        for item in self.selectedItems():
            self.scrollToItem(item)

    def search_for(self, text: str) -> None:
        """Shows those whose name has every word."""
        self._words = text.lower().split()
        for group in self._groups():
            for item in _children(group):
                signal = self.signals[item.data(0, _COLUMN)]
                names = f"{signal.group} {tr(signal.group)} {tr(signal.title)} {signal.column}".lower()
                item.setHidden(not all(word in names for word in self._words))
            group.setHidden(all(item.isHidden() for item in _children(group)))
            group.setExpanded(group.isExpanded() or bool(self._words))

    def show_values(self, value: Callable[[str], float]) -> None:
        item = self.itemAt(0, 0)
        while item is not None and self.visualItemRect(item).top() < self.viewport().height():
            signal = self.signals.get(item.data(0, _COLUMN))
            if signal is not None:
                item.setText(1, signal.text(value(signal.column)))
            item = self.itemBelow(item)

    def chosen(self) -> list[SignalName]:
        """The selected ones, or else all that a search has found. A joint stands for its three positions."""
        columns: list[str] = []
        found = self._groups() if self._words else []
        for item in self.selectedItems() or found:
            shown = [each.data(0, _COLUMN) for each in _children(item) or [item] if not each.isHidden()]
            usual = [name for name in together(item.text(0), "position") if name in shown and not self._words]
            columns += usual or shown
        return [self.signals[column] for column in columns]

    def mimeData(self, items: Sequence[QTreeWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(DRAGGED, msgspec.json.encode([each.column for each in self.chosen()]))
        return data

    def _select(self, columns: Sequence[str]) -> None:
        self.clearSelection()
        for column in columns:
            if column in self._items:
                self._items[column].setSelected(True)

    def _groups(self) -> list[QTreeWidgetItem]:
        return _children(self.invisibleRootItem())


def _children(item: QTreeWidgetItem) -> list[QTreeWidgetItem]:
    children = (item.child(index) for index in range(item.childCount()))
    return [child for child in children if child is not None]
