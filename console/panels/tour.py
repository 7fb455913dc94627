"""The guided tour's bar."""

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from twindeck.console.dialogs import announcing
from twindeck.console.widgets import Text, button, line, relabel
from twindeck.twin.monitor.desk import Desk
from twindeck.twin.monitor.tour import STEPS, Tour
from twindeck.twin.settings import Settings


class TourBar(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.setObjectName("tour")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._desk, self.tour = desk, Tour(desk, len(STEPS))
        self.count, self.words = Text(size=15, bold=True, width=52), Text(size=15)
        self.next = button("Next", "", lambda: self.tour.advance())
        self.end = button("End the tour", "Help > Guided tour begins it again", lambda: self.tour.end())
        self.setLayout(line(self.count, self.words, self.next, self.end, margin=8))
        self.hide()

    def offer(self) -> None:
        """Until it has been taken or turned down once."""
        if not Settings.read().toured:
            self.tour = Tour(self._desk)

    def begin(self) -> None:
        self.tour.end()
        self.tour = Tour(self._desk, 1)

    def refresh(self) -> None:
        self.tour.update()
        index, step = self.tour.index, self.tour.step
        if step is None and self.isVisible():
            with announcing(self._desk, "It was not saved"):
                replace(Settings.read(), toured=True).write()
        layout = self._desk.store.layout
        self.setVisible(bool(step and self._desk.operator and layout and layout.description.simulated))
        if step is not None:
            self.count.setVisible(index > 0)
            self.count.show_text(f"{index}/{len(STEPS) - 1}")
            self.words.show_text(step.text)
            self.next.setVisible(step.done is None)
            self.end.setVisible(step is not STEPS[-1])
            relabel(self.next, step.button)
            relabel(self.end, "End the tour" if index else "No, thanks")
