"""On-screen jog buttons, which are also the key map."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QButtonGroup, QComboBox, QGridLayout, QPushButton, QScrollArea, QSizePolicy, QWidget

from twindeck.comms.phrases import NOTHING, WIDE_DOTS, Phrase, joined, phrase, verbatim
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.arm_readout import grip_text, joint_readings, tool_text
from twindeck.console.model.jogging import FRAMES, SPEEDS, STEPS, Control, Frame
from twindeck.console.model.session import Session
from twindeck.console.model.steering import SHARES, Steering, command_text
from twindeck.console.panels.joint_gauges import JointGauges
from twindeck.console.teleop import gamepad
from twindeck.console.teleop.keyboard import AXIS_KEYS, BUTTON_KEYS
from twindeck.console.widgets import Text, button, hbox, relabel, vbox

_VIEW_DIRECTIONS = (
    (phrase("Away"), phrase("Nearer")),
    (phrase("Left"), phrase("Right")),
    (phrase("Up"), phrase("Down")),
)
_BUTTONS: dict[Control, Phrase] = {
    "open": phrase("Open [%1]"),
    "close": phrase("Close [%1]"),
    "home": phrase("Home [%1]"),
}
_FRAME_NAMES: dict[Frame, Phrase] = {
    "base": phrase("Base"),
    "tool": phrase("Tool"),
    "view": phrase("View"),
    "joint": phrase("Joint"),
}
_AXES = ("x", "y", "z", "rx", "ry", "rz")
_MOST_JOINTS = 8


class TeleopPanel(QScrollArea):
    def __init__(self, session: Session) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._session = session
        self._gamepad = gamepad.Gamepad()
        self.jog_buttons: dict[tuple[Control, float], QPushButton] = {}
        grid = QGridLayout()
        grid.setSpacing(4)
        for axis in range(_MOST_JOINTS):
            for row, sign in enumerate((1.0, -1.0)):
                grid.addWidget(self._held_button(axis, sign), row, axis)
        places: tuple[tuple[Control, int, int], ...] = (("open", 0, 0), ("close", 1, 0), ("home", 0, 1))
        for control, row, column in places:
            grid.addWidget(self._held_button(control, 1.0), row, _MOST_JOINTS + column)
            relabel(self.jog_buttons[control, 1.0], Phrase(_BUTTONS[control].template, (BUTTON_KEYS[control],)))
        self.frames = {
            name: button(
                _FRAME_NAMES[name], phrase("Jog in this frame (M for the next)"), partial(self.set_frame, name)
            )
            for name in FRAMES
        }
        self.speeds = [
            button("", phrase("Speed in mm/s (%1)", index + 1), partial(self.set_speed, index))
            for index in range(len(SPEEDS))
        ]
        for choices, width in ((list(self.frames.values()), 56), (self.speeds, 48)):
            group = QButtonGroup(self)
            for choice in choices:
                choice.setCheckable(True)
                choice.setFixedWidth(width)
                group.addButton(choice)
        self.frames[session.jogger.frame].setChecked(True)
        self.speeds[SPEEDS.index(session.jogger.speed)].setChecked(True)
        self.state = Text(size=12, colour=theme.now.dim, lines=2)
        self.step = QComboBox()
        self.step.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.step.setAccessibleName(tr(phrase("Jog step")))
        self.step.addItem(tr(phrase("No steps [5]")))
        self.step.addItems(
            [tr(phrase("Step %1 mm, %2° [5]", f"{1000 * each:g}", f"{turn:g}")) for each, turn in STEPS[1:]]
        )
        self.step.activated.connect(self.set_step)
        self.tool = Text(bold=True)
        self.gauges = JointGauges()
        frame = Text(phrase("Frame [M]"), width=72, colour=theme.now.dim)
        speed = Text("   mm/s [1–4]", width=96, colour=theme.now.dim)
        self._for_a_tool: list[QWidget] = [frame, *self.frames.values(), self.step, self.gauges]
        self.groups = QComboBox()
        self.groups.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.groups.setAccessibleName(tr(phrase("Joint group")))
        self.groups.setMinimumWidth(150)
        self.groups.activated.connect(self.set_group)
        self._group_row = QWidget()
        label = Text(phrase("Group [G]"), width=72, colour=theme.now.dim)
        self._group_row.setLayout(hbox(label, self.groups, None, spacing=4))
        self._group_row.hide()
        settings = hbox(frame, *self.frames.values(), speed, *self.speeds, None, self.step, spacing=4)
        content = QWidget()
        content.setLayout(
            vbox(self._group_row, settings, grid, self.tool, self.gauges, self.state, None, margin=6, spacing=4)
        )
        self.setWidget(content)

    def set_frame(self, frame: Frame) -> None:
        """A key that is down would change its meaning, so it needs a new press."""
        self._session.jogger.release_all()
        self._gamepad.release()
        self._session.jogger.frame = frame
        self.frames[frame].setChecked(True)
        self._tell(phrase("Jog frame: %1.", _FRAME_NAMES[frame]))

    def next_frame(self) -> None:
        self.set_frame(FRAMES[(FRAMES.index(self._session.jogger.frame) + 1) % len(FRAMES)])

    def set_group(self, index: int) -> None:
        session = self._session
        self._gamepad.release()
        session.jogger.choose_group(session.jog_groups[index])
        session.announce(phrase("The controls now move %1.", session.jogger.group))
        session.communicate()
        self.refresh()

    def next_group(self) -> None:
        count = len(self._session.jog_groups)
        if count > 1:
            self.set_group((self._group_index() + 1) % count)

    def set_speed(self, index: int) -> None:
        self._session.jogger.speed = SPEEDS[index]
        self.speeds[index].setChecked(True)
        self._tell(phrase("Jog at %1 mm/s", self._millimetres(index)))

    def set_step(self, index: int) -> None:
        """A key that is down would change its meaning, so it needs a new press."""
        self._session.jogger.release_all()
        self._gamepad.release()
        if self._takes_steps():
            self._session.jogger.step = STEPS[index]
            self._tell(verbatim(self.step.itemText(index)))
        else:
            self._session.announce(phrase("This robot's agent is too old to jog in steps."), "warning")
        self.refresh()

    def next_step(self) -> None:
        self.set_step((STEPS.index(self._session.jogger.step) + 1) % len(STEPS))

    def read_gamepad(self) -> None:
        session = self._session
        held = self._gamepad.read(allowed=not session.jog_obstacle and self.isActiveWindow())
        session.jogger.hold(self._gamepad, held)
        if self._gamepad.asks_for_next_group:
            self.next_group()

    def refresh(self) -> None:
        session = self._session
        operator = self._session.operator
        steering = session.jogger.steering
        self._show_groups()
        for each in self._for_a_tool:
            each.setVisible(steering is None)
        for index, each in enumerate(self.speeds):
            each.setText(self._millimetres(index))
        usage = self._show_jogging() if steering is None else self._show_steering(steering)
        parts = [session.jog_obstacle or usage]
        if operator is not None and operator.linked:
            parts.append(phrase("round trip %1 ms", f"{operator.commander.clock.round_trip * 1000:.0f}"))
        pad = gamepad.MAP if steering is None else gamepad.STEERING_MAP
        parts.append(phrase("gamepad: %1", pad) if self._gamepad.name else phrase("no gamepad"))
        self.state.show_text(joined(parts, WIDE_DOTS))

    def _show_jogging(self) -> Phrase:
        """Gives how it is used."""
        session = self._session
        frame = self._session.jogger.frame
        group = session.arm.groups[session.jogged_group] if session.arm else None
        has_gripper = group is not None and bool(group.grippers)
        count = min(len(group.joints) if group and frame == "joint" else 6, _MOST_JOINTS)
        self.frames[frame].setChecked(True)
        for (control, sign), each in self.jog_buttons.items():
            each.setEnabled(not session.jog_obstacle and (has_gripper or control not in ("open", "close")))
            each.setVisible(not isinstance(control, int) or control < count)
            if isinstance(control, int):
                each.setText(_axis_label(frame, control, int(sign < 0)))
        self.step.setCurrentIndex(STEPS.index(session.jogger.step))
        self._show_arm()
        stepping = session.jogger.step != STEPS[0]
        return phrase("Hold for one step") if stepping else phrase("Hold to move, or drag the ring")

    def _show_steering(self, steering: Steering) -> Phrase:
        session = self._session
        for (control, sign), each in self.jog_buttons.items():
            each.setEnabled(not session.jog_obstacle)
            each.setVisible(control in steering.directions)
            if isinstance(control, int) and control in steering.directions:
                side = int(sign < 0)
                each.setText(f"{tr(steering.directions[control][side])} [{AXIS_KEYS[control][side]}]")
        status = session.status
        self.tool.show_text(NOTHING if status is None or session.stale else command_text(status), theme.now.text)
        return phrase("Hold to drive. Let go, and it stops")

    def _millimetres(self, index: int) -> str:
        """A second, at one of the speeds."""
        steering = self._session.jogger.steering
        return f"{1000 * (SPEEDS[index] if steering is None else SHARES[index] * steering.fastest[0]):.0f}"

    def _group_index(self) -> int:
        groups, chosen = self._session.jog_groups, self._session.jogger.group
        return groups.index(chosen) if chosen in groups else 0

    def _tell(self, setting: Phrase) -> None:
        """Its key works while another tab is open too."""
        if not self.isVisible():
            self._session.announce(setting)

    def _takes_steps(self) -> bool:
        """An agent of release 0.1.0, which signs nothing, would ignore the step and go on moving."""
        description = self._session.description
        return description is not None and bool(description.audit_key)

    def _show_arm(self) -> None:
        """Only as it is now."""
        session = self._session
        arm = session.arm
        status = session.status
        if arm is None or status is None or session.stale or not session.playback.following:
            self.tool.show_text(tool_text(np.full(3, np.nan)), theme.now.dim)
            self.gauges.show_readings([])
            return
        grip = grip_text(status) if arm.groups[session.jogged_group].grippers else NOTHING
        self.tool.show_text(joined((tool_text(session.jogged_tool()[0]), grip), WIDE_DOTS), theme.now.text)
        position = session.values([f"{joint}.position" for joint in arm.joints])
        self.gauges.show_readings(joint_readings(arm, session.jogged_group, position))

    def _show_groups(self) -> None:
        names = self._session.jog_groups if len(self._session.jog_groups) > 1 else []
        if names != [self.groups.itemText(index) for index in range(self.groups.count())]:
            self.groups.clear()
            self.groups.addItems(names)
        self.groups.setCurrentIndex(self._group_index())
        self._group_row.setVisible(bool(names))

    def _held_button(self, control: Control, sign: float) -> QPushButton:
        made = self.jog_buttons[control, sign] = QPushButton()
        made.setObjectName("jog")
        made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        made.setMinimumHeight(30)

        def hold(controls: dict[Control, float]) -> None:
            self._session.jogger.hold(made, controls)
            self._session.communicate()

        made.pressed.connect(lambda: hold({control: sign}))
        made.released.connect(lambda: hold({}))
        return made


def _axis_label(frame: Frame, axis: int, side: int) -> str:
    key = f" [{AXIS_KEYS[axis][side]}]" if axis < len(AXIS_KEYS) else ""
    if frame == "view" and axis < len(_VIEW_DIRECTIONS):
        return tr(_VIEW_DIRECTIONS[axis][side]) + key
    name = f"J{axis + 1}" if frame == "joint" or not key else _AXES[axis]
    return f"{name} {'+−'[side]}{key}"
