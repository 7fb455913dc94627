"""The risk that the episode fails, which becomes a button to take over while a warning stands."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import phrase
from twindeck.comms.requests import TakeOver
from twindeck.console import theme
from twindeck.console.model.controls import obstacle
from twindeck.console.model.notices import risk_reading
from twindeck.console.model.session import Session
from twindeck.console.widgets import Text, button, relabel, tooltip, vbox

_WIDTH = 270
_HEIGHT = 38


class RiskPlate(QWidget):
    """It is left out where nothing has episodes."""

    def __init__(self, session: Session, take_over: Callable[[], None]) -> None:
        super().__init__()
        self._session = session
        self.figure = Text(size=14, colour=theme.now.dim)
        self.detail = Text(size=12, colour=theme.now.dim)
        self.offer = button("", phrase("Drive the robot yourself (T)"), take_over)
        self.offer.setFixedHeight(_HEIGHT)
        self.offer.setStyleSheet(f"background: {theme.CAUTION}; color: black; font-size: 15px; font-weight: bold")
        self.offer.hide()
        self.setLayout(vbox(self.figure, self.detail, self.offer, spacing=1))
        self.setFixedSize(_WIDTH, _HEIGHT)
        self.setToolTip(
            tooltip(phrase("How likely this episode is to fail. The limit is learned from the policy's successes."))
        )
        self.hide()

    def refresh(self) -> None:
        session = self._session
        store = session.store
        self.setVisible(store.cell is not None and bool(store.cell.task or store.episodes))
        reading = risk_reading(session)
        self.offer.setVisible(reading.stands)
        for each in (self.figure, self.detail):
            each.setHidden(reading.stands)
        if reading.stands:
            possible = session.operator is not None and not obstacle(session, TakeOver())
            offer = phrase("▲ Likely to fail: take over?  T") if possible else phrase("▲ Likely to fail")
            relabel(self.offer, offer, possible)
        elif reading.needs:
            self.figure.show_text(phrase("Risk not measurable"))
            self.detail.show_text(phrase("needs %1", reading.needs))
        else:
            self.figure.show_text(phrase("Risk %1%", f"{100 * reading.risk:.0f}"))
            self.detail.show_text(phrase("warns above %1%", f"{100 * reading.limit:.0f}"))
