"""Who may move the arm, and when. A state machine without I/O: time comes in as an argument."""

import math
from dataclasses import dataclass
from typing import Literal

from twindeck.comms.messages import Mode
from twindeck.comms.requests import AskForControl, HandBack, Jog, Release, Reset, Run, Stop, TakeOver

Event = Literal["stop", "reset", "run", "take over", "hand back", "let go", "fault"]
TRANSITIONS: dict[tuple[Mode, Event], Mode] = {
    ("policy", "stop"): "stopped",
    ("teleop", "stop"): "stopped",
    ("hold", "stop"): "stopped",
    ("stopped", "reset"): "hold",
    ("hold", "run"): "policy",
    ("policy", "take over"): "teleop",
    ("hold", "take over"): "teleop",
    ("teleop", "hand back"): "policy",
    ("teleop", "let go"): "hold",
    ("policy", "fault"): "hold",
    ("teleop", "fault"): "hold",
}
WATCHDOG_SECONDS = 0.15
ASKING_SECONDS = 15.0
_CLOCK_SLACK = 0.005
ModeOrder = Stop | Reset | Run | TakeOver | AskForControl | HandBack | Release | Jog


@dataclass(frozen=True)
class Console:
    """One connection of one console. After a reconnect it is another ``Console`` with the same ``sender``."""

    connection: bytes
    sender: str
    name: str


def expired(stamp: float, now: float, lifetime: float) -> bool:
    """A stamp from the future is as untrustworthy as an old one."""
    return not -_CLOCK_SLACK <= now - stamp <= lifetime


class Supervisor:
    def __init__(self, mode: Mode, reason: str, command_expiry: float, link_timeout: float) -> None:
        self.mode, self.reason = mode, reason
        self.blocked = self.asking = ""
        self.holder: Console | None = None
        self.armed = False
        """Whether jogs count. After a takeover or a silence, the operator must first let go of every control."""
        self._expiry, self._link_timeout = command_expiry, link_timeout
        self._stopped_at = self._asked_at = self._heard_at = self._jog_stamp = -math.inf
        self._jog: Jog | None = None

    def request(self, console: Console, order: ModeOrder, stamp: float, now: float) -> str:
        """Carry out an order that was sent when the robot's clock read ``stamp``. Returns the refusal, if any."""
        self.advance(now)
        if isinstance(order, Stop):
            self._stop(f"stopped by {console.name}", now)
            return ""
        if expired(stamp, now, self._expiry):
            return f"it took more than {self._expiry * 1000:.0f} ms to arrive"
        if self.holder not in (None, console) and self._is_holders_console(console):
            self._enter("let go", "the link was lost and came back")
        if isinstance(order, Reset):
            return self._reset(console, stamp)
        if self.mode == "stopped":
            return "the robot is stopped: Reset first"
        if isinstance(order, TakeOver):
            return self._take_over(console, order, now)
        if isinstance(order, AskForControl):
            return self._ask(console, now)
        if self.holder not in (None, console):
            return self._held_by_another()
        if isinstance(order, Run):
            if self.mode == "teleop":
                return "you have control: Hand back instead"
            self._enter("run", f"started by {console.name}")
        elif self.holder is None:
            return "you do not have control: Take over first"
        elif isinstance(order, Jog):
            self._jog, self._jog_stamp, self._heard_at = order, stamp, now
            self.armed = self.armed or order.neutral
        elif isinstance(order, HandBack):
            self._enter("hand back", f"handed back by {console.name}")
        else:
            self._enter("let go", f"{console.name} gave up control")
        return ""

    def hardware(self, blocked: str, now: float) -> None:
        """Report, every tick, why the hardware or the cell forbids motion."""
        self.blocked = blocked
        if blocked:
            self._stop(blocked, now)

    def fault(self, reason: str) -> None:
        self._enter("fault", reason)

    def advance(self, now: float) -> None:
        if now - self._asked_at > ASKING_SECONDS:
            self.asking = ""
        if now - self._heard_at > WATCHDOG_SECONDS:
            self.armed = False
        if now - self._heard_at > self._link_timeout:
            self._enter("let go", "the link to the operator was lost")

    def jog(self, now: float) -> Jog | None:
        """What the operator wants at this moment, if that may be done."""
        self.advance(now)
        return self._jog if self.armed and not expired(self._jog_stamp, now, self._expiry) else None

    def _enter(self, event: Event, reason: str) -> None:
        if (self.mode, event) in TRANSITIONS:
            self.mode, self.reason = TRANSITIONS[self.mode, event], reason
            self.holder, self._jog, self.armed, self.asking = None, None, False, ""

    def _stop(self, reason: str, now: float) -> None:
        self._stopped_at = now
        self._enter("stop", reason)

    def _reset(self, console: Console, stamp: float) -> str:
        if self.mode != "stopped":
            return "" if self.mode == "hold" else "the robot is not stopped"
        if self.blocked:
            return self.blocked
        if stamp < self._stopped_at:
            return "it was sent before the latest stop"
        self._enter("reset", f"reset by {console.name}")
        return ""

    def _take_over(self, console: Console, order: TakeOver, now: float) -> str:
        if self.holder == console:
            return ""
        if self.holder is None:
            self._enter("take over", f"taken over by {console.name}")
        elif order.reason.strip():
            self.reason = f"taken from {self.holder.name} by {console.name}"
            self._jog, self.armed, self.asking = None, False, ""
        else:
            return self._held_by_another()
        self.holder, self._heard_at = console, now
        return ""

    def _ask(self, console: Console, now: float) -> str:
        if self.holder in (None, console):
            return "nobody else has control"
        self.asking, self._asked_at = console.name, now
        return ""

    def _is_holders_console(self, console: Console) -> bool:
        return self.holder is not None and (self.holder.sender, self.holder.name) == (console.sender, console.name)

    def _held_by_another(self) -> str:
        return f"{self.holder.name if self.holder else 'nobody'} has control"
