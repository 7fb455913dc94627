"""The 3D view's menu of what it shows of a log: which cameras, and which frames."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from twindeck.comms.phrases import phrase
from twindeck.console.language import tr
from twindeck.console.viewport.frame_axes import FrameAxes
from twindeck.console.viewport.videos import Videos


class ShowMenu(QMenu):
    def __init__(self, videos: Videos, frames: FrameAxes, view: QWidget) -> None:
        super().__init__(view)
        self._videos = videos
        self._frames = frames
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self.clear()
        for name in self._videos.cameras:
            self._add(name.replace("&", "&&"), name in self._videos.chosen, partial(self._videos.choose, name))
        if frames := self._frames:
            self.addSeparator()
            self._add(tr(phrase("Frames and poses")), frames.shows_others, partial(setattr, frames, "shows_others"))
            self._add(tr(phrase("The robot's own frames")), frames.shows_links, partial(setattr, frames, "shows_links"))

    def _add(self, text: str, checked: bool, change: Callable[[bool], None]) -> None:
        action = self.addAction(text)
        action.setCheckable(True)
        action.setChecked(checked)
        action.toggled.connect(change)
