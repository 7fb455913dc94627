"""Which demo faults suit the robot at hand, and how large each should be: plain to see, and not crushing."""

from dataclasses import replace

from twindeck.comms.phrases import phrase
from twindeck.console.model.session import Session
from twindeck.twin.faults import BASE_KINDS, FAULTS, KINDS, FaultKind
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.calibrated import moving_mass

_WEIGHTS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0)  # kg
_PLAIN = 4  # times the least that is reported
_LEAST_SHARE = 0.008  # of the moving mass, while no calibration says what is reported
_WALKER_LOAD = 0.2  # of its mass
_WALKER_PUSH = 4.0  # m/s²
_WALKER_LATENCY = 20.0  # ms


def demo_kinds(session: Session) -> dict[str, FaultKind]:
    arm = session.arm
    cell = session.store.cell
    kinds = KINDS if arm is None else _of_robot(arm)
    if cell is None:
        return kinds
    lacking = set() if cell.task and cell.task.objects else {"part_offset", "sensor_dropout"}
    if not cell.cameras:
        lacking |= {name for name, kind in kinds.items() if kind.visual}
    return {name: kind for name, kind in kinds.items() if name not in lacking}


def _of_robot(arm: Arm) -> dict[str, FaultKind]:
    if not arm.floating:
        return KINDS
    if not arm.walks:
        return KINDS | {name: BASE_KINDS[name] for name in ("floor_friction", "traction")}
    names = ("payload", "push", "latency", "weak_motor", "floor_friction", "slope", "door")
    visual = {name: kind for name, kind in KINDS.items() if kind.visual and name != "chessboard"}
    kinds = {name: FAULTS[name] for name in names} | visual
    return kinds | {"push": replace(KINDS["push"], title=phrase("Push on the trunk"))}


def demo_size(session: Session, fault: str) -> float:
    """A kind's typical load or push is that for an arm on which a kilogram is plain to see."""
    if session.arm is not None and session.arm.walks:
        mass = session.arm.model.body_subtreemass[session.arm.base]
        sizes = {"payload": _WALKER_LOAD * mass, "push": _WALKER_PUSH * mass, "latency": _WALKER_LATENCY}
        return float(f"{sizes.get(fault, FAULTS[fault].typical):.2g}")
    layout = session.store.layout
    if fault not in ("payload", "push") or layout is None or session.arm is None:
        return FAULTS[fault].typical
    noise = layout.calibration.healthy.noise if layout.calibration else None
    least = noise.payload if noise else _LEAST_SHARE * moving_mass(session.arm)
    return KINDS[fault].typical * next((each for each in _WEIGHTS if each > _PLAIN * least), _WEIGHTS[-1])
