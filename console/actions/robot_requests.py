"""An operator's request goes to the robot, or the banner says why it does not."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QPushButton, QWidget

from twindeck.comms.phrases import phrase
from twindeck.comms.requests import Order, RollBack, Stop
from twindeck.console.dialogs.questions import Confirmation
from twindeck.console.model.controls import obstacle
from twindeck.console.model.policy_standing import reason_to_keep
from twindeck.console.model.session import Session


def request(session: Session, order: Order) -> None:
    if why := obstacle(session, order):
        session.announce(why, "warning")
    elif session.operator is not None:
        session.operator.request(order)


def roll_back(parent: QWidget, session: Session, version: str) -> None:
    """At once, unless it would leave a version that is doing well."""
    order = RollBack(version)
    for earlier in parent.window().findChildren(Confirmation):
        earlier.close()
    reason = reason_to_keep(session)
    if not reason or session.status is None or obstacle(session, order):
        request(session, order)
        return
    words = phrase("%1. Only an engineer can bring it back. Roll back to %2 all the same?", reason, version)
    keep = phrase("Keep %1", session.status.policy)
    answers = {phrase("Roll back to %1", version): lambda: request(session, order)}
    Confirmation(parent, phrase("Roll back"), words, answers, keep).show()


def go_limp(parent: QWidget, session: Session) -> None:
    """Like any Stop, it is sent whatever the window knows of the link."""
    operator = session.operator
    words = phrase("The robot stops balancing and sinks to the floor. Is everybody clear of it?")
    answers = {phrase("Go limp"): lambda: operator and operator.request(Stop(damp=True))}
    Confirmation(parent, phrase("Go limp"), words, answers).show()


class WhenDisabled(QObject):
    """Lets a click on a greyed-out button be answered with the reason."""

    def __init__(self, button: QPushButton, explain: Callable[[], object]) -> None:
        super().__init__(button)
        self._explain = explain
        button.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonPress and isinstance(watched, QWidget) and not watched.isEnabled():
            self._explain()
        return False
