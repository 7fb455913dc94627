"""Carries out what consoles ask of a robot, and puts it on record under their names."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from twindeck.comms.events import Code
from twindeck.comms.phrases import Words, phrase, verbatim
from twindeck.comms.requests import (
    Acknowledge,
    AskForControl,
    Calibrate,
    Deploy,
    Inject,
    Instruct,
    Jog,
    Mark,
    Order,
    Promote,
    ReportAlarm,
    ReportLine,
    ReportWarning,
    RollBack,
    Run,
    SetSpeed,
    StartShadow,
    Stop,
    StopAfterCycle,
    TakeOver,
    order_name,
)
from twindeck.twin.agent.audit_logger import AuditLogger
from twindeck.twin.agent.calibration_history import CalibrationHistory
from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.agent.controller import Controller
from twindeck.twin.agent.deployments import Deployments, grounds
from twindeck.twin.agent.exceptions import Refusal
from twindeck.twin.agent.open_alarms import OpenAlarms
from twindeck.twin.agent.policy_loader import PolicyLoader
from twindeck.twin.agent.release.staging import Staging
from twindeck.twin.agent.supervisor import Console, ModeOrder, expired
from twindeck.twin.agent.warning_hold import WarningHold
from twindeck.twin.faults import FAULT_NAMES

SHORT_HASH = 12
_ORDER_EXPIRY = 3
_LARGEST_WARNING_BYTES = 2000  # since it goes into each status, and into the room that the state has
_SHORTENED_WARNING = 300


@dataclass
class Orders:
    _controller: Controller
    _audit: AuditLogger
    _loader: PolicyLoader
    _deployments: Deployments
    _staging: Staging
    _calibrations: CalibrationHistory
    _alarms: OpenAlarms
    _warning_hold: WarningHold
    _describe: Callable[[], None]
    """Tells the consoles that the robot has another calibration."""
    has_cycles: bool
    """Whether the cell has a task, or has been told of an episode from outside."""

    def carry_out(self, console: Console, order: Order, stamp: float, now: float) -> None:
        """Raises if it is refused."""
        if isinstance(order, Run | TakeOver) and self._loader.holds_up_control:
            raise Refusal(Code.STILL_LOADING())
        if isinstance(order, ModeOrder):
            self._controller.supervisor.barred = self._alarms.objection
            if (refusal := self._controller.request(console, order, stamp, now)) is not None:
                raise Refusal(refusal)
            if isinstance(order, Stop) and order.damp:
                self._deployments.note_changes(console.name)
                self._audit.note_unless_repeated(console.name, "intervention", phrase("Go limp"), "")
                return
            self._note_request(console, order, order.reason if isinstance(order, TakeOver) else "")
            return
        if expired(stamp, now, _ORDER_EXPIRY):
            raise Refusal(Code.EXPIRED_S(_ORDER_EXPIRY))
        match order:
            case Deploy():
                self._deployments.request(console.name, console.sender, order)
                self._note_request(console, order, grounds(order))
            case StartShadow():
                self._deployments.request(console.name, console.sender, order.deploy, in_shadow=True)
            case Promote():
                self._deployments.promote(console.name, order.deploy)
            case ReportLine():
                self._staging.hear_of_line(order, console.name)
            case RollBack():
                ended_shadow = self._deployments.roll_back(console.name, order.version)
                self._note_request(console, order, "", noted=ended_shadow)
            case Calibrate():
                self._calibrate(console, order)
            case Instruct():
                self._controller.instruct(order.text)
                self._audit.note(console.name, "intervention", phrase("Instruction changed"), order.text)
            case Mark():
                self._controller.mark(order.success)
                what = phrase("Episode marked as a success") if order.success else phrase("Episode marked as a failure")
                self._audit.note(console.name, "intervention", what)
            case StopAfterCycle():
                self._stop_after_cycle(console, order.wanted)
            case SetSpeed():
                self._staging.set_speed(order.share)
                self._audit.note(console.name, "speed", phrase("Speed set to %1%", f"{100 * order.share:.0f}"))
            case ReportAlarm() if self._alarms.add(order.alarm):
                self._audit.note(phrase("monitor"), "alarm", phrase("Alarm"), order.alarm.what, alarm=order.alarm)
            case ReportWarning():
                self._hold_on(order)
            case Acknowledge():
                for alarm in self._alarms.acknowledge(order.ids):
                    self._audit.note(console.name, "acknowledgement", phrase("Acknowledged"), alarm.what, alarm=alarm)
            case Inject():
                self._controller.workcell.inject(order.fault, order.value, order.joint)
                fault = FAULT_NAMES.get(order.fault, order.fault)
                self._audit.note(console.name, "intervention", phrase("Demo fault: %1", fault))

    def _note_request(self, console: Console, order: Order, given: Words, *, noted: bool = False) -> None:
        changed = self._deployments.note_changes(console.name, given, rolled_back=isinstance(order, RollBack))
        if changed or noted or isinstance(order, Jog) or self._loader.loading:
            return
        what = order_name(order)
        if not isinstance(order, AskForControl):
            what = phrase("%1, which changed nothing", what)
        self._audit.note_unless_repeated(console.name, "intervention", what, given)

    def _hold_on(self, warning: ReportWarning) -> None:
        if len(msgspec.json.encode(warning.why)) > _LARGEST_WARNING_BYTES:
            warning = msgspec.structs.replace(warning, why=verbatim(str(warning.why)[:_SHORTENED_WARNING]))
        cut_short = self._warning_hold.hold(warning, self._controller.reading.time, self._audit.changed_at)
        self._deployments.note_warning_hold(cut_short=cut_short)

    def _stop_after_cycle(self, console: Console, wanted: bool) -> None:
        if wanted and not self.has_cycles:
            raise Refusal(Code.NO_CYCLES())
        if wanted and self._controller.supervisor.mode != "policy":
            raise Refusal(Code.POLICY_NOT_DRIVING())
        self._controller.cycle_stop = Code.CYCLE_ENDED(console.name) if wanted else None
        what = phrase("Stop after the cycle") if wanted else phrase("Stop after the cycle cancelled")
        self._audit.note(console.name, "cycle", what)

    def _calibrate(self, console: Console, order: Calibrate) -> None:
        """Only with the arm at rest: loading the new model holds up the control loop for a moment."""
        if (objection := self._controller.objection_to_pausing) is not None:
            raise Refusal(objection)
        before = self._short_calibration()
        if order.data:
            self._calibrations.add(order.data)
        else:
            self._calibrations.revert()
        self._controller.collision_detector = CollisionDetector.of(self._calibrations.model)
        self._deployments.use(self._calibrations.model)
        self._describe()
        after = self._short_calibration()
        changed = phrase("Calibration changed from %1 to %2", before, after)
        reverted = phrase("Calibration reverted from %1 to %2", before, after)
        self._audit.note(console.name, "calibration", changed if order.data else reverted)

    def _short_calibration(self) -> Words:
        calibration = self._calibrations.model.calibration
        return calibration.hash[:SHORT_HASH] if calibration else phrase("none")
