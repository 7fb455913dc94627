"""A controller that accounts for itself: it describes the robot, reports its status, and keeps the record."""

import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from twindeck.comms.messages import AuditEntry, Description, Mode, Status, Streamed
from twindeck.comms.requests import AskForControl, Calibrate, Deploy, Inject, Jog, Order, RollBack, TakeOver, order_name
from twindeck.twin.agent.controller import Controller
from twindeck.twin.agent.guard import Guard
from twindeck.twin.agent.journal import Journal, Memory
from twindeck.twin.agent.supervisor import Console, expired
from twindeck.twin.agent.versions import Versions
from twindeck.twin.driver import Driver
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.spec.calibration import Calibration

ROBOT = "robot"
_STATUS_SECONDS = 0.05
_REPEAT_SECONDS = 5.0
_CALIBRATION_EXPIRY = 3.0
_REMEMBERED_CALIBRATIONS = 50


class Agent:
    """``epoch`` is the Unix time at the data clock's zero. Without one the run is unpaced, and exactly repeatable."""

    def __init__(
        self,
        model: Model,
        driver: Driver,
        journal: Journal,
        session: str,
        epoch: float | None,
        policy: str = "",
    ) -> None:
        self.emit: Callable[[Streamed], None] = lambda message: None
        self.dropped: Callable[[], dict[str, int]] = dict
        self.redescribed: Callable[[Description, dict[str, bytes]], None] = lambda description, assets: None
        cell, arm = model.cell, model.stock
        self.journal, self._cell, self._epoch, self._model = journal, cell, epoch or 0.0, model
        self._calibrations = list(journal.memory.calibrations if journal.memory else ())
        bundles = [Bundle.read(Path(name)) for name in cell.policies.bundles]
        names, memory = [bundle.manifest.name for bundle in bundles], journal.memory
        history = [name for name in memory.history if name in names] if memory else []
        versions = Versions(bundles, history or cell.policies.history)
        if policy:
            versions.deploy(policy)
            versions.switch()
        mode, reason = _starting_mode(memory, driver.simulated)
        self.controller = Controller(
            cell, arm, driver, versions, self._pass_on, mode=mode, reason=reason, threaded=epoch is not None
        )
        self._known = self._state()
        self._limiting: tuple[str, ...] = ()
        self._noted: dict[tuple[str, str, str], float] = {}
        self._repeats: Counter[str] = Counter()
        self._status_due = self._console_heard = -math.inf
        self._note(ROBOT, "start", "Agent started", reason)

        self._bundles = {bundle.hash: bundle.data for bundle in bundles}
        self.description = Description(
            session,
            cell.name,
            arm.joints,
            epoch,
            policies=tuple(bundle.info for bundle in bundles),
            watch_only=False,
            simulated=driver.simulated,
            audit_id=journal.identity,
        )
        self._use(self._remembered(self._calibrations))

    @property
    def time(self) -> float:
        return self.controller.reading.time

    def tick(self, now: float) -> None:
        controller, safety = self.controller, self._cell.safety
        if safety.require_console and now - self._console_heard > safety.link_timeout:
            controller.supervisor.fault("this cell needs an operator's console, and none is connected")
        controller.tick(now)
        self._note_changes(ROBOT)
        if controller.motion.limiting != self._limiting:
            for reason in set(controller.motion.limiting) - set(self._limiting):
                self._note_unless_repeated(self._driver_name(), "clip", "Motion limited", reason)
            self._limiting, self._status_due = controller.motion.limiting, -math.inf
        for entry in self.journal.settled():
            self.emit(entry)
        if self.time >= self._status_due:
            self._status_due = self.time + _STATUS_SECONDS - 1e-6
            self.emit(self.status(now))

    def heard_operator(self, now: float) -> None:
        self._console_heard = now

    def request(self, console: Console, order: Order, stamp: float, now: float) -> str:
        """Returns the refusal, if any."""
        self.controller.supervisor.advance(now)
        self._note_changes(ROBOT)  # so that a timeout is not put down to whoever happens to ask next
        if isinstance(order, Calibrate):
            return self._calibrate(console, order, stamp, now)
        refusal = self.controller.request(console, order, stamp, now)
        given = order.reason if isinstance(order, TakeOver | Deploy) else ""
        changed = self._note_changes(ROBOT if refusal else console.name, given, isinstance(order, RollBack))
        if refusal:
            self.refuse(console, order, refusal)
        elif isinstance(order, Inject):
            self._note(console.name, "intervention", f"Demo fault: {order.fault}", "")
        elif not changed and not isinstance(order, Jog):
            what = order_name(order) + ("" if isinstance(order, AskForControl) else ", which changed nothing")
            self._note_unless_repeated(console.name, "intervention", what, given)
        return refusal

    def refuse(self, console: Console, order: Order, refusal: str) -> None:
        self._note_unless_repeated(console.name, "refusal", f"{order_name(order)} refused", refusal)

    def status(self, now: float) -> Status:
        counts = self._repeats + Counter(self.dropped()) + Counter({"audit entry not on disk": self.journal.unwritten})
        return replace(self.controller.status(now, dict(counts)), calibration=self.description.calibration)

    def close(self) -> None:
        self._note(ROBOT, "start", "Agent shut down", "")
        self.controller.close()
        self.journal.close()

    def _calibrate(self, console: Console, order: Calibrate, stamp: float, now: float) -> str:
        """Only with the arm at rest: loading the new model holds up the control loop for a moment."""
        status, history = self.status(now), self._calibrations
        try:
            if expired(stamp, now, _CALIBRATION_EXPIRY):
                raise InputError(f"it took more than {_CALIBRATION_EXPIRY:.0f} s to arrive")
            if status.mode not in ("hold", "stopped") or not status.at_rest:
                raise InputError("the arm must be held or stopped, and at rest")
            if not order.data and not history:
                raise InputError("the robot already has the calibration that its cell file names")
            new = Calibration.from_bytes(order.data, "the file") if order.data else None
            history = [*history, new.hash][-_REMEMBERED_CALIBRATIONS:] if new else history[:-1]
            model = self._model.using(new) if new else self._remembered(history)
            if new is not None:
                self.journal.keep(new)
        except (InputError, OSError) as error:
            self.refuse(console, order, str(error)[:1000])
            return str(error)[:1000]
        self._calibrations, before = history, self.description.calibration
        self._use(model)
        names = (name[:12] or "none" for name in (before, self.description.calibration))
        self._note(
            console.name,
            "calibration",
            "Calibration {} from {} to {}".format("changed" if new else "reverted", *names),
            "",
        )
        return ""

    def _remembered(self, history: list[str]) -> Model:
        return self._model.using(self.journal.calibration(history[-1])) if history else self._model

    def _use(self, model: Model) -> None:
        self.controller.guard, self.description = Guard.of(model), model.describe(self.description)
        self.assets = self._bundles | model.assets
        self.redescribed(self.description, self.assets)

    def _pass_on(self, message: Streamed) -> None:
        self.emit(message)

    def _driver_name(self) -> str:
        holder = self.controller.supervisor.holder
        return holder.name if holder else f"policy {self.controller.versions.history[-1]}"

    def _state(self) -> tuple[Mode, Console | None, str, str]:
        supervisor, versions = self.controller.supervisor, self.controller.versions
        return supervisor.mode, supervisor.holder, versions.history[-1], versions.pending

    def _note_changes(self, who: str, given: str = "", rolled_back: bool = False) -> bool:
        state = self._state()
        if state == self._known:
            return False
        (mode, holder, policy, pending), (was, had, ran, waited) = state, self._known
        if (mode, holder) != (was, had):
            reason = self.controller.supervisor.reason
            what = f"Mode {was} to {mode}" if mode != was else "Control taken"
            self._note(who, "mode", what, f"{reason}: {given}" if given else reason)
        if policy != ran:
            self._note(who, "policy", f"{'Rolled back' if rolled_back else 'Switched'} from {ran} to {policy}", given)
        elif pending != waited:
            self._note(who, "policy", f"Deployed {pending}" if pending else f"Deployment of {waited} withdrawn", given)
        self._known, self._status_due = state, -math.inf
        return True

    def _note_unless_repeated(self, who: str, kind: str, what: str, why: str) -> None:
        """A held key or a flood would otherwise bury the record. Repeats are counted in the status."""
        self._noted = {key: time for key, time in self._noted.items() if self.time - time < _REPEAT_SECONDS}
        if (who, what, why) in self._noted or sum(key[0] == who for key in self._noted) > 20:
            self._repeats[f"repeated {kind}"] += 1
        else:
            self._noted[who, what, why] = self.time
            self._note(who, kind, what, why)

    def _note(self, who: str, kind: str, what: str, why: str) -> None:
        supervisor, versions = self.controller.supervisor, self.controller.versions
        position = np.nan_to_num(self.controller.reading.position, posinf=0, neginf=0).round(5).tolist()
        modes, policy = (self._known[0], supervisor.mode), (versions.history[-1], versions.active.hash)
        entry = AuditEntry(
            0, self.time, self._epoch + self.time, who, kind, what, why[:1000], *modes, *policy, position
        )
        self.journal.append(
            entry, Memory(supervisor.mode, supervisor.reason, tuple(versions.history), tuple(self._calibrations))
        )


def _starting_mode(memory: Memory | None, simulated: bool) -> tuple[Mode, str]:
    if memory is not None and memory.mode == "stopped":
        return "stopped", memory.reason
    if simulated and (memory is None or memory.mode == "policy"):
        return "policy", ""
    return "hold", "the agent has just started"
