"""The menus, and with them every shortcut but the jog keys and Stop."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from twindeck.comms.requests import Inject, TakeOver
from twindeck.console import language, preferences
from twindeck.console.dialogs.questions import announcing, ask_number
from twindeck.console.dialogs.shortcut_sheet import ShortcutSheet
from twindeck.console.language import tr
from twindeck.console.model.jogging import SPEEDS
from twindeck.console.viewport.camera import PRESETS
from twindeck.console.windows.start_page import StartPage
from twindeck.twin.faults import CLEAR, KINDS
from twindeck.twin.sources.options import recent_logs

if TYPE_CHECKING:
    from twindeck.console.windows.main_window import Window


class Menus:
    def __init__(self, window: "Window") -> None:
        self._window, self._session, bar = window, window.session, window.menuBar()
        self._ticked: list[tuple[QAction, Callable[[], bool]]] = []
        self._fill_file(_menu(bar, "&File"))
        self._robot = _menu(bar, "&Robot")
        self._fill_robot(self._robot)
        self._fill_view(_menu(bar, "&View"))
        self._fill_window(_menu(bar, "&Window"))
        self.demo, more = _menu(bar, "&Demo"), _menu(bar, "&Help")
        _add(more, "Keys", lambda: ShortcutSheet(window).show(), "F1")
        self._tour = _add(more, "Guided tour", window.tour.begin)
        self._joints: tuple[str, ...] = ()

    def refresh(self) -> None:
        session, operator, layout, status = (
            self._session,
            self._session.operator,
            self._session.store.layout,
            self._session.status,
        )
        self._replay.setVisible(bool(session.store.health.recording))
        self._robot.menuAction().setVisible(operator is not None)
        self._instruct.setVisible(status is not None and status.instruction is not None)
        held = status is not None and bool(status.holder)
        self._seize.setEnabled(
            held and operator is not None and not operator.in_control and operator.may(TakeOver("why"))
        )
        for each in (self.demo.menuAction(), self._tour):
            each.setVisible(operator is not None and layout is not None and layout.description.simulated)
        if session.arm is not None and (joints := session.arm.joints[: session.arm.chain]) != self._joints:
            self._joints = joints
            self._fill_demo()

    def _fill_file(self, menu: QMenu) -> None:
        window, logs, log = self._window, self._window.logs, self._session.log
        _add(menu, "Start page…", lambda: StartPage(window.open_beside, window).show(), "Ctrl+Home")
        _add(menu, "Open a log…", logs.choose, "Ctrl+O")
        _add(menu, "Open a folder…", partial(logs.choose, folder=True), "Ctrl+Shift+O")
        self.recent = _menu(menu, "Open recent")
        self.recent.aboutToShow.connect(self._fill_recent)
        self._replay = _add(menu, "Replay this recording", logs.replay_recording)
        _add(menu, "Overlay another log…", logs.choose_overlay)
        _add(menu, "Map this table's columns…", logs.map_columns).setVisible(log is not None and log.is_file())
        menu.addSeparator()
        _add(menu, "Add a note…", window.incidents.ask_for_note, "Ctrl+N")
        _add(menu, "Save an incident", window.incidents.mark, "F9")
        window.docks.for_engineers += [
            _add(menu, "Reproduce this moment", window.job_actions.reproduce_moment, "Ctrl+E")
        ]
        _add(menu, "Shift report…", window.incidents.report)
        _add(menu, "Disk budget…", logs.ask_for_budget)
        menu.addSeparator()
        _add(menu, "Close", window.close, "Ctrl+Q")

    def _fill_robot(self, menu: QMenu) -> None:
        banner, teleop = self._window.banner, self._window.teleop
        menu.setObjectName("robot")
        _add(menu, "Stop\tF12", banner.stop_robot)
        _add(menu, "Take over\tT", banner.take_control)
        _add(menu, "Run, or hand back", banner.run_policy, "Ctrl+R")
        _add(menu, "Roll back", banner.roll_policy_back, "Ctrl+B")
        _add(menu, "Reset", banner.reset.click, "Ctrl+Shift+R")
        self._seize = _add(menu, "Take control from another console…", banner.seize_control)
        self._instruct = _add(menu, "Change the instruction…", banner.ask_for_instruction, "Ctrl+I")
        if teleop is not None:
            menu.addSeparator()
            _add(menu, "Next jog frame", teleop.next_frame, "M")
            for index, speed in enumerate(SPEEDS):
                _add(menu, f"Jog at {speed * 1000:.0f} mm/s", partial(teleop.set_speed, index), str(index + 1))

    def _fill_view(self, menu: QMenu) -> None:
        window, session, playback = self._window, self._session, self._session.playback
        for index, name in enumerate(PRESETS, 1):
            _add(menu, name, partial(window.viewport.look, name), f"Ctrl+{index}")
        menu.addSeparator()
        _add(menu, "Play or pause", lambda: playback.toggle(session.store), "P", *([] if session.live else ["Space"]))
        _add(menu, "One frame back", lambda: playback.step(session.store, -1), ",").setAutoRepeat(True)
        _add(menu, "One frame forward", lambda: playback.step(session.store, 1), ".").setAutoRepeat(True)
        for title, key, seconds in (("Five seconds back", "Ctrl+Left", -5), ("Five seconds forward", "Ctrl+Right", 5)):
            _add(menu, title, partial(session.skip, seconds), key).setAutoRepeat(True)
        _add(menu, "Back to live", playback.follow, "End").setVisible(session.live)
        _add(menu, "Next failure", partial(window.timeline.to_failure, 1), "N")
        _add(menu, "Previous failure", partial(window.timeline.to_failure, -1), "B")
        _add(menu, "Loop from here", partial(window.timeline.move_loop, 0), "[")
        _add(menu, "Loop to here", partial(window.timeline.move_loop, 1), "]")
        _add(menu, "End the loop", lambda: playback.repeat(session.store, 0, 0), "\\")
        menu.addSeparator()
        _add(menu, "Acknowledge the alarm", window.alarms.acknowledge_one, "F2").setVisible(session.live)
        _add(menu, "Find a signal", window.find_signal, "Ctrl+F")
        _add(menu, "Large plots", window.toggle_large_plots, "Ctrl+L")

    def _fill_window(self, menu: QMenu) -> None:
        window, docks = self._window, self._window.docks
        _add(menu, "Next panel", partial(docks.next_tab, 1), "F6")
        _add(menu, "Previous panel", partial(docks.next_tab, -1), "Shift+F6")
        _add(menu, "Back to the line", lambda: window.back.click(), "Ctrl+0").setVisible(window.in_line)
        layouts = {"operator": "Operator layout", "engineer": "Engineer layout"}
        self._offer(menu, layouts, lambda: docks.layout, docks.choose)
        _add(menu, "Reset the layout", docks.reset)
        themes = {"dark": "Dark theme", "light": "Light theme"}
        self._offer(menu, themes, lambda: preferences.chosen.theme, lambda name: self._change_looks(theme=name))
        self._offer(
            menu, language.NAMES, lambda: preferences.chosen.language, lambda name: self._change_looks(language=name)
        )
        menu.aboutToShow.connect(self._tick)

    def _tick(self) -> None:
        for action, ticked in self._ticked:
            action.setChecked(ticked())

    def _offer(
        self, menu: QMenu, titles: Mapping[Any, str], present: Callable[[], str], choose: Callable[[Any], object]
    ) -> None:
        menu.addSeparator()
        group = QActionGroup(menu)
        for name, title in titles.items():
            group.addAction(action := _add(menu, title, partial(choose, name))).setCheckable(True)
            self._ticked.append((action, partial(lambda own: present() == own, name)))

    def _change_looks(self, **changes: str) -> None:
        with announcing(self._session, "It was not changed"):
            preferences.change(**changes)
            self._window.reopen_all()

    def _fill_recent(self) -> None:
        self.recent.clear()
        with announcing(self._session, "There is no recent list"):
            for path, source_options in recent_logs():
                action = _add(self.recent, "", partial(self._window.logs.open, path, source_options))
                action.setText(str(path).replace("&", "&&").replace("\t", " "))
        if self.recent.isEmpty():
            self.recent.addAction(tr("Nothing yet")).setEnabled(False)

    def _fill_demo(self) -> None:
        self.demo.clear()
        for name, kind in KINDS.items():
            title = f"{kind.title}: {kind.typical:g} {kind.unit}" if kind.unit else kind.title
            if kind.on_joint:
                joints = _menu(self.demo, title)
                for joint in self._joints:
                    _add(joints, joint.replace("&", "&&"), partial(self._inject, name, kind.typical, joint))
            else:
                _add(self.demo, title, partial(self._inject, name, kind.typical, ""))
        self.demo.addSeparator()
        sizes = _menu(self.demo, "Another size")
        for name, kind in KINDS.items():
            if kind.unit:
                _add(sizes, f"{kind.title}…", partial(self._ask_size, name))
        _add(self.demo, "Clear all faults, and close the door", partial(self._inject, CLEAR, 0.0, ""))

    def _ask_size(self, name: str) -> None:
        kind = KINDS[name]
        label, within = f"{kind.title} ({kind.unit})", (kind.low, kind.high)
        ask_number(self._window, "Demo fault", label, kind.typical, within, lambda value: self._inject(name, value, ""))

    def _inject(self, name: str, value: float, joint: str) -> None:
        if self._session.operator is not None:
            self._session.operator.request(Inject(name, value, joint))


def _menu(parent: QMenuBar | QMenu, title: str) -> QMenu:
    return parent.addMenu(tr(title))


def _add(menu: QMenu, title: str, action: Callable[[], object], *keys: str) -> QAction:
    made = menu.addAction(tr(title))
    made.setShortcuts([QKeySequence(key) for key in keys])
    made.setAutoRepeat(False)
    made.triggered.connect(lambda: action())
    return made
