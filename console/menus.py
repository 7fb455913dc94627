"""The menus, and with them every shortcut but the jog keys and Stop."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from twindeck.comms.requests import Inject, TakeOver
from twindeck.console.dialogs import ask_number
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
        logs = window.logs
        _add(file, "Open a log…", logs.choose, "Ctrl+O")
        _add(file, "Open a folder…", partial(logs.choose, folder=True), "Ctrl+Shift+O")
        self.recent = file.addMenu("Open recent")
        self.recent.aboutToShow.connect(self._fill_recent)
        self._replay = _add(file, "Replay this recording", logs.replay_recording)
        _add(file, "Overlay another log…", logs.choose_overlay)
        _add(file, "Map this table's columns…", logs.map_columns).setVisible(
            desk.log is not None and desk.log.is_file()
        )
        file.addSeparator()
        _add(file, "Add a note…", window.incidents.ask_for_note, "Ctrl+N")
        _add(file, "Save an incident", window.incidents.mark, "F9")
        _add(file, "Reproduce this moment", window.workshop.reproduce_moment, "Ctrl+E")
        _add(file, "Shift report…", window.incidents.report)
        _add(file, "Disk budget…", logs.ask_for_budget)
        file.addSeparator()
        _add(file, "Close", window.close, "Ctrl+Q")

        self._robot = bar.addMenu("&Robot")
        _add(self._robot, "Stop\tF12", window.banner.stop_robot)
        _add(self._robot, "Take over\tT", window.banner.take_control)
        _add(self._robot, "Run, or hand back", window.banner.run_policy, "Ctrl+R")
        _add(self._robot, "Roll back", window.banner.roll_policy_back, "Ctrl+B")
        self._seize = _add(self._robot, "Take control from another console…", window.banner.seize_control)
        self._instruct = _add(self._robot, "Change the instruction…", window.banner.ask_for_instruction, "Ctrl+I")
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
        _add(view, "Next failure", partial(window.timeline.to_failure, 1), "N")
        _add(view, "Previous failure", partial(window.timeline.to_failure, -1), "B")
        _add(view, "Loop from here", partial(window.timeline.move_loop, 0), "[")
        _add(view, "Loop to here", partial(window.timeline.move_loop, 1), "]")
        _add(view, "End the loop", lambda: playback.repeat(desk.store, 0, 0), "\\")
        view.addSeparator()
        _add(view, "Find a signal", window.find_signal, "Ctrl+F")
        _add(view, "Large plots", window.toggle_large_plots, "Ctrl+L")

        self.demo = bar.addMenu("&Demo")
        self._joints: tuple[str, ...] = ()

    def refresh(self) -> None:
        desk, operator, layout, status = self._desk, self._desk.operator, self._desk.store.layout, self._desk.status
        self._replay.setVisible(bool(desk.store.health.recording))
        self._robot.menuAction().setVisible(operator is not None)
        self._instruct.setVisible(status is not None and status.instruction is not None)
        held = status is not None and bool(status.holder)
        self._seize.setEnabled(
            held and operator is not None and not operator.in_control and operator.may(TakeOver("why"))
        )
        self.demo.menuAction().setVisible(operator is not None and layout is not None and layout.description.simulated)
        if desk.arm is not None and (joints := desk.arm.joints[: desk.arm.chain]) != self._joints:
            self._joints = joints
            self._fill_demo()

    def _fill_recent(self) -> None:
        self.recent.clear()
        for path, choices in self._window.logs.recent():
            _add(
                self.recent,
                str(path).replace("&", "&&").replace("\t", " "),
                partial(self._window.logs.open, path, choices),
            )
        if self.recent.isEmpty():
            self.recent.addAction("Nothing yet").setEnabled(False)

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
        kind = KINDS[name]
        label, within = f"{kind.title} ({kind.unit})", (kind.low, kind.high)
        ask_number(self._window, "Demo fault", label, kind.typical, within, lambda value: self._inject(name, value, ""))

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
