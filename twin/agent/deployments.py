"""A version's way onto the robot: its gate or override, its loading, its stages, its switch and its probation."""

from typing import NamedTuple

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import EpisodeEnded, Streamed
from twindeck.comms.phrases import Words, phrase
from twindeck.comms.release_texts import percent
from twindeck.comms.requests import Deploy
from twindeck.comms.staged_release import SHADOWING
from twindeck.twin.agent.audit_logger import ROBOT, AuditLogger
from twindeck.twin.agent.controller import Controller
from twindeck.twin.agent.driving_windows import DrivingWindows
from twindeck.twin.agent.exceptions import refusal_for
from twindeck.twin.agent.fault_watch import FaultWatch
from twindeck.twin.agent.gate_check import success_floor
from twindeck.twin.agent.policy_loader import PolicyLoader
from twindeck.twin.agent.probation import FEWEST, Probation, Probations, Ruling
from twindeck.twin.agent.release.staging import Staging
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.state_file import Memory
from twindeck.twin.agent.versions import Version
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.world.default_scenarios import default_scenarios

_ACCIDENTS = (Code.COLLISION, Code.UNEXPECTED_LOAD, Code.FALLEN)


def grounds(order: Deploy) -> Words:
    """For the record."""
    if order.reason.strip():
        return phrase("gate overridden: %1", order.reason)
    return phrase("passed gate %1", order.gate.id) if order.gate else ""


class _Asked(NamedTuple):
    who: str
    order: Deploy
    in_shadow: bool


class Deployments:
    def __init__(
        self,
        controller: Controller,
        loader: PolicyLoader,
        audit: AuditLogger,
        model: Model,
        memory: Memory,
        staging: Staging,
    ) -> None:
        self._controller, self._versions = controller, controller.versions
        self._loader, self._audit = loader, audit
        self._staging = staging
        self.probations = Probations(memory.probations)
        self.failed = dict(memory.failed_probation)
        self.outcome: Event | None = None
        """What last became of one, if it was refused, passed its probation or failed it."""
        self._asked: _Asked
        """For the version that is loading."""
        self._was_driving = False
        self._rulings: list[tuple[str, Ruling, Event]] = []
        self._windows = DrivingWindows()
        self.use(model)

    @property
    def standing(self) -> Event | None:
        """Of the active version, while it is on probation."""
        probation = self.probations.of(self._versions.name)
        return self._standing(probation) if probation else None

    @property
    def _is_slow(self) -> bool:
        """Whether the active version is being tried at reduced speed, before its probation proper."""
        return self._staging.is_in("slow", version=self._versions.name)

    def use(self, model: Model) -> None:
        """The calibration has changed, so the pass of a version that is still loading no longer holds."""
        self._model = model
        if model.arm.walks:  # it is measured up now, and not when a Deploy finds it in mid-stride
            default_scenarios(model)
        self._faults = FaultWatch(model)
        self._loader.cancel()

    def resume(self) -> None:
        """When the agent starts."""
        self._staging.resume()
        if self._staging.is_in("slow", "probation"):
            self.probations.begin(self._versions.name)
        self.note_changes(ROBOT, rolled_back=True)

    def request(self, who: str, sender: str, order: Deploy, *, in_shadow: bool = False) -> None:
        """Raises if it is refused."""
        known = self._known(order)
        if in_shadow:
            self._staging.check_start(known)
        self._check_gate(order, known)
        if known is None:
            self._loader.load(sender, order, resting=self._controller.resting)
        self.outcome = None
        self._asked = _Asked(who, order, in_shadow)
        if known is not None:
            self._loader.cancel()
            self._take_on(known.manifest.name)

    def promote(self, who: str, given: Deploy) -> None:
        """Raises if it is refused. The pass may have been voided while the version was in shadow."""
        order = self._staging.order_to_promote(given)
        self._check_gate(order, self._versions.named(order.version))
        self._loader.cancel()
        self._staging.promote(who)
        self._controller.deploy(order.version)
        self.note_changes(who, grounds(order))

    def roll_back(self, who: str, name: str) -> bool:
        """Whether it has ended a shadow, as any rollback does. Raises if it is refused."""
        in_shadow = self._staging.is_in(*SHADOWING)
        self._loader.cancel()
        if name or self._versions.previous or not in_shadow:
            self._controller.roll_back(name)
        if in_shadow:
            self._staging.take("withdraw", who, Code.ROLLED_BACK_TO(self._versions.name))
        return in_shadow

    def finish_loading(self) -> bool:
        """Whether the robot has a new version now."""
        name = self._loader.loading
        try:
            if not (name and self._loader.finish(self._versions)):
                return False
        except InputError as error:
            self.outcome = Code.DEPLOY_FAILED(name, refusal_for(error))
            what = phrase("%1 refused", phrase("Deploy"))
            self._audit.note(self._asked.who, "refusal", what, refusal_for(error).phrase)
            return False
        self._take_on(name)
        self.note_changes(self._asked.who, grounds(self._asked.order))
        return True

    def follow(self, message: Streamed) -> None:
        """The controller is in mid-tick, so any ruling on a probation waits for ``rule``."""
        if (probation := self.probations.of(self._versions.name)) is None:
            return
        self._faults.follow(message, self._controller.collision_detector)
        if not isinstance(message, EpisodeEnded):
            return
        if not (message.counts or (self._is_slow and message.slowed and message.criteria)):
            return
        faulty = self._faults.faulty_during(message)
        fewest = 0 if self._is_slow else FEWEST
        self._note_count(probation, probation.count(message, success_floor(self._model), faulty=faulty, fewest=fewest))

    def note_warning_hold(self, *, cut_short: bool) -> None:
        if cut_short and (probation := self.probations.of(self._versions.name)) is not None:
            self._note_count(probation, probation.count_held())
        self.note_changes(ROBOT)

    def score_window(self) -> None:
        """On each tick of a cell that has no episodes."""
        controller = self._controller
        driving = controller.supervisor.mode == "policy" and (controller.speed == 1 or self._is_slow)
        if ended := self._windows.follow(controller.reading.time, controller.supervisor.reason, driving=driving):
            self.follow(ended)

    def rule(self) -> None:
        self.outcome = self._staging.follow_shadow() or self.outcome
        self._watch_for_accident()
        if (failure := self._controller.take_policy_failure()) is not None:
            active = self._versions.active
            if isinstance(active, RemotePolicy) and active.take_change():
                self._withdraw(self._versions.name, failure)
            else:
                self._rulings.append((self._versions.name, "failed", failure))
        while self._rulings:
            name, ruling, why = self._rulings.pop()
            if self.probations.of(name) is None:
                continue
            if ruling == "passed":
                self._pass(name, why)
            elif ruling == "failed" or self._staging.is_in("slow", version=name):
                self._fail(name, why)
            else:
                self._hold(Code.OUT_OF_EXCUSES(name, why))

    def note_changes(self, who: Words, given: Words = "", *, rolled_back: bool = False) -> bool:
        """A change of policy begins a probation, unless it is a rollback. Returns whether anything has changed."""
        switched = self._audit.policy != self._versions.name
        if switched:
            self._loader.cancel()  # its pass was against the version before
            self._faults = FaultWatch(self._model)
            self._windows = DrivingWindows()
            if self._staging.is_in("starting", version=self._versions.name):
                self.probations.begin_afresh(self._versions.name)
            elif not rolled_back:
                self.probations.begin(self._versions.name)
        self._staging.follow_versions(who, rolled_back=rolled_back)
        if switched:
            self.probations.keep_only(self._versions.history)
        return self._audit.note_changes(who, given, rolled_back)

    def _known(self, order: Deploy) -> Version | None:
        return self._versions.with_hash(order.hash) if order.hash else self._versions.named(order.version)

    def _check_gate(self, order: Deploy, known: Version | None) -> None:
        """A version that the robot could roll back to needs no pass."""
        if known is None or known.manifest.name not in self._versions.history:
            self._loader.check_gate(order, self._versions.active, self._model, known)
            if isinstance(known, RemotePolicy):
                known.passed_as = "" if order.reason.strip() else order.hash  # it has none while its server is down

    def _take_on(self, name: str) -> None:
        who, order, in_shadow = self._asked
        if in_shadow:
            self._staging.start(name, order, who, grounds(order))
        else:
            self._controller.deploy(name)

    def _note_count(self, probation: Probation, ruling: Ruling) -> None:
        if ruling:
            self._rulings.append((self._versions.name, ruling, self._standing(probation)))
        self._staging.count(self._versions.name, probation.counts)

    def _standing(self, probation: Probation) -> Event:
        if not self._is_slow:
            return probation.standing
        return Code.AT_REDUCED_SPEED(probation.standing, percent(self._controller.speed))

    def _watch_for_accident(self) -> None:
        """It would only interrupt an episode. At reduced speed it is what the stage is there to find."""
        supervisor = self._controller.supervisor
        reason = supervisor.reason
        if self._was_driving and reason is not None and reason.code in _ACCIDENTS and self._is_slow:
            self._rulings.append((self._versions.name, "failed", reason))
        self._was_driving = supervisor.mode == "policy"

    def _withdraw(self, name: str, why: Event) -> None:
        """Its server now runs another policy, which has passed nothing."""
        self._versions.withdraw(name)
        self.outcome = Code.DEPLOY_FAILED(name, why)
        self.note_changes(ROBOT, why.phrase, rolled_back=True)

    def _pass(self, name: str, why: Event) -> None:
        if self._staging.is_in("slow", version=name):
            self.probations.begin_afresh(name)
            self._staging.take("pass", ROBOT)
            return
        self.probations.end(name)
        self.failed.pop(name, None)
        if self._staging.is_in("probation", version=name):
            self._staging.take("pass", ROBOT)
        self.outcome = Code.PROBATION_PASSED(name, why)
        self._audit.note(ROBOT, "policy", phrase("%1 passed its probation", name), why.phrase)

    def _fail(self, name: str, why: Event) -> None:
        self.probations.end(name)
        self.failed[name] = why
        versions = self._versions
        if name != versions.name:  # the next version took over as the episode ended
            versions.history.remove(name)
            self.outcome = Code.PROBATION_FAILED(name, why)
            self._audit.note(ROBOT, "policy", phrase("%1 failed its probation", name), why.phrase)
        elif versions.earlier:
            self.outcome = Code.PROBATION_ROLLED_BACK(name, why, versions.earlier[-1])
            self._controller.roll_back(versions.earlier[-1])
            if self._staging.is_in("slow", "probation", version=name):
                self._staging.take("fail", ROBOT, why)
            self.note_changes(ROBOT, phrase("it failed its probation: %1", why.phrase), rolled_back=True)
        else:
            self.probations.begin(name)
            self.outcome = Code.NO_VERSION_LEFT(name, why)
            self._hold(self.outcome)

    def _hold(self, event: Event) -> None:
        self._controller.supervisor.fault(event)
        self.note_changes(ROBOT)
