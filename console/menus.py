"""The menus, and with them every shortcut but the jog keys and Stop."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QInputDialog, QMenu

from twindeck.comms.requests import Inject, TakeOver
from twindeck.console.viewport.camera import PRESETS
from twindeck.twin.faults import CLEAR, KINDS
from twindeck.twin.monitor.jogging import SPEEDS

if TYPE_CHECKING:
    from twindeck.console.window import Window


class Menus:
    def __init__(self, window: "Window") -> None:
        self._window, self._desk = window, window.desk
        desk, playback, bar = window.desk, window.desk.playback, window.menuBar()
        file = bar.addMenu("&File")
        _add(file, "Open a log…", window.choose_log, "Ctrl+O")
        self._replay = _add(file, "Replay this recording", window.replay_recording)
        _add(file, "Close", window.close, "Ctrl+Q")

        self._robot = bar.addMenu("&Robot")
        _add(self._robot, "Stop\tF12", window.banner.stop_robot)
        _add(self._robot, "Take over\tT", window.banner.take_control)
        _add(self._robot, "Run, or hand back", window.banner.run_policy, "Ctrl+R")
        _add(self._robot, "Roll back", window.banner.roll_policy_back, "Ctrl+B")
        self._seize = _add(self._robot, "Take control from another console…", window.banner.seize_control)
        if window.teleop is not None:
            self._robot.addSeparator()
            _add(self._robot, "Next jog frame", window.teleop.next_frame, "M")
            for index, speed in enumerate(SPEEDS):
                _add(
                    self._robot,
                    f"Jog at {speed * 1000:.0f} mm/s",
                    partial(window.teleop.set_speed, index),
                    str(index + 1),
                )

        view = bar.addMenu("&View")
        for index, name in enumerate(PRESETS, 1):
            _add(view, name, partial(window.viewport.look, name), f"Ctrl+{index}")
        view.addSeparator()
        _add(view, "Play or pause", lambda: playback.toggle(desk.store), "P", *([] if desk.live else ["Space"]))
        _add(view, "One frame back", lambda: playback.step(desk.store, -1), ",").setAutoRepeat(True)
        _add(view, "One frame forward", lambda: playback.step(desk.store, 1), ".").setAutoRepeat(True)
        _add(view, "Back to live", playback.follow, "End").setVisible(desk.live)

        self.demo = bar.addMenu("&Demo")
        self._joints: tuple[str, ...] = ()

    def refresh(self) -> None:
        desk, operator, layout, status = self._desk, self._desk.operator, self._desk.store.layout, self._desk.status
        self._replay.setVisible(bool(desk.store.health.recording))
        self._robot.menuAction().setVisible(operator is not None)
        held = status is not None and bool(status.holder)
        self._seize.setEnabled(
            held and operator is not None and not operator.in_control and operator.may(TakeOver("why"))
        )
        self.demo.menuAction().setVisible(operator is not None and layout is not None and layout.description.simulated)
        if desk.arm is not None and (joints := desk.arm.joints[: desk.arm.chain]) != self._joints:
            self._joints = joints
            self._fill_demo()

    def _fill_demo(self) -> None:
        self.demo.clear()
        for name, kind in KINDS.items():
            title = f"{kind.title}: {kind.typical:g} {kind.unit}" if kind.unit else kind.title
            if kind.on_joint:
                joints = self.demo.addMenu(title)
                for joint in self._joints:
                    _add(joints, joint.replace("&", "&&"), partial(self._inject, name, kind.typical, joint))
            else:
                _add(self.demo, title, partial(self._inject, name, kind.typical, ""))
        self.demo.addSeparator()
        sizes = self.demo.addMenu("Another size")
        for name, kind in KINDS.items():
            if kind.unit:
                _add(sizes, f"{kind.title}…", partial(self._ask_size, name))
        _add(self.demo, "Clear all faults, and close the door", self._clear)

    def _ask_size(self, name: str) -> None:
        kind, dialog = KINDS[name], QInputDialog(self._window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Demo fault")
        dialog.setLabelText(f"{kind.title} ({kind.unit})")
        dialog.setDoubleDecimals(3)
        dialog.setDoubleRange(kind.low, kind.high)
        dialog.setDoubleValue(kind.typical)
        dialog.doubleValueSelected.connect(lambda value: self._inject(name, value, ""))
        dialog.show()

    def _inject(self, name: str, value: float, joint: str) -> None:
        if self._desk.operator is not None:
            self._desk.operator.request(Inject(name, value, joint))

    def _clear(self) -> None:
        self._inject(CLEAR, 0.0, "")


def _add(menu: QMenu, title: str, action: Callable[[], object], *keys: str) -> QAction:
    made = menu.addAction(title)
    made.setShortcuts([QKeySequence(key) for key in keys])
    made.setAutoRepeat(False)
    made.triggered.connect(lambda: action())
    return made
