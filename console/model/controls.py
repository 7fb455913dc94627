"""Why a control cannot be used now. The robot has the last word: this only spares the operator its refusal."""

from twindeck.comms.events import Code, worded
from twindeck.comms.messages import Status
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.comms.requests import HandBack, Order, Reset, RollBack, Run, StopAfterCycle, TakeOver, order_name
from twindeck.console.model.session import Session


def obstacle(session: Session, order: Order) -> Phrase:
    """As a sentence, or nothing."""
    operator = session.operator
    status = session.status
    if operator is None:
        why = Code.WATCH_ONLY().phrase
    elif status is None or not operator.linked:
        why = phrase("there is no link to the robot")
    elif not operator.may(order):
        why = phrase("this console's key does not allow it")
    else:
        why = _objection(status, order, in_control=operator.in_control)
    return phrase("%1 is not possible: %2.", order_name(order), why) if why else NOTHING


def _objection(status: Status, order: Order, *, in_control: bool) -> Phrase:
    match order:
        case Run() | HandBack() | TakeOver() | Reset() if status.blocked:
            return worded(status.blocked, status.events.blocked)
        case Run() | HandBack() | TakeOver() if status.mode == "stopped":
            return Code.IS_STOPPED().phrase
        case Run() if status.mode == "policy":
            return phrase("the policy is already driving")
        case Run() if status.holder:
            return Code.ANOTHER_HAS_CONTROL(status.holder).phrase
        case Run() | HandBack() if status.unacknowledged:
            return phrase("acknowledge the high alarm first (F2)")
        case TakeOver() if status.stance == "balance" and status.safe_state == "damp":
            return Code.CANNOT_BE_STEERED().phrase
        case TakeOver() if in_control:
            return phrase("you already have control")
        case Reset() if status.mode != "stopped":
            return Code.NOT_STOPPED().phrase
        case RollBack() if not status.previous:
            return Code.NO_EARLIER_VERSION().phrase
        case StopAfterCycle(wanted=True) if status.mode != "policy":
            return Code.POLICY_NOT_DRIVING().phrase
    return NOTHING
