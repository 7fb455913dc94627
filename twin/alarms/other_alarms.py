"""Alarms that no twin raised: those on the robot's own list, and those about twindeck itself."""

from msgspec.structs import replace

from twindeck.comms.messages import OpenAlarm
from twindeck.comms.phrases import Phrase
from twindeck.twin.alarms.alarm import Alarm, OwnCause
from twindeck.twin.alarms.causes import ADVICE, RULES, UNKNOWN_ADVICE
from twindeck.twin.diagnosis.finding import Cause


def alarm_of_robot(listed: OpenAlarm, time: float) -> Alarm:
    cause: Cause = next((each for each in RULES if each == listed.cause), "unknown")
    rule = RULES[cause]
    alarm = Alarm(0, time, time, cause, "high", rule.layer, rule.metric, estimate=listed.estimate, unit=rule.unit)
    advice = ADVICE.get((cause, ""), UNKNOWN_ADVICE)
    return replace(alarm, id=listed.id, robot_ids=(listed.id,)).saying(listed.what, advice)


def alarm_of_twindeck(cause: OwnCause, time: float, what: Phrase, advice: Phrase) -> Alarm:
    return Alarm(0, time, time, cause, "medium", "timing", "lag").saying(what, advice)
