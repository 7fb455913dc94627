"""How large a demo fault should be on the robot at hand: plain to see, and not crushing."""

from twindeck.console.model.session import Session
from twindeck.twin.faults import KINDS
from twindeck.twin.physics.calibrated import moving_mass

_WEIGHTS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0)  # kg
_PLAIN = 4  # times the least that is reported
_LEAST_SHARE = 0.008  # of the moving mass, while no calibration says what is reported


def demo_size(session: Session, fault: str) -> float:
    """A kind's typical load or push is that for an arm on which a kilogram is plain to see."""
    layout = session.store.layout
    if fault not in ("payload", "push") or layout is None or session.arm is None:
        return KINDS[fault].typical
    noise = layout.calibration.healthy.noise if layout.calibration else None
    least = noise.payload if noise else _LEAST_SHARE * moving_mass(session.arm)
    return KINDS[fault].typical * next((each for each in _WEIGHTS if each > _PLAIN * least), _WEIGHTS[-1])
