"""What a watch on the torques has found."""

from dataclasses import dataclass

from twindeck.twin.fidelity.hypotheses import Kind


@dataclass(frozen=True)
class Explanation:
    """``size`` is a collision's peak force, or else the whole change from the calibration, in kg or as a share."""

    kind: Kind
    place: int | None  # the touched link or the joint that rubs; None for a payload, every joint, or a link unknown
    size: float
    onset: float
    rival: Kind | None = None  # explains the signals just as well
    direction: tuple[float, float, float] | None = None  # of a collision's force
    gradual: bool = False  # friction that has crept, or that was so from the start
