"""A controller that accounts for itself: it describes the robot, reports its status and takes new policies."""

import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from twindeck.comms.messages import (
    Description,
    EpisodeEnded,
    EpisodeStarted,
    Mode,
    Status,
    Streamed,
    Temperatures,
)
from twindeck.comms.requests import (
    AskForControl,
    Calibrate,
    Deploy,
    Inject,
    Instruct,
    Jog,
    Order,
    RollBack,
    TakeOver,
    Upload,
    order_name,
)
from twindeck.twin.agent.audit import GAP
from twindeck.twin.agent.audit_logger import AuditLogger
from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.agent.controller import Controller
from twindeck.twin.agent.fault_watch import FaultWatch
from twindeck.twin.agent.gate_check import success_floor
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.policy_loader import PolicyLoader, grounds
from twindeck.twin.agent.probation import Probations, Ruling
from twindeck.twin.agent.remote.runner import RemotePolicy
from twindeck.twin.agent.state_file import Memory
from twindeck.twin.agent.supervisor import Console, expired
from twindeck.twin.agent.versions import Versions
from twindeck.twin.driver import Workcell
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.spec.calibration import Calibration

ROBOT = "robot"
_ITSELF = Console(b"", "", ROBOT)
_STATUS_SECONDS = 0.05
_ORDER_EXPIRY = 3.0
_TOO_LATE = f"it took more than {_ORDER_EXPIRY:.0f} s to arrive"
_REMEMBERED_CALIBRATIONS = 50


class Agent:
    """``epoch`` is the Unix time at the data clock's zero. Without one the run is unpaced, and exactly repeatable."""

    def __init__(
        self,
        model: Model,
        driver: Workcell,
        journal: Journal,
        session: str,
        epoch: float | None,
        policy: str = "",
    ) -> None:
        self.emit: Callable[[Streamed], None] = lambda message: None
        self.dropped: Callable[[], dict[str, int]] = dict
        self.redescribed: Callable[[Description, dict[str, bytes]], None] = lambda description, assets: None
        cell, arm = model.cell, model.stock
        self.journal, self.cell, self.period, self._model = journal, cell, driver.period, model
        self._calibrations = list(journal.memory.calibrations if journal.memory else ())
        memory, own = journal.memory, [Bundle.read(Path(name)) for name in cell.policies.bundles]
        self._loader = PolicyLoader(journal, own, arm, threaded=epoch is not None)
        self._servers = [RemotePolicy(each, arm, cell.task) for each in cell.policies.servers]
        every: list[Bundle | RemotePolicy] = [*self._loader.bundles, *self._servers]
        names = [each.manifest.name for each in every]
        history = [name for name in memory.history if name in names] if memory else []
        # A server is unverified, so it starts only where the cell file's history names it.
        versions = Versions(every, history or cell.policies.history or [each.manifest.name for each in own[-1:]])
        self._probations = Probations(memory.probations if memory else ())
        self._rulings: list[tuple[str, Ruling, str]] = []
        self._release, self._deployer = "", (ROBOT, "")
        if policy:
            versions.deploy(policy)
            versions.switch()
        mode, reason = _starting_mode(journal, driver.simulated)
        self.controller = Controller(
            cell, arm, driver, versions, self._pass_on, mode=mode, reason=reason, threaded=epoch is not None
        )
        self._audit = AuditLogger(journal, self.controller, epoch or 0.0, self._memory)
        self._limiting: tuple[str, ...] = ()
        self._status_due = self._console_heard = self._changed = -math.inf
        if journal.may_have_lost_entries:
            self._audit.note(ROBOT, GAP, "Entries may have been lost", journal.doubt)
        self._audit.note(ROBOT, "start", "Agent started", reason)

        self.description = Description(
            session,
            cell.name,
            arm.joints,
            epoch,
            watch_only=False,
            simulated=driver.simulated,
            audit_id=journal.identity,
        )
        self._use(self._remembered(self._calibrations))

    @property
    def time(self) -> float:
        return self.controller.reading.time

    def tick(self, now: float) -> None:
        controller, safety = self.controller, self.cell.safety
        if safety.require_console and now - self._console_heard > safety.link_timeout:
            controller.supervisor.fault("this cell needs an operator's console, and none is connected")
        controller.tick(now)
        if self._loader.loading:
            self._take_in(now)
        self._note_changes(ROBOT)
        if controller.policy_failure:
            self._rule(controller.versions.name, "failed", controller.policy_failure, now)
            controller.policy_failure = ""
        while self._rulings:
            self._rule(*self._rulings.pop(), now)
        if controller.limiting != self._limiting:
            for reason in sorted(set(controller.limiting) - set(self._limiting)):
                self._audit.note_unless_repeated(self._audit.driver, "clip", "Motion limited", reason)
            self._limiting, self._status_due = controller.limiting, -math.inf
        for entry in self.journal.settled():
            self.emit(entry)
        if self.time >= self._status_due:
            self._status_due = self.time + _STATUS_SECONDS - 1e-6
            self.emit(self.status(now))

    def hear(self, message: Streamed) -> None:
        """From outside. With a task, the controller tells of episodes itself."""
        name, collision_detector = self.controller.versions.name, self.controller.collision_detector
        if isinstance(message, Temperatures) and collision_detector is not None:
            collision_detector.warm(message)
        if isinstance(message, EpisodeStarted | EpisodeEnded):
            if self.cell.task is not None:
                return
            message = replace(message, policy=name)
        if isinstance(message, EpisodeEnded) and (
            self._changed > message.time - message.duration or self.controller.supervisor.mode != "policy"
        ):
            message = replace(message, interrupted=True)
        self._pass_on(message)

    def thread_died(self, trouble: str) -> None:
        """May be called on that thread. The robot stops, and cannot be reset until the agent is started again."""
        self.controller.broken = trouble

    def heard_operator(self, now: float) -> None:
        self._console_heard = now

    def request(self, console: Console, order: Order, stamp: float, now: float) -> str:
        """Returns the refusal, if any."""
        self.controller.supervisor.advance(now)
        self._note_changes(ROBOT)  # so that a timeout is not put down to whoever happens to ask next
        if isinstance(order, Calibrate):
            return self._calibrate(console, order, stamp, now)
        if isinstance(order, Instruct):
            return self._instruct(console, order, stamp, now)
        if isinstance(order, Upload):
            return self._loader.receive(console.sender, order)
        given = order.reason if isinstance(order, TakeOver) else grounds(order) if isinstance(order, Deploy) else ""
        if isinstance(order, Deploy):
            refusal = self._deploy(console, order, stamp, now)
        else:
            refusal = self.controller.request(console, order, stamp, now)
        if isinstance(order, RollBack):
            self._loader.cancel()
        changed = self._note_changes(ROBOT if refusal else console.name, given, isinstance(order, RollBack))
        if refusal:
            self.refuse(console, order, refusal)
        elif isinstance(order, Inject):
            self._audit.note(console.name, "intervention", f"Demo fault: {order.fault}", "")
        elif not changed and not isinstance(order, Jog) and not self._loader.loading:
            what = str(order_name(order)) + ("" if isinstance(order, AskForControl) else ", which changed nothing")
            self._audit.note_unless_repeated(console.name, "intervention", what, given)
        return refusal

    def refuse(self, console: Console, order: Order, refusal: str) -> None:
        self._audit.note_unless_repeated(console.name, "refusal", f"{order_name(order)} refused", refusal)

    def status(self, now: float) -> Status:
        unwritten = Counter({"audit entry not on disk": self.journal.unwritten})
        counts = self._audit.repeats + Counter(self.dropped()) + unwritten
        probation = self._probations.of(self.controller.versions.name)
        return replace(
            self.controller.status(now, dict(counts)),
            calibration=self.description.calibration,
            edition=self.description.edition,
            loading=self._loader.loading,
            probation=probation.standing if probation else "",
            release=self._release,
            trouble=self.controller.broken or self.journal.trouble,
        )

    def close(self) -> None:
        self._audit.note(ROBOT, "start", "Agent shut down", "")
        self.controller.close()
        self.journal.close()

    def _instruct(self, console: Console, order: Instruct, stamp: float, now: float) -> str:
        if refusal := _TOO_LATE if expired(stamp, now, _ORDER_EXPIRY) else self.controller.instruct(order.text):
            self.refuse(console, order, refusal)
        else:
            self._audit.note(console.name, "intervention", "Instruction changed", order.text)
        return refusal

    def _deploy(self, console: Console, order: Deploy, stamp: float, now: float) -> str:
        versions = self.controller.versions
        try:
            if expired(stamp, now, _ORDER_EXPIRY):
                raise InputError(_TOO_LATE)
            hashed = (each for each in versions.policies if each.hash == order.hash)
            known = next(hashed, None) if order.hash else versions.named(order.version)
            if known is None or known.manifest.name not in versions.history:
                self._loader.check_gate(order, versions.active, self._calibrated)
            self._release, self._deployer = "", (console.name, grounds(order))
            if known is None:
                self._loader.load(console.sender, order)
                return ""
        except InputError as error:
            return str(error)[:1000]
        self._loader.cancel()
        return self.controller.request(console, Deploy(known.manifest.name), stamp, now)

    def _take_in(self, now: float) -> None:
        (who, why), name = self._deployer, self._loader.loading
        try:
            if self._loader.finish(self.controller.versions):
                self._describe()
                self.controller.request(_ITSELF, Deploy(name), now, now)
                self._note_changes(who, why)
        except InputError as error:
            self._release = f"{name} was refused: {error}"[:1000]
            self._audit.note(who, "refusal", "Deploy refused", str(error))

    def _rule(self, name: str, ruling: Ruling, why: str, now: float) -> None:
        controller, versions = self.controller, self.controller.versions
        if self._probations.of(name) is None:
            return
        if ruling == "failed":
            self._probations.end(name)
            self._fail(name, why, now)
        elif ruling == "passed":
            self._probations.end(name)
            self._release = f"{name} has passed its probation: {why}"
            self._audit.note(ROBOT, "policy", f"{name} passed its probation", why)
        else:
            advice = f"mend the fault, or roll back to {versions.previous}" if versions.previous else "mend the fault"
            controller.supervisor.fault(f"{name} keeps failing while the robot seems faulty ({why}): {advice}")
            self._note_changes(ROBOT)

    def _fail(self, name: str, why: str, now: float) -> None:
        versions = self.controller.versions
        earlier = versions.history[: versions.history.index(name)]
        if name != versions.name:  # the next version took over as the episode ended
            versions.history.remove(name)
            self._release = f"{name} failed its probation ({why})"[:1000]
            self._audit.note(ROBOT, "policy", f"{name} failed its probation", why)
        elif earlier:
            self._release = f"{name} failed its probation ({why}), so the robot went back to {earlier[-1]}"[:1000]
            self.controller.request(_ITSELF, RollBack(earlier[-1]), now, now)
            self._note_changes(ROBOT, f"it failed its probation: {why}", rolled_back=True)
        else:
            self._probations.begin(name)
            self._release = f"{name} failed its probation ({why}), and there is no earlier version"[:1000]
            self.controller.supervisor.fault(self._release)
            self._note_changes(ROBOT)

    def _calibrate(self, console: Console, order: Calibrate, stamp: float, now: float) -> str:
        """Only with the arm at rest: loading the new model holds up the control loop for a moment."""
        status, history = self.status(now), self._calibrations
        try:
            if expired(stamp, now, _ORDER_EXPIRY):
                raise InputError(_TOO_LATE)
            if status.mode not in ("hold", "stopped") or not status.at_rest:
                raise InputError("the arm must be held or stopped, and at rest")
            if not order.data and not history:
                raise InputError("the robot already has the calibration that its cell file names")
            new = Calibration.from_bytes(order.data, "the file") if order.data else None
            history = [*history, new.hash][-_REMEMBERED_CALIBRATIONS:] if new else history[:-1]
            model = self._model.using(new) if new else self._remembered(history)
            if new is not None:
                self.journal.keep(new.hash, new.to_bytes())
        except (InputError, OSError) as error:
            self.refuse(console, order, str(error)[:1000])
            return str(error)[:1000]
        self._calibrations, before = history, self.description.calibration
        self._use(model)
        self._loader.cancel()  # its pass was for the calibration before
        before, after = (name[:12] or "none" for name in (before, self.description.calibration))
        what = f"Calibration {'changed' if new else 'reverted'} from {before} to {after}"
        self._audit.note(console.name, "calibration", what, "")
        return ""

    def _remembered(self, history: list[str]) -> Model:
        kept = Calibration.from_bytes(self.journal.kept(history[-1]), "the kept calibration") if history else None
        return self._model.using(kept) if kept else self._model

    def _use(self, model: Model) -> None:
        self.controller.collision_detector, self._calibrated = CollisionDetector.of(model), model
        self._faults = FaultWatch(model)
        self._describe()

    def _describe(self) -> None:
        bundles, model = self._loader.bundles, self._calibrated
        described = replace(
            self.description,
            policies=(*(each.info for each in bundles), *(each.info for each in self._servers)),
            edition=self.description.edition + 1,
        )
        self.description = model.describe(described)
        self.assets = {each.hash: each.data for each in bundles} | model.assets
        self.redescribed(self.description, self.assets)

    def _pass_on(self, message: Streamed) -> None:
        self.emit(message)
        if (probation := self._probations.of(self.controller.versions.name)) is None:
            return
        self._faults.follow(message, self.controller.collision_detector)
        if isinstance(message, EpisodeEnded) and message.counts:
            limit = success_floor(self._calibrated)
            if ruling := probation.count(message, limit, faulty=self._faults.faulty_during(message)):
                self._rulings.append((probation.record.version, ruling, probation.standing))
            self.journal.remember(self._memory())

    def _note_changes(self, who: str, given: str = "", rolled_back: bool = False) -> bool:
        """A change of policy begins a probation, unless it is a rollback."""
        versions = self.controller.versions
        if self._audit.policy != versions.name:
            self._loader.cancel()  # its pass was against the version before
            self._probations.keep_only(versions.history)
            self._faults = FaultWatch(self._calibrated)
            if not rolled_back:
                self._probations.begin(versions.name)
        if changed := self._audit.note_changes(who, given, rolled_back):
            self._status_due, self._changed = -math.inf, self.time
        return changed

    def _memory(self) -> Memory:
        supervisor = self.controller.supervisor
        return Memory(
            supervisor.mode,
            supervisor.reason,
            tuple(self.controller.versions.history),
            tuple(self._calibrations),
            self._loader.hashes,
            self._probations.records,
            self._loader.scenarios,
        )


def _starting_mode(journal: Journal, simulated: bool) -> tuple[Mode, str]:
    memory = journal.memory
    if journal.doubt:
        return "stopped", f"the agent has restarted, and {journal.doubt}"
    if memory is not None and memory.mode == "stopped":
        return "stopped", memory.reason
    if simulated and (memory is None or memory.mode == "policy"):
        return "policy", ""
    return "hold", "the agent has just started"
