"""The guided tour's bar."""

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from twindeck.console.dialogs.questions import announcing
from twindeck.console.model.session import Session
from twindeck.console.model.tour import STEPS, Tour
from twindeck.console.widgets import Text, button, line, relabel
from twindeck.twin.settings import Settings


class TourBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("tour")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._session, self.tour = session, Tour(session, len(STEPS))
        self.count, self.words = Text(size=15, bold=True, width=52), Text(size=15)
        self.next = button("Next", "", lambda: self.tour.advance())
        self.end = button("End the tour", "Help > Guided tour begins it again", lambda: self.tour.end())
        self.setLayout(line(self.count, self.words, self.next, self.end, margin=8))
        self.hide()

    def offer(self) -> None:
        """Until it has been taken or turned down once."""
        if not Settings.read().toured:
            self.tour = Tour(self._session)

    def begin(self) -> None:
        self.tour.end()
        self.tour = Tour(self._session, 1)

    def refresh(self) -> None:
        self.tour.update()
        index, step = self.tour.index, self.tour.step
        if step is None and self.isVisible():
            with announcing(self._session, "It was not saved"):
                replace(Settings.read(), toured=True).write()
        layout = self._session.store.layout
        self.setVisible(bool(step and self._session.operator and layout and layout.description.simulated))
        if step is not None:
            self.count.setVisible(index > 0)
            self.count.show_text(f"{index}/{len(STEPS) - 1}")
            self.words.show_text(step.text)
            self.next.setVisible(step.done is None)
            self.end.setVisible(step is not STEPS[-1])
            relabel(self.next, step.button)
            relabel(self.end, "End the tour" if index else "No, thanks")
