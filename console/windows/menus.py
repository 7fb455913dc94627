"""The menus, and with them every shortcut but the jog keys and Stop."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMainWindow, QMenu, QMenuBar

from twindeck.comms.phrases import Words, phrase
from twindeck.comms.requests import Inject, TakeOver
from twindeck.console import language, preferences
from twindeck.console.dialogs.questions import announcing, ask_number
from twindeck.console.dialogs.shortcut_sheet import ShortcutSheet
from twindeck.console.language import tr
from twindeck.console.model.demo_faults import demo_kinds, demo_size
from twindeck.console.model.jogging import SPEEDS
from twindeck.console.viewport.camera import PRESET_TITLES
from twindeck.console.widgets import add_action as _add
from twindeck.console.windows.analysis_menus import AnalysisMenus
from twindeck.console.windows.start_page import StartPage
from twindeck.console.windows.window_parts import WindowParts
from twindeck.twin.faults import CLEAR
from twindeck.twin.sources.options import recent_logs


def fill_menu_bar(window: QMainWindow, parts: WindowParts) -> Callable[[], None]:
    """Returns what to call, a few times a second, so that the menus follow the robot's state."""
    return _Menus(window, parts).refresh


class _Menus:
    def __init__(self, window: QMainWindow, parts: WindowParts) -> None:
        self._window = window
        self._parts = parts
        self._session = parts.session
        bar = window.menuBar()
        self._ticked: list[tuple[QAction, Callable[[], bool]]] = []
        self._fill_file(_menu(bar, phrase("&File")))
        self._robot = _menu(bar, phrase("&Robot"))
        self._fill_robot(self._robot)
        self._fill_view(_menu(bar, phrase("&View")))
        AnalysisMenus(_menu(bar, phrase("&Analyse")), parts)
        self._fill_window(_menu(bar, phrase("&Window")))
        self._demo = _menu(bar, phrase("&Demo"))
        help_menu = _menu(bar, phrase("&Help"))
        _add(help_menu, phrase("Keys"), lambda: ShortcutSheet(window).show(), "F1")
        self._tour = _add(help_menu, phrase("Guided tour"), parts.tour.begin)
        self._joints: tuple[str, ...] = ()

    def refresh(self) -> None:
        session = self._session
        operator = self._session.operator
        description = self._session.description
        status = self._session.status
        self._replay.setVisible(bool(session.store.health.recording))
        self._robot.menuAction().setVisible(operator is not None)
        self._instruct.setVisible(status is not None and status.instruction is not None)
        held = status is not None and bool(status.holder)
        self._seize.setEnabled(
            held and operator is not None and not operator.in_control and operator.may(TakeOver("why"))
        )
        for each in (self._demo.menuAction(), self._tour):
            each.setVisible(operator is not None and description is not None and description.simulated)
        self._tour.setEnabled(self._parts.tour.tour.is_possible)
        for each in self._marks:
            each.setVisible(session.store.cell is not None and session.store.cell.task is not None)
        if self._next_group is not None:
            self._next_group.setVisible(len(session.jog_groups) > 1)
        joints = tuple(session.arm.joints[joint] for joint in session.arm.moving) if session.arm else ()
        if joints != self._joints:
            self._joints = joints
            self._fill_demo()

    def _fill_file(self, menu: QMenu) -> None:
        window = self._window
        parts = self._parts
        logs = self._parts.logs
        log = self._session.log
        _add(menu, phrase("Start page…"), lambda: StartPage(parts.open_beside, window).show(), "Ctrl+Home")
        _add(menu, phrase("Open a log…"), logs.choose, "Ctrl+O")
        _add(menu, phrase("Open a folder…"), partial(logs.choose, folder=True), "Ctrl+Shift+O")
        self._recent = _menu(menu, phrase("Open recent"))
        self._recent.aboutToShow.connect(self._fill_recent)
        self._replay = _add(menu, phrase("Replay this recording"), logs.replay_recording)
        _add(menu, phrase("Overlay another log…"), logs.choose_overlay)
        _add(menu, phrase("Map this table's columns…"), logs.map_columns).setVisible(log is not None)
        menu.addSeparator()
        _add(menu, phrase("Sign in…"), parts.shift_bar.people.sign_in, "F4").setVisible(log is None)
        _add(menu, phrase("Hand over…"), parts.shift_bar.people.hand_over, "Ctrl+H").setVisible(log is None)
        _add(menu, phrase("Add a note…"), parts.incidents.ask_for_note, "Ctrl+N")
        _add(menu, phrase("Save an incident"), parts.incidents.mark, "F9")
        parts.docks.for_engineers += [
            _add(menu, phrase("Reproduce this moment"), parts.job_actions.reproduce_moment, "Ctrl+E")
        ]
        _add(menu, phrase("Shift report…"), parts.incidents.report)
        _add(menu, phrase("Disk budget…"), logs.ask_for_budget)
        menu.addSeparator()
        _add(menu, phrase("Close"), window.close, "Ctrl+Q")

    def _fill_robot(self, menu: QMenu) -> None:
        banner = self._parts.banner
        teleop = self._parts.teleop
        menu.setObjectName("robot")
        _add(menu, tr(phrase("Stop")) + "\tF12", banner.stop_robot)
        _add(menu, tr(phrase("Take over")) + "\tT", banner.take_control)
        _add(menu, phrase("Run, or hand back"), banner.run_policy, "Ctrl+R")
        _add(menu, phrase("Roll back"), banner.roll_policy_back, "Ctrl+B")
        _add(menu, phrase("Reset"), banner.reset_stop, "Ctrl+Shift+R")
        _add(menu, phrase("Stop after the cycle"), self._parts.shift_bar.stop_after_cycle, "F8")
        menu.addMenu(self._parts.shift_bar.speeds)
        self._seize = _add(menu, phrase("Take control from another console…"), banner.seize_control)
        self._instruct = _add(menu, phrase("Change the instruction…"), banner.ask_for_instruction, "Ctrl+I")
        self._marks = [
            _add(menu, phrase("End the episode as a success"), partial(banner.mark_episode, success=True), "Y"),
            _add(menu, phrase("End the episode as a failure"), partial(banner.mark_episode, success=False), "X"),
        ]
        self._next_group: QAction | None = None
        if teleop is not None:
            menu.addSeparator()
            self._next_group = _add(menu, phrase("Next joint group"), teleop.next_group, "G")
            _add(menu, phrase("Next jog frame"), teleop.next_frame, "M")
            _add(menu, phrase("Next jog step"), teleop.next_step, "5")
            for index, speed in enumerate(SPEEDS):
                _add(
                    menu,
                    phrase("Jog at %1 mm/s", f"{speed * 1000:.0f}"),
                    partial(teleop.set_speed, index),
                    str(index + 1),
                )

    def _fill_view(self, menu: QMenu) -> None:
        parts = self._parts
        session = self._session
        playback = self._session.playback
        for index, (name, title) in enumerate(PRESET_TITLES.items(), 1):
            _add(menu, title, partial(parts.viewport.look, name), f"Ctrl+{index}")
        menu.addSeparator()
        _add(
            menu,
            phrase("Play or pause"),
            lambda: playback.toggle(session.store),
            "P",
            *([] if session.live else ["Space"]),
        )
        _add(menu, phrase("One frame back"), lambda: playback.step(session.store, -1), ",").setAutoRepeat(True)
        _add(menu, phrase("One frame forward"), lambda: playback.step(session.store, 1), ".").setAutoRepeat(True)
        for title, key, seconds in (
            (phrase("Five seconds back"), "Ctrl+Left", -5),
            (phrase("Five seconds forward"), "Ctrl+Right", 5),
        ):
            _add(menu, title, partial(session.skip, seconds), key).setAutoRepeat(True)
        _add(menu, phrase("Back to live"), playback.follow, "End").setVisible(session.live)
        _add(menu, phrase("Next failure"), partial(parts.timeline.to_failure, 1), "N")
        _add(menu, phrase("Previous failure"), partial(parts.timeline.to_failure, -1), "B")
        menu.addSeparator()
        _add(menu, phrase("Acknowledge the alarm"), parts.alarms.table.acknowledge_one, "F2").setVisible(session.live)
        _add(menu, phrase("Find a signal"), parts.find_signal, "Ctrl+F")
        _add(menu, phrase("Large plots"), parts.toggle_large_plots, "Ctrl+L")

    def _fill_window(self, menu: QMenu) -> None:
        parts = self._parts
        docks = self._parts.docks
        _add(menu, phrase("Next panel"), partial(docks.next_tab, 1), "F6")
        _add(menu, phrase("Previous panel"), partial(docks.next_tab, -1), "Shift+F6")
        if parts.back_to_fleet is not None:
            _add(menu, phrase("Back to the line"), parts.back_to_fleet, "Ctrl+0")
        layouts = {"operator": phrase("Operator layout"), "engineer": phrase("Engineer layout")}
        self._add_choices(menu, layouts, lambda: docks.layout, docks.choose)
        _add(menu, phrase("Reset the layout"), docks.reset)
        themes = {"dark": phrase("Dark theme"), "light": phrase("Light theme")}
        self._add_choices(
            menu, themes, lambda: preferences.chosen.theme, lambda name: self._change_preferences(theme=name)
        )
        self._add_choices(
            menu,
            language.NAMES,
            lambda: preferences.chosen.language,
            lambda name: self._change_preferences(language=name),
        )
        menu.aboutToShow.connect(self._tick)

    def _tick(self) -> None:
        for action, ticked in self._ticked:
            action.setChecked(ticked())

    def _add_choices(
        self, menu: QMenu, titles: Mapping[Any, Words], present: Callable[[], str], choose: Callable[[Any], object]
    ) -> None:
        menu.addSeparator()
        group = QActionGroup(menu)
        for name, title in titles.items():
            action = _add(menu, title, partial(choose, name))
            action.setCheckable(True)
            group.addAction(action)
            self._ticked.append((action, partial(lambda own: present() == own, name)))

    def _change_preferences(self, **changes: str) -> None:
        with announcing(self._session, phrase("It was not changed")):
            preferences.change(**changes)
            self._parts.reopen_all()

    def _fill_recent(self) -> None:
        self._recent.clear()
        with announcing(self._session, phrase("There is no recent list")):
            for path, source_options in recent_logs():
                action = _add(self._recent, "", partial(self._parts.logs.open, path, source_options))
                action.setText(str(path).replace("&", "&&").replace("\t", " "))
        if self._recent.isEmpty():
            self._recent.addAction(tr(phrase("Nothing yet"))).setEnabled(False)

    def _fill_demo(self) -> None:
        self._demo.clear()
        kinds = demo_kinds(self._session)
        cameras: QMenu | None = None
        for name, kind in kinds.items():
            size = demo_size(self._session, name)
            title = phrase("%1: %2", kind.title, f"{size:g} {kind.unit}") if kind.unit else kind.title
            if kind.on_joint:
                joints = _menu(self._demo, title)
                for joint in self._joints:
                    _add(joints, joint.replace("&", "&&"), partial(self._inject, name, size, joint))
            elif kind.visual:
                cameras = cameras or _menu(self._demo, phrase("Cameras"))
                _add(cameras, title, partial(self._inject, name, size, ""))
            else:
                _add(self._demo, title, partial(self._inject, name, size, ""))
        self._demo.addSeparator()
        sizes = _menu(self._demo, phrase("Another size"))
        for name, kind in kinds.items():
            if kind.unit:
                _add(sizes, phrase("%1…", kind.title), partial(self._ask_size, name))
        _add(self._demo, phrase("Clear all faults, and close the door"), partial(self._inject, CLEAR, 0.0, ""))

    def _ask_size(self, name: str) -> None:
        kind = demo_kinds(self._session)[name]
        label = phrase("%1 (%2)", kind.title, kind.unit)
        size = demo_size(self._session, name)
        within = (kind.low, kind.high)
        ask_number(self._window, phrase("Demo fault"), label, size, within, lambda value: self._inject(name, value, ""))

    def _inject(self, name: str, value: float, joint: str) -> None:
        if self._session.operator is not None:
            self._session.operator.request(Inject(name, value, joint))


def _menu(parent: QMenuBar | QMenu, title: Words) -> QMenu:
    return parent.addMenu(tr(title))
