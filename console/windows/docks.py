"""Where the window's panels lie, which of them an operator or an engineer sees, and remembering both."""

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QToolBar, QWidget

from twindeck.comms.phrases import phrase
from twindeck.comms.requests import Calibrate
from twindeck.console.dialogs.questions import announcing
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.twin.settings import Layout, Settings, settings_problem

_NARROW = 1200
_LOW = 680
_LOWER_HEIGHT = 220
"""Room for two alarms, or for all of the Teleop tab."""


class Docks:
    """Until a layout is chosen, it follows the role of this console's key."""

    def __init__(self, window: QMainWindow, session: Session, side: QWidget) -> None:
        self._window = window
        self._session = session
        self._settings = Settings.read()
        if problem := settings_problem():
            session.announce(phrase("%1.", problem), "warning")
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName(tr(phrase("Panels")))
        self.for_engineers: list[QWidget | QAction] = []
        self._shown: Layout | None = None
        self._fitted = self._lent = (0, 0)
        self._wide: bool | None = None
        window.setMinimumSize(900, 500)  # or its wide arrangement would keep it from ever being made narrow
        self.tabs.setMinimumHeight(110)
        window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.BottomDockWidgetArea)
        self.side = self._dock(side, Qt.DockWidgetArea.RightDockWidgetArea)
        self.below = self._dock(self.tabs, Qt.DockWidgetArea.BottomDockWidgetArea)

    @property
    def layout(self) -> Layout:
        operator = self._session.operator
        lesser = operator is not None and operator.linked and not operator.may(Calibrate())
        return self._settings.layout or ("operator" if lesser else self._shown or "engineer")

    def add_bar(self, widget: QWidget, area: Qt.ToolBarArea) -> None:
        bar = QToolBar(movable=False)
        bar.addWidget(widget)
        self._window.addToolBar(area, bar)

    def refresh(self) -> None:
        if self._wide is not None and self._wide != (self._window.width() > _NARROW):
            self.fit()
        layout = self.layout
        if layout != self._shown:
            self._shown = layout
            for each in self.for_engineers:
                tab = self.tabs.indexOf(each) if isinstance(each, QWidget) else -1
                if tab >= 0:
                    self.tabs.setTabVisible(tab, layout == "engineer")
                else:
                    each.setVisible(layout == "engineer")

    def next_tab(self, step: int) -> None:
        shown = [index for index in range(self.tabs.count()) if self.tabs.isTabVisible(index)]
        self.tabs.setCurrentIndex(shown[(shown.index(self.tabs.currentIndex()) + step) % len(shown)])
        self.tabs.setFocus()

    def choose(self, layout: Layout) -> None:
        self.remember()
        self._save(layout=layout)
        self.refresh()
        self.fit()

    def reset(self) -> None:
        self._save(sizes={name: sizes for name, sizes in self._settings.sizes.items() if name != self._name})
        self.side.setVisible(self._session.live or self._session.arm is not None)
        self.fit()

    def fit(self) -> None:
        window = self._window
        session = self._session
        self._wide = wide = window.width() > _NARROW
        areas = Qt.DockWidgetArea
        window.setCorner(Qt.Corner.BottomRightCorner, areas.RightDockWidgetArea if wide else areas.BottomDockWidgetArea)
        usual = max(0.33, min(540 / window.width(), 0.47)), 0.2 if session.live else 0.36
        side, below = self._settings.sizes.get(self._name, usual)
        if self.side.isHidden() and not session.store.extras.has_view:
            below = 0.6
        window.resizeDocks([self.side], [round(side * window.width())], Qt.Orientation.Horizontal)
        window.resizeDocks(
            [self.below],
            [max(_LOWER_HEIGHT if window.height() > _LOW else 0, round(below * window.height()))],
            Qt.Orientation.Vertical,
        )
        if layout := window.layout():
            layout.activate()
        self._fitted = self.side.width(), self.below.height()

    def lend_height(self, wanted: int) -> None:
        """To the tab in view, up to about half the window. It goes back when less is wanted, and is not remembered."""
        window = self._window
        present = self.below.height()
        untouched = self._fitted == (self.side.width(), present)
        before, lent = self._lent
        own = before if present == lent else present
        height = min(wanted + self.tabs.tabBar().height(), window.height() * 11 // 20)
        window.resizeDocks([self.below], [max(height, own)], Qt.Orientation.Vertical)
        if layout := window.layout():
            layout.activate()
        self._lent = own, self.below.height()
        if untouched:
            self._fitted = self.side.width(), self.below.height()

    def remember(self) -> None:
        """As shares of the window, so that they hold on another screen."""
        window = self._window
        sizes = (self.side.width(), self.below.height())
        if sizes != self._fitted and not self.side.isHidden() and window.isVisible():
            shares = min(sizes[0] / window.width(), 1.0), min(sizes[1] / window.height(), 1.0)
            self._save(sizes=self._settings.sizes | {self._name: shares})

    @property
    def _name(self) -> str:
        return f"{self.layout}, {'live' if self._session.live else 'replay'}"

    def _save(self, **changes: object) -> None:
        self._settings = replace(self._settings, **changes)
        with announcing(self._session, phrase("The layout was not remembered")):
            replace(Settings.read(), **changes).write()

    def _dock(self, widget: QWidget, area: Qt.DockWidgetArea) -> QDockWidget:
        dock = QDockWidget(self._window, features=QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        dock.setTitleBarWidget(QWidget())
        dock.setWidget(widget)
        self._window.addDockWidget(area, dock)
        return dock
