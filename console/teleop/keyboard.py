"""The keyboard: Stop from anywhere, and jog keys that count only while they are held."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QMenu, QPlainTextEdit, QWidget

from twindeck.comms.phrases import phrase
from twindeck.console.model.jogging import Control
from twindeck.console.model.session import Session

STOP_KEY = Qt.Key.Key_F12
TAKE_OVER_KEY = Qt.Key.Key_T
AXIS_KEYS = ("WS", "AD", "RF", "LJ", "IK", "QE")
"""Plus and minus for each of x, y, z and the turns about them, or for the first six joints."""
BUTTON_KEYS: dict[Control, str] = {"close": "C", "open": "O", "home": "H"}
CONTROLS: dict[int, dict[Control, float]] = {
    ord(key): {axis: sign} for axis, pair in enumerate(AXIS_KEYS) for key, sign in zip(pair, (1.0, -1.0), strict=True)
}
CONTROLS |= {ord(key): {control: 1.0} for control, key in BUTTON_KEYS.items()}
_COMMAND = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier | Qt.KeyboardModifier.MetaModifier
_KEYS = (QEvent.Type.KeyPress, QEvent.Type.KeyRelease)


class Keyboard(QObject):
    """A filter on the whole application, because a shortcut does not fire while a menu or a modal dialog is open."""

    def __init__(
        self, window: QWidget, session: Session, stop: Callable[[], None], take_over: Callable[[], None]
    ) -> None:
        super().__init__(window)
        self._window = window
        self._session = session
        self._stop = stop
        self._take_over = take_over

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Every event passes through here, and asking one for its type is slow."""
        if isinstance(event, QKeyEvent):
            return isinstance(watched, QWidget) and event.type() in _KEYS and self._key(watched, event)
        opened = isinstance(event, QShowEvent) and isinstance(watched, QMenu)
        # With the focus elsewhere, the key's release would never be seen.
        if opened or (watched is self._window and event.type() == QEvent.Type.WindowDeactivate):
            self._session.jogger.release_all()
            self._session.communicate()
        return False

    def _key(self, widget: QWidget, event: QKeyEvent) -> bool:
        pressed = event.type() == QEvent.Type.KeyPress
        key = event.key()
        session = self._session
        if key == STOP_KEY:
            if pressed and not event.isAutoRepeat() and session.operator is not None and not self._is_anothers(widget):
                self._stop()
                return self._owns(widget)
            return False
        if key in CONTROLS and not pressed and not event.isAutoRepeat():
            session.jogger.hold(key, {})
            session.communicate()
        typing = (
            isinstance(widget, QLineEdit | QAbstractSpinBox | QPlainTextEdit)
            or QApplication.activePopupWidget() is not None
        )
        if typing or event.modifiers() & _COMMAND or widget.window() is not self._window:
            return False
        new = pressed and not event.isAutoRepeat()
        if key == TAKE_OVER_KEY and new and session.live:
            self._take_over()
        elif key in CONTROLS and new and session.jog_obstacle:
            if session.operator is not None:
                session.announce(phrase("%1.", session.jog_obstacle), "warning")
        elif key in CONTROLS and new:
            session.jogger.hold(key, CONTROLS[key])
            session.communicate()
        return key == TAKE_OVER_KEY or key in CONTROLS

    def _owns(self, widget: QWidget) -> bool:
        return _outermost(widget) is self._window

    def _is_anothers(self, widget: QWidget) -> bool:
        """In another robot's window the key stops that robot. Anywhere else, such as a replay, it stops this one."""
        other = _outermost(widget).findChild(Keyboard)
        return other is not None and other is not self and other._session.operator is not None


def _outermost(widget: QWidget) -> QWidget:
    while (parent := widget.parentWidget()) is not None:
        widget = parent
    return widget
