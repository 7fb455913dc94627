"""The guided tour's bar."""

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import phrase
from twindeck.console.dialogs.questions import announcing
from twindeck.console.model.session import Session
from twindeck.console.model.tour import OVER, Tour
from twindeck.console.widgets import Text, button, hbox, relabel
from twindeck.twin.settings import Settings


class TourBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("tour")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._session = session
        self.tour = Tour(session, OVER)
        self._settings = Settings()
        self.count = Text(size=15, bold=True, width=52)
        self.words = Text(size=15)
        self.next = button(phrase("Next"), "", lambda: self.tour.advance())
        self.end = button(phrase("End the tour"), phrase("Help > Guided tour begins it again"), lambda: self.tour.end())
        self.setLayout(hbox(self.count, self.words, self.next, self.end, margin=8))
        self.hide()

    def offer(self) -> None:
        """Until this robot's has been taken or turned down once."""
        self._settings = Settings.read()
        self.tour = Tour(self._session)

    def begin(self) -> None:
        self.tour.end()
        self.tour = Tour(self._session, 1)

    def refresh(self) -> None:
        self.tour.update()
        taken = "toured_on_wheels" if self.tour.is_wheeled else "toured"
        if self.tour.index == 0 and self.tour.is_possible and getattr(self._settings, taken):
            self.tour.end()
        index = self.tour.index
        step = self.tour.step
        if step is None and self.isVisible():
            with announcing(self._session, phrase("It was not saved")):
                replace(Settings.read(), **{taken: True}).write()
        self.setVisible(step is not None and self.tour.is_possible)
        if step is not None:
            self.count.setVisible(index > 0)
            self.count.show_text(f"{index}/{len(self.tour.steps) - 1}")
            self.words.show_text(step.text)
            self.next.setVisible(step.done is None)
            self.end.setVisible(step is not self.tour.steps[-1])
            relabel(self.next, step.button)
            relabel(self.end, phrase("End the tour") if index else phrase("No, thanks"))
