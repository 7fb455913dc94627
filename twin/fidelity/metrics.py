"""Every fidelity metric: its name, unit, meaning, and what it needs in order to be measured."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from twindeck.comms.phrases import Phrase, phrase

Layer = Literal["physical", "behavioural", "task"]
WEIGHTS: dict[Layer, float] = {"physical": 0.3, "behavioural": 0.4, "task": 0.3}
LAYER_NAMES: dict[str, Phrase] = {
    "physical": phrase("physical"),
    "behavioural": phrase("behavioural"),
    "task": phrase("task"),
    "timing": phrase("timing"),
    "picture": phrase("picture"),
}


class Verdict(IntEnum):
    NOT_MEASURABLE = 0
    UNCALIBRATED = 1
    COLLECTING = 2
    OK = 3
    ALARM = 4

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Metric:
    """Values are kept in SI units, and shown times ``scale`` in ``unit``."""

    key: str
    layer: Layer | Literal["timing"]
    title: Phrase
    unit: str
    scale: float
    digits: int
    needs: Phrase
    meaning: Phrase
    in_place_of: str = ""  # the metric that it replaces for some kinds of policy. For others it is not missed.

    def text(self, value: float) -> str:
        if math.isnan(value):
            return f"not measurable: needs {self.needs}"
        return f"{value * self.scale:.{self.digits}f} {self.unit}".rstrip()


_COMMANDS = phrase("commanded positions")
_TORQUES = phrase("joint torques")
MASSES = phrase("the links' masses, from the model or a calibration")
_POLICY = phrase("policy decisions")
_OUTCOMES = phrase("episode outcomes")
_METRICS = (
    Metric(
        "tool_error",
        "physical",
        phrase("Tool error"),
        "mm",
        1e3,
        1,
        _COMMANDS,
        phrase(
            "Distance between the robot's tool and the twin's, which follows the same commands from a recent state."
        ),
    ),
    Metric(
        "torque_residual",
        "physical",
        phrase("Torque residual"),
        "Nm",
        1,
        1,
        _TORQUES,
        phrase("The largest joint torque that the twin's dynamics cannot explain."),
    ),
    Metric(
        "joint_error",
        "physical",
        phrase("Joint error"),
        "°",
        180 / math.pi,
        2,
        _COMMANDS,
        phrase("The largest difference between a joint of the robot and the same joint of the twin."),
    ),
    Metric(
        "external_force",
        "physical",
        phrase("External force"),
        "N",
        1,
        1,
        _TORQUES,
        phrase("The force on the tool, or on a base that moves, that would explain the unexplained torques."),
    ),
    Metric(
        "acceleration_error",
        "physical",
        phrase("Accel. error"),
        "m/s²",
        1,
        2,
        _COMMANDS,
        phrase("RMS difference between the robot's and the twin's tool acceleration over about a second."),
    ),
    Metric(
        "force_error",
        "physical",
        phrase("Sensor error"),
        "N",
        1,
        1,
        phrase("a force sensor and joint torques"),
        phrase("Difference between the estimated external force and what the force sensor reads."),
    ),
    Metric(
        "base_error",
        "physical",
        phrase("Base error"),
        "mm",
        1e3,
        1,
        _COMMANDS,
        phrase("Distance between the robot's base and the twin's, which follows the same commands on the ground."),
    ),
    Metric(
        "tilt_error",
        "physical",
        phrase("Tilt error"),
        "°",
        180 / math.pi,
        2,
        _COMMANDS,
        phrase("The angle between the orientations of the robot's base and the twin's."),
    ),
    Metric(
        "kl",
        "behavioural",
        phrase("KL divergence"),
        "nat",
        1,
        3,
        _POLICY,
        phrase(
            "How differently the policy would act on the twin's state than on the robot's, over the last five seconds."
        ),
    ),
    Metric(
        "action_distance",
        "behavioural",
        phrase("Action distance"),
        "",
        1,
        3,
        _POLICY,
        phrase("RMS difference between the policy's actions on the robot's state and on the twin's, in its own units."),
        in_place_of="kl",
    ),
    Metric(
        "chunk_disagreement",
        "behavioural",
        phrase("Chunk disagreement"),
        "",
        1,
        3,
        phrase("chunks that overlap"),
        phrase("RMS difference between what two chunks in a row plan for the same steps, in the policy's own units."),
        in_place_of="entropy",
    ),
    Metric(
        "path_distance",
        "behavioural",
        phrase("Path distance"),
        "mm",
        1e3,
        1,
        phrase("a finished episode"),
        phrase("Mean distance, after time warping, between the tool's path and the twin's own: the median of three."),
    ),
    Metric(
        "entropy",
        "behavioural",
        phrase("Action entropy"),
        "nat",
        1,
        2,
        _POLICY,
        phrase("How unsure the policy is, per action dimension. A rise means that it is in unfamiliar states."),
    ),
    Metric(
        "success_rate",
        "task",
        phrase("Success rate"),
        "%",
        100,
        0,
        _OUTCOMES,
        phrase("Share of this policy's recent uninterrupted episodes that succeeded, with its 95% Wilson interval."),
    ),
    Metric(
        "twin_success_rate",
        "task",
        phrase("In the twin"),
        "%",
        100,
        0,
        phrase("the twin's own runs"),
        phrase("Share of the episodes rehearsed in the twin, from the same start, in which the policy succeeded."),
    ),
    Metric(
        "cycle_time",
        "task",
        phrase("Cycle time"),
        "s",
        1,
        1,
        phrase("a successful episode"),
        phrase("Mean time that this policy's recent successful episodes took."),
    ),
    Metric(
        "interventions",
        "task",
        phrase("Takeovers"),
        "",
        1,
        0,
        _OUTCOMES,
        phrase("How often an operator took over during this policy's recent episodes."),
    ),
    Metric(
        "failure_rate",
        "task",
        phrase("Failure rate λ"),
        "/h",
        3600,
        1,
        _OUTCOMES,
        phrase("Failures per hour of episodes: the chance of running for a time t without one is exp(−λt)."),
    ),
    Metric(
        "time_between_failures",
        "task",
        phrase("MTBF"),
        "s",
        1,
        0,
        phrase("a failure"),
        phrase("Mean time between failures, counting time spent in episodes."),
    ),
    Metric(
        "sensing_delay",
        "timing",
        phrase("Sensing to decision"),
        "ms",
        1e3,
        0,
        _POLICY,
        phrase("Age of the camera image when the policy is asked."),
    ),
    Metric(
        "decision_delay",
        "timing",
        phrase("Decision to actuation"),
        "ms",
        1e3,
        0,
        _POLICY,
        phrase("From asking the policy to sending the first command that follows its answer."),
    ),
    Metric(
        "lag",
        "timing",
        phrase("Extra lag"),
        "ms",
        1e3,
        0,
        phrase("a calibration and motion"),
        phrase("How much later than its calibrated twin the arm carries out a command."),
    ),
    Metric(
        "policy_rate",
        "timing",
        phrase("Policy rate"),
        "Hz",
        1,
        1,
        _POLICY,
        phrase("How often the policy decides during an episode."),
    ),
)
METRICS = {metric.key: metric for metric in _METRICS}
ONLY_ON_A_FIXED_BASE = ("acceleration_error", "force_error")
ONLY_ON_A_MOVING_BASE = ("base_error", "tilt_error")
FOOT_SLIP = "base.foot_slip"
WHEEL_SLIP = "base.wheel_slip"
"""Columns: the speed at which the foot that bears most slides, or the wheel that slides most."""
COMMANDS_OR_TORQUES = phrase("commanded positions or joint torques")
BASE_STATE = phrase("the base's pose or an IMU")


def metrics_of(layer: str, floating: bool | None = None) -> list[Metric]:
    """Of any robot, unless it is told whether the base moves."""
    others = {None: (), True: ONLY_ON_A_FIXED_BASE, False: ONLY_ON_A_MOVING_BASE}[floating]
    return [metric for metric in METRICS.values() if metric.layer == layer and metric.key not in others]


def what_is_needed(metric: Metric, measured: Callable[[str], bool], *, floating: bool = False) -> Phrase:
    """By a metric that has no value. ``measured`` tells whether another has one."""
    if floating and metric.layer == "physical":
        if not measured("base.tilt"):
            return BASE_STATE
        needs = COMMANDS_OR_TORQUES if metric.needs == _TORQUES else metric.needs
        return needs if measured("torque_residual") else phrase("%1, while it stands and is not limp", needs)
    if metric.needs != _POLICY:
        return metric.needs
    if not measured("policy_rate"):
        return phrase("more of the policy's decisions") if measured("decisions") else _POLICY
    if metric.key == "sensing_delay":
        return phrase("perceived objects")
    if metric.key in ("kl", "entropy") and not measured("entropy"):
        return phrase("a policy that gives a spread")
    return phrase("a policy that the twin can run") if measured("tool_error") else _COMMANDS
