"""What each mode is called, wherever people read it."""

from twindeck.comms.messages import Mode
from twindeck.comms.phrases import Phrase, phrase

MODE_NAMES: dict[Mode, Phrase] = {
    "policy": phrase("policy"),
    "teleop": phrase("teleop"),
    "hold": phrase("hold"),
    "stopped": phrase("stopped"),
}
