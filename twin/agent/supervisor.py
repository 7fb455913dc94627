"""Who may move the arm, and when. A state machine without I/O: time comes in as an argument."""

import math
from dataclasses import dataclass
from typing import Literal

from twindeck.comms.events import Code, Effect, Event
from twindeck.comms.messages import Mode
from twindeck.comms.requests import AskForControl, HandBack, Jog, Release, Reset, Run, Stop, TakeOver

Transition = Literal["stop", "reset", "run", "take over", "hand back", "let go", "fault"]
TRANSITIONS: dict[tuple[Mode, Transition], Mode] = {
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
    def __init__(self, mode: Mode, reason: Event | None, command_expiry: float, link_timeout: float) -> None:
        self.mode, self.reason = mode, reason
        self.blocked: Event | None = None
        self.barred: Event | None = None
        """Why the policy may not be started. An operator may still take over."""
        self.asking = ""
        self.holder: Console | None = None
        self.armed = False
        """Whether jogs count. After a takeover or a silence, the operator must first let go of every control."""
        self._expiry, self._link_timeout = command_expiry, link_timeout
        self._stopped_at = self._asked_at = self._heard_at = self._jog_stamp = -math.inf
        self._jog: Jog | None = None

    @property
    def driven(self) -> bool:
        return self.mode in ("policy", "teleop")

    def request(self, console: Console, order: ModeOrder, stamp: float, now: float) -> Event | None:
        """Carry out an order that was sent when the robot's clock read ``stamp``. Returns the refusal, if any."""
        self.advance(now)
        if isinstance(order, Stop):
            self._stop(Code.STOPPED_BY(console.name), now)
            return None
        if expired(stamp, now, self._expiry):
            return Code.EXPIRED_MS(f"{self._expiry * 1000:.0f}")
        if self.holder not in (None, console) and self._is_holders_console(console):
            self._enter("let go", Code.LINK_CAME_BACK())
        if isinstance(order, Reset):
            return self._reset(console, stamp)
        if self.mode == "stopped":
            return Code.IS_STOPPED()
        if isinstance(order, TakeOver):
            return self._take_over(console, order, now)
        if isinstance(order, AskForControl):
            return self._ask(console, now)
        if self.holder is not None and self.holder != console:
            return Code.ANOTHER_HAS_CONTROL(self.holder.name)
        if isinstance(order, Run):
            if self.mode == "teleop":
                return Code.YOU_HAVE_CONTROL()
            return self._start("run", Code.STARTED_BY(console.name))
        if self.holder is None:
            return Code.NOT_IN_CONTROL()
        if isinstance(order, HandBack):
            return self._start("hand back", Code.HANDED_BACK_BY(console.name))
        if isinstance(order, Jog):
            self._jog, self._jog_stamp, self._heard_at = order, stamp, now
            self.armed = self.armed or order.neutral
        else:
            self._enter("let go", Code.GAVE_UP_CONTROL(console.name))
        return None

    def hardware(self, blocked: Event | None, now: float) -> None:
        """Report, every tick, why the hardware or the cell forbids motion."""
        self.blocked = blocked
        if blocked:
            self._stop(blocked, now)

    def fault(self, event: Event) -> None:
        self._enter("stop" if event.effect is Effect.STOP else "fault", event)

    def fault_in_any_mode(self, event: Event) -> None:
        """It is the reason from now on, even if the robot held or was stopped already."""
        self.fault(event)
        self.reason = event

    def advance(self, now: float) -> None:
        if now - self._asked_at > ASKING_SECONDS:
            self.asking = ""
        if now - self._heard_at > WATCHDOG_SECONDS:
            self.armed = False
        if self.holder is not None and now - self._heard_at > self._link_timeout:
            self._enter("let go", Code.LINK_LOST())

    def jog(self, now: float) -> Jog | None:
        """What the operator wants at this moment, if that may be done."""
        self.advance(now)
        return self._jog if self.armed and not expired(self._jog_stamp, now, self._expiry) else None

    def _enter(self, transition: Transition, reason: Event) -> None:
        if (self.mode, transition) in TRANSITIONS:
            self.mode = TRANSITIONS[self.mode, transition]
            self._give_control(None, reason)

    def _start(self, transition: Transition, reason: Event) -> Event | None:
        if self.barred is None:
            self._enter(transition, reason)
        return self.barred

    def _give_control(self, holder: Console | None, reason: Event) -> None:
        self.holder = holder
        self.reason = reason
        self.armed = False
        self.asking = ""

    def _stop(self, reason: Event, now: float) -> None:
        self._stopped_at = now
        self._enter("stop", reason)

    def _reset(self, console: Console, stamp: float) -> Event | None:
        if self.mode != "stopped":
            return None if self.mode == "hold" else Code.NOT_STOPPED()
        if self.blocked:
            return self.blocked
        if stamp < self._stopped_at:
            return Code.SENT_BEFORE_STOP()
        self._enter("reset", Code.RESET_BY(console.name))
        return None

    def _take_over(self, console: Console, order: TakeOver, now: float) -> Event | None:
        if self.holder == console:
            return None
        if self.holder is None:
            self._enter("take over", Code.TAKEN_OVER_BY(console.name))
            self.holder = console
        elif order.reason.strip():
            self._give_control(console, Code.TAKEN_FROM(self.holder.name, console.name))
        else:
            return Code.ANOTHER_HAS_CONTROL(self.holder.name)
        self._heard_at = now
        return None

    def _ask(self, console: Console, now: float) -> Event | None:
        if self.holder in (None, console):
            return Code.NOBODY_TO_ASK()
        self.asking, self._asked_at = console.name, now
        return None

    def _is_holders_console(self, console: Console) -> bool:
        return self.holder is not None and (self.holder.sender, self.holder.name) == (console.sender, console.name)
