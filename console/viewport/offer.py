"""What the 3D view offers when it has no model: the built-in robots whose joints match, or a file."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from twindeck.console.dialogs import choose_file
from twindeck.console.widgets import button, line
from twindeck.resources import BUILT_IN
from twindeck.twin.monitor.desk import Desk


class Offer(QWidget):
    def __init__(self, desk: Desk, view: QWidget) -> None:
        super().__init__(view)
        self._desk, self._view = desk, view
        self.buttons = {
            name: button(f"Show as {name}", "Its joints match this log's", partial(self._use, name))
            for name in BUILT_IN
        }
        other = button("Choose a model…", "An MJCF, URDF or cell file", self._choose)
        self.setLayout(line(*self.buttons.values(), other))
        self.hide()

    def refresh(self) -> None:
        desk, view = self._desk, self._view
        wrong_model = bool(desk.store.failure and desk.choices.robot and not desk.store.question)
        self.setVisible(
            wanted := desk.arm is None and (wrong_model or (desk.store.layout is not None and len(desk.store) > 0))
        )
        if wanted:
            for name, each in self.buttons.items():
                each.setVisible(name in desk.store.extras.offers)
            self.adjustSize()
            below = view.height() - self.height() - 8 if desk.store.extras.clips else view.height() // 2 + 10
            self.move((view.width() - self.width()) // 2, below)

    def _choose(self) -> None:
        choose_file(
            self._view, "Choose a model", "Models (*.urdf *.xml *.mjcf *.toml)", lambda path: self._use(str(path))
        )

    def _use(self, robot: str) -> None:
        self._desk.choose(replace(self._desk.choices, robot=robot))
