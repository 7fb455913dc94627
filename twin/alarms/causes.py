"""The table of causes: how urgent each is, where it shows, what the operator reads, and what to do."""

from dataclasses import dataclass

from twindeck.twin.alarms.alarm import Priority
from twindeck.twin.diagnosis.finding import Cause, Finding


@dataclass(frozen=True)
class Rule:
    priority: Priority
    layer: str
    metric: str
    unit: str
    name: str  # after "or", where it cannot be told from another
    explains: tuple[Cause, ...] = ()  # besides a policy's failures, which anything can cause


RULES: dict[Cause, Rule] = {
    "collision": Rule("high", "physical", "external_force", "N", "a push"),
    "payload": Rule("medium", "physical", "external_force", "kg", "a load"),
    "friction": Rule("low", "physical", "torque_residual", "×", "friction"),
    "latency": Rule("medium", "physical", "tool_error", "ms", "latency", ("part_moved",)),
    "encoder_offset": Rule("high", "physical", "joint_error", "rad", "an encoder offset", ("part_moved",)),
    "sensor_fault": Rule("high", "physical", "tool_error", "s", "a sensor fault"),
    "part_moved": Rule("medium", "task", "success_rate", "mm", "misplaced parts"),
    "policy_regression": Rule("medium", "task", "success_rate", "%", "the policy"),
    "link": Rule("medium", "timing", "tool_error", "s", "the link"),
    "unknown": Rule("medium", "physical", "tool_error", "", "something else"),
}

_CHECK_CAMERA = "Check that parts lie still, and recalibrate the camera if it was knocked."
_CALL = "Stop the robot, and call an engineer."
_WORDS: dict[tuple[Cause, str], tuple[str, str]] = {
    ("collision", ""): ("Collision of {size:.0f} N on {link}", "See that nobody is hurt, then take over and back out."),
    ("payload", ""): ("Payload is {size:.2f} kg {heavier} than expected", "Check the gripper."),
    ("friction", ""): (
        "Friction in {joint} is {share:.0%} {higher} than calibrated",
        "Have it looked at for a snagged cable or a worn gear.",
    ),
    ("friction", "drift"): ("Friction in {joint} has crept to {share:.0%} {higher} than calibrated", "Recalibrate."),
    ("latency", ""): (
        "The arm follows its commands {size:.0f} ms late",
        "Check the network and the load on the robot's computer.",
    ),
    ("encoder_offset", ""): (
        "The encoder of {joint} is off by {degrees:.2f}°",
        "Stop the robot, and have the joint zeroed again.",
    ),
    ("sensor_fault", "camera"): (
        "The camera has sent nothing for {size:.1f} s",
        "Check its cable and power, then Run.",
    ),
    ("sensor_fault", "position"): ("{joint} reports no position", _CALL),
    ("sensor_fault", "effort"): ("{joint} reports no torque, so collisions go unnoticed", _CALL),
    ("sensor_fault", "frozen"): ("The position of {joint} stands still while its speed says that it moves", _CALL),
    ("sensor_fault", "glitch"): ("The position of {joint} jumps and comes back", "Have its encoder cable checked."),
    ("part_moved", "jump"): ("The part is seen {size:.0f} mm from where it lay untouched", _CHECK_CAMERA),
    ("part_moved", "in hand"): ("Parts are at least {size:.0f} mm from where the camera sees them", _CHECK_CAMERA),
    ("part_moved", "missed"): ("Parts are not where the camera sees them", _CHECK_CAMERA),
    ("policy_regression", ""): ("Policy {subject} succeeds in only {size:.0f}% of picks", "Roll back."),
    ("policy_regression", "in twin"): (
        "Policy {subject} succeeds in only {size:.0f}% of picks, and fails in the twin too",
        "Roll back.",
    ),
    ("policy_regression", "strays"): (
        "The new policy {subject} moves differently here than in the twin",
        "Watch its picks, and roll back if they fail.",
    ),
    ("link", ""): ("No data came from the robot for {size:.1f} s", "Check the network, and the robot's computer."),
}
UNKNOWN_ADVICE = "The cause is unknown. Watch the robot, and stop it if it looks wrong."


def wording(finding: Finding) -> tuple[str, str]:
    """What happened, and what to do."""
    (what, advice), size = _WORDS[finding.cause, finding.variant], finding.estimate or 0.0
    what = what.format(
        size=abs(size),
        share=abs(size - 1),
        degrees=abs(size) * 57.29578,
        heavier="heavier" if size > 0 else "lighter",
        higher="higher" if size > 1 else "lower",
        joint=finding.joint or "every joint",
        link=f"the link after {finding.joint}" if finding.joint else "the tool",
        subject=finding.subject,
    )
    return what + (f" (or {RULES[finding.rival].name})" if finding.rival else ""), advice
