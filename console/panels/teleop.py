"""On-screen jog buttons, which are also the key map."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QButtonGroup, QGridLayout, QPushButton, QSizePolicy, QWidget

from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.jogging import FRAMES, SPEEDS, Control, Frame
from twindeck.console.model.session import Session
from twindeck.console.teleop import gamepad
from twindeck.console.teleop.keyboard import AXIS_KEYS, BUTTON_KEYS
from twindeck.console.widgets import Text, button, line, relabel

_SEEN = (("Away", "Nearer"), ("Left", "Right"), ("Up", "Down"))
_AXES = ("x", "y", "z", "rx", "ry", "rz")
_MOST_JOINTS = 8


class TeleopPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._gamepad = session, gamepad.Gamepad()
        self.jog_buttons: dict[tuple[Control, float], QPushButton] = {}
        grid = QGridLayout()
        grid.setSpacing(4)
        for axis in range(_MOST_JOINTS):
            for row, sign in enumerate((1.0, -1.0)):
                grid.addWidget(self._held_button(axis, sign), row, axis)
        places: tuple[tuple[Control, int, int], ...] = (("open", 0, 0), ("close", 1, 0), ("home", 0, 1))
        for control, row, column in places:
            grid.addWidget(self._held_button(control, 1.0), row, _MOST_JOINTS + column)
            relabel(self.jog_buttons[control, 1.0], f"{str(control).capitalize()} [{BUTTON_KEYS[control]}]")
        self.frames = {
            name: button(name.capitalize(), "Jog in this frame (M for the next)", partial(self.set_frame, name))
            for name in FRAMES
        }
        self.speeds = [
            button(f"{speed * 1000:.0f}", f"Tool speed in mm/s ({index + 1})", partial(self.set_speed, index))
            for index, speed in enumerate(SPEEDS)
        ]
        for source_options in (list(self.frames.values()), self.speeds):
            group = QButtonGroup(self)
            for choice in source_options:
                choice.setCheckable(True)
                choice.setFixedWidth(56 if source_options is not self.speeds else 48)
                group.addButton(choice)
        self.frames[session.jogger.frame].setChecked(True)
        self.speeds[SPEEDS.index(session.jogger.speed)].setChecked(True)
        self.state = Text(size=12, colour=theme.now.dim)
        frame = Text("Frame [M]", width=72, colour=theme.now.dim)
        speed = Text("   mm/s [1–4]", width=96, colour=theme.now.dim)
        settings = line(frame, *self.frames.values(), speed, *self.speeds, None, spacing=4)
        self.setLayout(line(settings, grid, self.state, None, vertical=True, margin=6))

    def set_frame(self, frame: Frame) -> None:
        """A key that is down would change its meaning, so it needs a new press."""
        self._session.jogger.release_all()
        self._session.jogger.frame = frame
        self.frames[frame].setChecked(True)

    def next_frame(self) -> None:
        self.set_frame(FRAMES[(FRAMES.index(self._session.jogger.frame) + 1) % len(FRAMES)])

    def set_speed(self, index: int) -> None:
        self._session.jogger.speed = SPEEDS[index]
        self.speeds[index].setChecked(True)

    def read_gamepad(self) -> None:
        session = self._session
        session.jogger.hold(
            self._gamepad, self._gamepad.read(allowed=not session.jog_obstacle and self.isActiveWindow())
        )

    def refresh(self) -> None:
        session, frame, operator, status = (
            self._session,
            self._session.jogger.frame,
            self._session.operator,
            self._session.status,
        )
        count = min(session.arm.chain if session.arm and frame == "joint" else 6, _MOST_JOINTS)
        for (control, sign), each in self.jog_buttons.items():
            each.setEnabled(not session.jog_obstacle)
            if isinstance(control, int):
                each.setVisible(control < count)
                each.setText(tr(_axis_label(frame, control, int(sign < 0))))
        parts = [session.jog_obstacle or "Hold to move, or drag the ring"]
        if operator is not None and operator.linked and status is not None:
            parts += [
                f"round trip {operator.commander.clock.round_trip * 1000:.0f} ms",
                f"gripper {'closed' if status.grip_closed else 'open'}",
            ]
        parts.append(f"gamepad: {gamepad.MAP}" if self._gamepad.name else "no gamepad")
        self.state.show_text("  ·  ".join(parts))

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
    if frame == "view" and axis < len(_SEEN):
        return _SEEN[axis][side] + key
    return f"{f'J{axis + 1}' if frame == 'joint' or not key else _AXES[axis]} {'+−'[side]}{key}"
