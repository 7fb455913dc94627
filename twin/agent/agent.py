"""A controller that accounts for itself: it describes the robot, reports its status, and keeps a record."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from twindeck.comms.events import Code, Event, text_of
from twindeck.comms.messages import (
    Description,
    EpisodeEnded,
    EpisodeStarted,
    OpenAlarm,
    PolicyInfo,
    Status,
    Streamed,
    Temperatures,
)
from twindeck.comms.phrases import capitalised, phrase
from twindeck.comms.requests import (
    Jog,
    Order,
    Upload,
    order_name,
)
from twindeck.twin.agent.audit import GAP, SigningKey
from twindeck.twin.agent.audit_logger import ROBOT, AuditLogger
from twindeck.twin.agent.calibration_history import CalibrationHistory
from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.agent.controller import Accident
from twindeck.twin.agent.controllers import controller_for
from twindeck.twin.agent.deployments import Deployments
from twindeck.twin.agent.exceptions import refusal_for
from twindeck.twin.agent.journal import DiskJournal, Journal
from twindeck.twin.agent.open_alarms import OpenAlarms
from twindeck.twin.agent.orders import SHORT_HASH, Orders
from twindeck.twin.agent.policy_loader import PolicyLoader
from twindeck.twin.agent.release.staging import Staging
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.startup import identified, starting_mode, starting_versions
from twindeck.twin.agent.state_file import Memory
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.agent.warning_hold import WarningHold
from twindeck.twin.driver import Workcell
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.storage import key_ring

_STATUS_SECONDS = 0.05
_ALARM_ID = 8


class Agent:
    """``epoch`` is the Unix time at the data clock's zero. Without one the run is unpaced, and exactly repeatable."""

    def __init__(
        self, model: Model, driver: Workcell, journal: Journal, session: str, epoch: float | None, policy: str = ""
    ) -> None:
        self.emit: Callable[[Streamed], None] = lambda message: None
        self.dropped: Callable[[], dict[str, int]] = dict
        self.redescribed: Callable[[Description, dict[str, bytes]], None] = lambda description, assets: None
        self.journal, self.cell, self.period = journal, model.cell, driver.period
        cell, arm = model.cell, model.stock
        memory = journal.memory or Memory("policy", "", ())
        paced = epoch is not None
        if paced:
            journal.key = SigningKey(key_ring().identity)

        own = [Bundle.read(Path(name)) for name in cell.policies.bundles]
        self._loader = PolicyLoader(journal, own, arm, cell.task, cell.cameras, threaded=paced)
        self._servers = [identified(each, model, memory) for each in cell.policies.servers]
        # A server starts only where the cell file's history names it.
        first_history = cell.policies.history or [bundle.manifest.name for bundle in own[-1:]]
        versions = starting_versions([*self._loader.bundles, *self._servers], memory, first_history, policy)
        mode, reason = starting_mode(memory, journal.doubt, driver.simulated)
        self.controller = controller_for(arm)(
            cell, arm, driver, versions, self._pass_on, mode=mode, reason=reason, threaded=paced
        )

        self._warning_hold = WarningHold(cell, self.controller.supervisor)
        self._alarms = OpenAlarms(memory.alarms)
        self._good_parts, self._bad_parts = memory.good_parts, memory.bad_parts
        self._calibrations = CalibrationHistory(model, journal)
        self.controller.collision_detector = CollisionDetector.of(self._calibrations.model)
        self._audit = AuditLogger(journal, self.controller, epoch or 0.0, self._memory)
        self._staging = Staging(self.controller, self._audit, cell, memory, epoch)
        self._deployments = Deployments(
            self.controller, self._loader, self._audit, self._calibrations.model, memory, self._staging
        )
        self._orders = Orders(
            self.controller,
            self._audit,
            self._loader,
            self._deployments,
            self._staging,
            self._calibrations,
            self._alarms,
            self._warning_hold,
            self._describe,
            has_cycles=cell.task is not None,
        )
        self._reported: tuple[int, tuple[Event, ...]] = 0, ()
        self._status_due = self._console_heard = -math.inf

        if journal.doubt is not None and journal.doubt.code is Code.STATE_NOT_STORED:
            self._audit.note(ROBOT, GAP, phrase("Entries may have been lost"), journal.doubt.phrase)
        self._audit.note(ROBOT, "start", phrase("Agent started"), reason.phrase if reason else "")
        self._deployments.resume()
        self.description = Description(
            session,
            cell.name,
            arm.joints,
            epoch,
            watch_only=False,
            simulated=driver.simulated,
            audit_id=journal.identity,
            audit_kept=isinstance(journal, DiskJournal),
            audit_key=journal.key.public if journal.key else "",
            monitored=True,
            stages_releases=True,
        )
        self._describe()

    @property
    def time(self) -> float:
        return self.controller.reading.time

    def tick(self, now: float) -> None:
        safety = self.cell.safety
        if safety.require_console and now - self._console_heard > safety.link_timeout:
            self.controller.supervisor.fault(Code.NO_CONSOLE())
        self.controller.tick(now)
        if (accident := self.controller.take_accident()) is not None:
            self._note_accident(accident)
        self._deployments.note_changes(ROBOT)
        if not (self._orders.has_cycles or self.cell.outside):
            self._deployments.score_window()
        self._deployments.rule()
        if self._deployments.finish_loading():
            self._describe()
        for server in self._servers:
            if server.info not in self.description.policies:
                self._note_identity(server.info)
        self._report(now)

    def hear(self, message: Streamed) -> None:
        """From outside. With a task, the controller tells of episodes itself."""
        controller = self.controller
        if isinstance(message, Temperatures) and controller.collision_detector is not None:
            controller.collision_detector.warm(message)
        if isinstance(message, EpisodeStarted | EpisodeEnded):
            if self.cell.task is not None:
                return
            message = replace(message, policy=controller.versions.name)
            self._orders.has_cycles = True
        if isinstance(message, EpisodeEnded):
            changed_meanwhile = self._audit.changed_at > message.time - message.duration
            if changed_meanwhile or controller.supervisor.mode != "policy":
                message = replace(message, interrupted=True)
            elif controller.speed < 1 and not message.interrupted:
                message = replace(message, interrupted=True, slowed=True)
            controller.end_cycle()
        self._pass_on(message)

    def thread_died(self, trouble: Event) -> None:
        """May be called on that thread. The robot stops, and cannot be reset until the agent is started again."""
        self.controller.broken = trouble

    def heard_operator(self, now: float) -> None:
        self._console_heard = now

    def request(self, console: Console, order: Order, stamp: float, now: float) -> Event | None:
        """Returns the refusal, if any."""
        self.controller.supervisor.advance(now)
        self._deployments.note_changes(ROBOT)  # so that a timeout is not put down to whoever happens to ask next
        if isinstance(order, Upload):
            return self._loader.receive(console.sender, order, resting=self.controller.resting)
        try:
            self._orders.carry_out(console, order, stamp, now)
        except (InputError, OSError) as error:
            self._deployments.note_changes(ROBOT)
            self.refuse(console, order, refusal_for(error))
            return refusal_for(error)
        return None

    def refuse(self, console: Console, order: Order, refusal: Event) -> None:
        """An empty jog is only a console's heartbeat, and some are always on their way as control ends."""
        if isinstance(order, Jog) and order.neutral:
            return
        what = phrase("%1 refused", order_name(order))
        self._audit.note_unless_repeated(console.name, "refusal", what, refusal.phrase)

    def status(self, now: float) -> Status:
        unwritten = Counter({"audit entry not on disk": self.journal.unwritten})
        status = self.controller.status(now, dict(self._audit.repeats + Counter(self.dropped()) + unwritten))
        events = replace(
            status.events,
            probation=self._deployments.standing,
            release=self._deployments.outcome,
            trouble=self.controller.broken or self.journal.trouble or self.controller.unguarded,
        )
        return replace(
            status,
            calibration=self.description.calibration,
            edition=self.description.edition,
            loading=self._loader.loading,
            probation=text_of(events.probation),
            release=text_of(events.release),
            trouble=text_of(events.trouble),
            events=events,
            unacknowledged=self._alarms.alarms,
            failed_probation=dict(self._deployments.failed),
            good_parts=self._good_parts,
            bad_parts=self._bad_parts,
            staged=self._staging.reported(),
            speed_setting=self._staging.speed_setting if status.speed < self._staging.speed_setting else None,
        )

    def close(self) -> None:
        self._audit.note(ROBOT, "start", phrase("Agent shut down"))
        self._staging.close()
        self.controller.close()
        self.journal.close()

    def _note_accident(self, accident: Accident) -> None:
        """Before the hold is noted, so that no stored state has the hold without its alarm."""
        name = hashlib.sha256(f"{self.description.session} {self.time}".encode()).hexdigest()[:_ALARM_ID]
        estimate = accident.estimate and min(accident.estimate, 1e6)
        alarm = OpenAlarm(name, accident.cause, capitalised(accident.event.phrase), estimate)
        self._alarms.add(alarm)
        self._deployments.note_changes(ROBOT)
        self._audit.note(ROBOT, "alarm", phrase("Alarm"), alarm.what, alarm=alarm)

    def _note_identity(self, now: PolicyInfo) -> None:
        """A server has answered for the first time, or runs another policy than it did."""
        (before,) = (each for each in self.description.policies if each.name == now.name)
        if before.hash != now.hash:
            named = (f"{each.name} {each.hash[:SHORT_HASH]}".strip() for each in (before, now))
            self._audit.note(ROBOT, "policy", phrase("Switched from %1 to %2", *named))
        self._describe()

    def _describe(self) -> None:
        bundles, model = self._loader.bundles, self._calibrations.model
        versions: list[Bundle | RemotePolicy] = [*bundles, *self._servers]
        described = replace(
            self.description,
            policies=tuple(each.info for each in versions),
            edition=self.description.edition + 1,
        )
        self.description = model.describe(described)
        self.assets = {each.hash: each.data for each in versions if each.hash} | model.assets
        self.redescribed(self.description, self.assets)

    def _report(self, now: float) -> None:
        """The status goes out at its rate, and at once after a change or a new clip."""
        _, known_clips = self._reported
        clips = self.controller.limiting
        for clip in clips:
            if clip not in known_clips:
                self._audit.note_clip(clip)
        for entry in self.journal.settled():
            self.emit(entry)
        if self.time >= self._status_due or self._reported != (self._audit.changes, clips):
            self._reported = self._audit.changes, clips
            self._status_due = self.time + _STATUS_SECONDS - 1e-6
            self.emit(self.status(now))

    def _pass_on(self, message: Streamed) -> None:
        self.emit(message)
        self._warning_hold.follow(message)
        self._deployments.follow(message)
        if isinstance(message, EpisodeEnded):
            self._good_parts += message.success
            self._bad_parts += message.failed
            self._audit.remember()

    def _memory(self) -> Memory:
        supervisor = self.controller.supervisor
        return Memory(
            supervisor.mode,
            text_of(supervisor.reason),
            tuple(self.controller.versions.history),
            self._calibrations.hashes,
            self._loader.hashes,
            self._deployments.probations.records,
            self._loader.scenarios,
            supervisor.reason,
            {each.manifest.name: each.passed_as for each in self._servers if each.passed_as},
            dict(self._deployments.failed),
            self._alarms.alarms,
            self._staging.speed_setting,
            self._good_parts,
            self._bad_parts,
            self._staging.release,
            self._staging.order,
        )
