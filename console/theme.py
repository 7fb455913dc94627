"""The look: greys while all is well, and strong colour only for what is not, always beside a word or a shape.

The icons are one set of shapes from the font: ▲ alarm, ✓ good, × failed, ● on, ○ off, ◆ incident, ▼ note.
"""

from dataclasses import dataclass

from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from twindeck.resources import ROOT
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.settings import Theme

# Fills, which are the same in both themes.
OPERATOR = "#1f66bd"
REPLAY = "#5b3f96"
CAUTION = "#f2b134"
STOP = "#c62b25"


@dataclass(frozen=True)
class Colours:
    """The curves' colours follow Okabe and Ito's set for colour-blind readers."""

    background: str
    panel: str
    raised: str
    border: str
    text: str
    dim: str
    faint: str
    alarm: str
    warning: str
    twin: str
    overlay: str
    handle: str
    others: tuple[str, ...]

    @property
    def curves(self) -> tuple[str, ...]:
        return self.text, self.twin, *self.others, self.dim

    @property
    def modes(self) -> dict[str, tuple[str, str]]:
        """Fill and ink."""
        return {
            "policy": (self.raised, self.text),
            "teleop": (OPERATOR, "white"),
            "hold": (CAUTION, "black"),
            "stopped": (STOP, "white"),
        }

    @property
    def notices(self) -> dict[str, str]:
        return {"info": self.text, "warning": self.warning, "alarm": self.alarm}

    @property
    def verdicts(self) -> dict[Verdict, tuple[str, str]]:
        return {
            Verdict.NOT_MEASURABLE: ("–", self.dim),
            Verdict.UNCALIBRATED: ("○", self.dim),
            Verdict.COLLECTING: ("◔", self.dim),
            Verdict.OK: ("✓", self.text),
            Verdict.ALARM: ("▲", self.alarm),
        }


THEMES: dict[Theme, Colours] = {
    "dark": Colours(
        *("#181a1e", "#212429", "#31353c", "#41464f"),
        *("#e3e5e8", "#a0a6af", "#6b717b"),
        *("#ff6259", "#f2b134", "#6cc4e8", "#d9a3e8", "#7db8ff"),
        ("#e69f00", "#1fb589", "#f0e442", "#e0701f", "#cc79a7"),
    ),
    "light": Colours(
        *("#fbfbfc", "#eceef1", "#dcdfe4", "#b9bec7"),
        *("#1b1e23", "#545a64", "#8a909a"),
        *("#b81d18", "#8a5600", "#0072b2", "#8a3fa8", "#1f66bd"),
        ("#b87700", "#00805c", "#7d7600", "#c04a00", "#b0558a"),
    ),
}
now = SCENE = THEMES["dark"]
"""The 3D view is dark in both, since what is drawn over it must show against the robot."""


def set_up(application: QApplication) -> None:
    """What all themes share."""
    application.setStyle("Fusion")
    font = application.font()
    font.setPixelSize(13)
    application.setFont(font)
    application.setWindowIcon(QIcon(str(ROOT / "twindeck.svg")))


def apply(application: QApplication, name: Theme) -> None:
    """Widgets take their colours when they are made, so a window is made again after this."""
    global now
    now = THEMES[name]
    role = QPalette.ColorRole
    palette = QPalette(QColor(now.raised), QColor(now.panel))
    for part, colour in (
        *((each, now.text) for each in (role.WindowText, role.Text, role.ButtonText, role.HighlightedText)),
        (role.Base, now.background),
        (role.Highlight, now.border),
        (role.PlaceholderText, now.faint),
    ):
        palette.setColor(part, QColor(colour))
    for part in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, part, QColor(now.faint))
    application.setPalette(palette)


def style(window: QWidget) -> None:
    """Each window has its own sheet. Changing the application's would restyle all their widgets in one long block."""
    sheet = (ROOT / "style.txt").read_text(encoding="utf-8").format(now, chosen=OPERATOR, stop=STOP)
    if window.styleSheet() != sheet:
        window.setStyleSheet(sheet)
