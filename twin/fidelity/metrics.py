"""Every fidelity metric: its name, unit, meaning, and what it needs in order to be measured."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

Layer = Literal["physical", "behavioural", "task"]
WEIGHTS: dict[Layer, float] = {"physical": 0.3, "behavioural": 0.4, "task": 0.3}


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
    title: str
    unit: str
    scale: float
    digits: int
    needs: str
    meaning: str

    def text(self, value: float) -> str:
        if math.isnan(value):
            return f"not measurable: needs {self.needs}"
        return f"{value * self.scale:.{self.digits}f} {self.unit}".rstrip()


_COMMANDS, _TORQUES, _POLICY, _OUTCOMES = "commanded positions", "joint torques", "policy decisions", "episode outcomes"
# fmt: off
METRICS = {metric.key: metric for metric in (
    Metric("tool_error", "physical", "Tool error", "mm", 1e3, 1, _COMMANDS,
           "Distance between the robot's tool and the twin's, which follows the same commands from a recent state."),
    Metric("torque_residual", "physical", "Torque residual", "Nm", 1, 1, _TORQUES,
           "The largest joint torque that the twin's dynamics cannot explain."),
    Metric("joint_error", "physical", "Joint error", "°", 180 / math.pi, 2, _COMMANDS,
           "The largest difference between a joint of the robot and the same joint of the twin."),
    Metric("external_force", "physical", "External force", "N", 1, 1, _TORQUES,
           "The force on the tool that would explain the unexplained torques."),
    Metric("acceleration_error", "physical", "Accel. error", "m/s²", 1, 2, _COMMANDS,
           "RMS difference between the robot's and the twin's tool acceleration over about a second."),
    Metric("force_error", "physical", "Sensor error", "N", 1, 1, "a force sensor and joint torques",
           "Difference between the estimated external force and what the force sensor reads."),
    Metric("kl", "behavioural", "KL divergence", "nat", 1, 3, _POLICY,
           "How differently the policy would act on the twin's state than on the robot's, over the last five seconds."),
    Metric("path_distance", "behavioural", "Path distance", "mm", 1e3, 1, "a finished episode",
           "Mean distance, after time warping, between the tool's path and the twin's own: the median of three."),
    Metric("entropy", "behavioural", "Action entropy", "nat", 1, 2, _POLICY,
           "How unsure the policy is, per action dimension. A rise means that it is in unfamiliar states."),
    Metric("success_rate", "task", "Success rate", "%", 100, 0, _OUTCOMES,
           "Share of this policy's recent uninterrupted episodes that succeeded, with its 95% Wilson interval."),
    Metric("twin_success_rate", "task", "In the twin", "%", 100, 0, "the twin's own runs",
           "Share of the episodes rehearsed in the twin, from the same start, in which the policy succeeded."),
    Metric("cycle_time", "task", "Cycle time", "s", 1, 1, "a successful episode",
           "Mean time that this policy's recent successful episodes took."),
    Metric("interventions", "task", "Takeovers", "", 1, 0, _OUTCOMES,
           "How many of this policy's recent episodes an operator took over."),
    Metric("failure_rate", "task", "Failure rate λ", "/h", 3600, 1, _OUTCOMES,
           "Failures per hour of episodes: the chance of running for a time t without one is exp(−λt)."),
    Metric("time_between_failures", "task", "MTBF", "s", 1, 0, "a failure",
           "Mean time between failures, counting time spent in episodes."),
    Metric("sensing_delay", "timing", "Sensing to decision", "ms", 1e3, 0, _POLICY,
           "Age of the camera image when the policy is asked."),
    Metric("decision_delay", "timing", "Decision to actuation", "ms", 1e3, 0, _POLICY,
           "From asking the policy to sending the first command that follows its answer."),
    Metric("lag", "timing", "Extra lag", "ms", 1e3, 0, "a calibration and motion",
           "How much later than its calibrated twin the arm carries out a command."),
    Metric("policy_rate", "timing", "Policy rate", "Hz", 1, 1, _POLICY,
           "How often the policy decides during an episode."),
)}
# fmt: on


def metrics_of(layer: str) -> list[Metric]:
    return [metric for metric in METRICS.values() if metric.layer == layer]
