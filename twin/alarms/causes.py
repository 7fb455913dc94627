"""The table of causes: how urgent each is, where it shows, what the operator reads, and what to do."""

import math
from dataclasses import dataclass

from twindeck.comms.phrases import Phrase, phrase, verbatim
from twindeck.twin.alarms import picture_causes
from twindeck.twin.alarms.alarm import Priority
from twindeck.twin.diagnosis.finding import PICTURE_CAUSES, Cause, Finding
from twindeck.twin.fidelity.metrics import Metric


@dataclass(frozen=True)
class Rule:
    priority: Priority
    layer: str
    metric: str
    unit: str
    name: Phrase  # after "or", where it cannot be told from another
    explains: tuple[Cause, ...] = ()  # besides a policy's failures, which anything can cause


RULES: dict[Cause, Rule] = {
    "collision": Rule("high", "physical", "external_force", "N", phrase("a push"), ("push",)),
    "payload": Rule("medium", "physical", "external_force", "kg", phrase("a load")),
    "friction": Rule("low", "physical", "torque_residual", "×", phrase("friction")),
    "blocked": Rule("high", "physical", "joint_error", "rad", phrase("a blocked joint"), ("missed_grasp",)),
    "slack": Rule("high", "physical", "joint_error", "rad", phrase("a slack joint"), ("missed_grasp",)),
    "missed_grasp": Rule("low", "task", "success_rate", "", phrase("a missed grasp")),
    "latency": Rule("medium", "physical", "tool_error", "ms", phrase("latency"), ("part_moved",)),
    "encoder_offset": Rule("high", "physical", "joint_error", "rad", phrase("an encoder offset"), ("part_moved",)),
    "sensor_fault": Rule("high", "physical", "tool_error", "s", phrase("a sensor fault")),
    "part_moved": Rule("medium", "task", "success_rate", "mm", phrase("misplaced parts"), ("new_object",)),
    "policy_regression": Rule("medium", "task", "success_rate", "%", phrase("the policy")),
    "link": Rule("medium", "timing", "tool_error", "s", phrase("the link")),
    "fall": Rule("high", "physical", "tilt_error", "°", phrase("a fall")),
    "push": Rule("medium", "physical", "external_force", "N", phrase("a push")),
    "weak_motor": Rule("medium", "physical", "torque_residual", "×", phrase("a weak motor")),
    "slippery_floor": Rule("medium", "physical", "base_error", "", phrase("a slippery floor")),
    "wheel_slip": Rule("medium", "physical", "base_error", "", phrase("a slipping wheel")),
    "reward_drift": Rule("low", "task", "success_rate", "", phrase("a drift in the reward")),
    "unknown": Rule("medium", "physical", "tool_error", "", phrase("something else")),
    "camera_moved": Rule("medium", "picture", "success_rate", "mm", phrase("a camera that has moved"), ("part_moved",)),
    "light_changed": Rule("low", "picture", "success_rate", "%", phrase("a change of light")),
    "picture_blurred": Rule("medium", "picture", "success_rate", "pixels", phrase("a blurred picture")),
    "picture_blocked": Rule("medium", "picture", "success_rate", "%", phrase("a blocked view"), ("part_moved",)),
    "picture_frozen": Rule("medium", "picture", "success_rate", "s", phrase("a frozen picture"), ("part_moved",)),
    "new_object": Rule("medium", "picture", "success_rate", "mm", phrase("something new in view")),
}

_NAMES = {
    "collision": phrase("collision"),
    "payload": phrase("payload"),
    "friction": phrase("friction"),
    "blocked": phrase("blocked joint"),
    "slack": phrase("slack joint"),
    "missed_grasp": phrase("missed grasp"),
    "latency": phrase("latency"),
    "encoder_offset": phrase("encoder offset"),
    "sensor_fault": phrase("sensor fault"),
    "part_moved": phrase("part moved"),
    "policy_regression": phrase("policy regression"),
    "link": phrase("link"),
    "fall": phrase("fall"),
    "push": phrase("push"),
    "weak_motor": phrase("weak motor"),
    "slippery_floor": phrase("slippery floor"),
    "wheel_slip": phrase("slipping wheel"),
    "reward_drift": phrase("reward drift"),
    "unknown": phrase("unknown"),
    "camera_moved": phrase("camera moved"),
    "light_changed": phrase("light changed"),
    "picture_blurred": phrase("picture blurred"),
    "picture_blocked": phrase("view blocked"),
    "picture_frozen": phrase("picture frozen"),
    "new_object": phrase("something new in view"),
    "operator": phrase("operator"),
    "other": phrase("other"),
}

_CHECK_CAMERA = phrase("Check that parts lie still, and recalibrate the camera if it was knocked.")
_CALL = phrase("Stop the robot, and call an engineer.")
_CHECK_NETWORK = phrase("Check the network and the load on the robot's computer.")
_BACK_OUT = phrase("See that nobody is hurt, then take over and back out.")
ADVICE: dict[tuple[Cause, str], Phrase] = {
    ("collision", ""): _BACK_OUT,
    ("collision", "somewhere"): _BACK_OUT,
    ("payload", ""): phrase("Check the gripper."),
    ("friction", ""): phrase("Have it looked at for a snagged cable or a worn gear."),
    ("friction", "drift"): phrase("Recalibrate."),
    ("blocked", ""): phrase("Stop the robot, and free the joint. If nothing holds it, check its servo and cable."),
    ("slack", ""): phrase("Stop the robot and support the arm, then check that servo's power and temperature."),
    ("missed_grasp", ""): phrase("It has held something there before. Check where the object lies."),
    ("missed_grasp", "dropped"): phrase("Find the object, and check the fingers' grip."),
    ("latency", ""): _CHECK_NETWORK,
    ("encoder_offset", ""): phrase("Stop the robot, and have the joint zeroed again."),
    ("sensor_fault", "camera"): phrase("Check its cable and power, then Run."),
    ("sensor_fault", "position"): _CALL,
    ("sensor_fault", "effort"): _CALL,
    ("sensor_fault", "frozen"): _CALL,
    ("sensor_fault", "glitch"): phrase("Have its encoder cable checked."),
    ("part_moved", "jump"): _CHECK_CAMERA,
    ("part_moved", "in hand"): _CHECK_CAMERA,
    ("part_moved", "missed"): _CHECK_CAMERA,
    ("policy_regression", ""): phrase("Roll back."),
    ("policy_regression", "in twin"): phrase("Roll back."),
    ("policy_regression", "strays"): phrase("Watch its episodes, and roll back if they fail."),
    ("link", ""): phrase("Check the network, and the robot's computer."),
    **picture_causes.ADVICE,
    ("fall", ""): phrase("See that nobody is hurt and nothing is broken, then set it on its feet."),
    ("push", ""): phrase("Check what it met, or what pulls at it."),
    ("payload", "base"): phrase("Check what it carries."),
    ("latency", "base"): _CHECK_NETWORK,
    ("weak_motor", ""): phrase("Stop the robot, and check that motor's temperature, power and gear."),
    ("slippery_floor", ""): phrase("Slow the robot down, and check the floor for water, oil or dust."),
    ("wheel_slip", ""): phrase("Check that tyre, and the floor under it."),
    ("reward_drift", ""): phrase("Look for what has changed in the cell, and recalibrate before you train."),
}
"""For each cause and variant."""
UNKNOWN_ADVICE = phrase("The cause is unknown. Watch the robot, and stop it if it looks wrong.")


def cause_name(cause: str) -> Phrase:
    """Of an alarm's cause, or of one that a review gives."""
    return _NAMES.get(cause) or verbatim(cause.replace("_", " "))


def wording(finding: Finding) -> tuple[Phrase, Phrase]:
    """What happened, and what to do."""
    what = picture_causes.what_happened(finding) if finding.cause in PICTURE_CAUSES else _what_happened(finding)
    if finding.group:
        what = phrase("%1: %2", finding.group, what)
    if finding.rival:
        what = phrase("%1 (or %2)", what, RULES[finding.rival].name)
    return what, ADVICE[finding.cause, finding.variant]


def past_limit(metric: Metric, joint: str | None, value: str, limit: str) -> Phrase:
    """``value`` and ``limit`` come with their units."""
    if joint:
        return phrase("%1 at %2 is %3, past its limit of %4", metric.title, joint, value, limit)
    return phrase("%1 is %2, past its limit of %3", metric.title, value, limit)


def _what_went_before(finding: Finding) -> Phrase:
    """With its size or its joint, in brackets."""
    rule = RULES[finding.cause]
    digits = {"N": 0, "ms": 0, "kg": 2}.get(rule.unit)
    size = "" if digits is None else f"{finding.estimate or 0:.{digits}f} {rule.unit}"
    detail = finding.joint or size
    return phrase("%1 (%2)", rule.name, detail) if detail else rule.name


def _what_happened(finding: Finding) -> Phrase:
    estimate = finding.estimate or 0.0
    size = abs(estimate)
    share = f"{abs(estimate - 1):.0%}"
    joint = finding.joint or phrase("every joint")
    policy = finding.subject
    distance = f"{1000 * size:.0f} mm" if finding.unit == "m" else f"{math.degrees(size):.1f}°"
    match finding.cause, finding.variant:
        case "collision", "" if finding.joint:
            return phrase("Collision of %1 N on the link after %2", f"{size:.0f}", joint)
        case "collision", "":
            return phrase("Collision of %1 N on the tool", f"{size:.0f}")
        case "collision", "somewhere":
            return phrase("Collision of %1 N", f"{size:.0f}")
        case "payload", "" | "base" if estimate > 0:
            return phrase("Payload is %1 kg heavier than expected", f"{size:.2f}")
        case "payload", "" | "base":
            return phrase("Payload is %1 kg lighter than expected", f"{size:.2f}")
        case "friction", "" if estimate > 1:
            return phrase("Friction in %1 is %2 higher than calibrated", joint, share)
        case "friction", "":
            return phrase("Friction in %1 is %2 lower than calibrated", joint, share)
        case "friction", "drift" if estimate > 1:
            return phrase("Friction in %1 has crept to %2 higher than calibrated", joint, share)
        case "friction", "drift":
            return phrase("Friction in %1 has crept to %2 lower than calibrated", joint, share)
        case "blocked", "":
            return phrase("%1 is blocked or overloaded, %2 out of place", joint, distance)
        case "slack", "":
            return phrase("%1 has gone slack, and has sunk by %2", joint, distance)
        case "missed_grasp", "":
            return phrase("Missed grasp: %1 closed on nothing", joint)
        case "missed_grasp", "dropped":
            return phrase("Lost grasp: the object slipped from %1", joint)
        case "latency", "":
            return phrase("The arm follows its commands %1 ms late", f"{size:.0f}")
        case "latency", "base":
            return phrase("The robot follows its commands %1 ms late", f"{size:.0f}")
        case "fall", "" if finding.after:
            return phrase("The robot fell after %1", _what_went_before(finding.after))
        case "fall", "":
            return phrase("The robot fell")
        case "push", "":
            return phrase("Push of %1 N on the body", f"{size:.0f}")
        case "weak_motor", "":
            return phrase("The motor of %1 gives only %2 of its torque", joint, f"{size:.0%}")
        case "slippery_floor", "":
            return phrase("The floor is slippery, with a friction of about %1", f"{size:.2f}")
        case "wheel_slip", "":
            return phrase("%1 slips, with a friction of about %2", joint, f"{size:.2f}")
        case "encoder_offset", "":
            return phrase("The encoder of %1 is off by %2", joint, f"{math.degrees(size):.2f}°")
        case "sensor_fault", "camera":
            return phrase("The camera has sent nothing for %1 s", f"{size:.1f}")
        case "sensor_fault", "position":
            return phrase("%1 reports no position", joint)
        case "sensor_fault", "effort":
            return phrase("%1 reports no torque, so collisions go unnoticed", joint)
        case "sensor_fault", "frozen":
            return phrase("The position of %1 stands still while its speed says that it moves", joint)
        case "sensor_fault", "glitch":
            return phrase("The position of %1 jumps and comes back", joint)
        case "part_moved", "jump":
            return phrase("The part is seen %1 mm from where it lay untouched", f"{size:.0f}")
        case "part_moved", "in hand":
            return phrase("Parts are at least %1 mm from where the camera sees them", f"{size:.0f}")
        case "part_moved", "missed":
            return phrase("Parts are not where the camera sees them")
        case "policy_regression", "":
            return phrase("Policy %1 succeeds in only %2 of episodes", policy, f"{size:.0f}%")
        case "policy_regression", "in twin":
            return phrase(
                "Policy %1 succeeds in only %2 of episodes, and fails in the twin too", policy, f"{size:.0f}%"
            )
        case "policy_regression", "strays":
            return phrase("The new policy %1 moves differently here than in the twin", policy)
        case "reward_drift", "":
            robot, twin = (f"{each:.4g}" for each in (finding.expected + estimate, finding.expected))
            return phrase("The reward term %1 has drifted to %2 a step (twin %3)", finding.subject, robot, twin)
        case "link", "":
            return phrase("No data came from the robot for %1 s", f"{size:.1f}")
    raise KeyError((finding.cause, finding.variant))
