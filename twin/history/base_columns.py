"""The columns of a frame that tell of a base that moves."""

from collections.abc import Sequence

import numpy as np

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.fidelity.base_track import BaseRun
from twindeck.twin.history.store import Store
from twindeck.twin.logs import base_signals
from twindeck.twin.physics import quaternions

_TRAVEL = ("forward", "left", "turn")
BASE_STATE = base_signals.BASE_STATE
BASE_POSE = BASE_STATE[:7]
BASE_ESTIMATED = base_signals.BASE_ESTIMATED
BASE_FIX = (*BASE_STATE, BASE_ESTIMATED)
"""What ``located_state`` takes."""
BASE_TRAVEL = tuple(f"base.{name}" for name in _TRAVEL)
BASE_COMMAND = tuple(f"base.{name}_command" for name in _TRAVEL)
BASE_TILT = "base.tilt"
TWIN_BASE_POSE = tuple(name.replace(".", ".twin_") for name in BASE_POSE)


def located_state(fix: Floats) -> Floats | None:
    """The base's state, if that says where it is in the cell. An estimate drifts, and so does not."""
    return fix[:-1] if fix[-1] == 0 and np.isfinite(fix[:7]).all() and fix[3:7].any() else None


def base_remark(*, measured: bool, estimated: bool) -> Phrase | None:
    """What must be said of a robot whose base moves, if a pose was never ``measured``."""
    if measured:
        return None
    if estimated:
        return phrase("no base pose: its tilt, height and path are estimated from the IMU and the legs or wheels")
    return phrase("no base pose and no IMU: where the base is, and whether it has fallen, is unknown")


def base_warnings(store: Store) -> list[str]:
    if BASE_ESTIMATED not in store.frames.index:
        return []
    estimated = store.series(BASE_ESTIMATED)
    remark = base_remark(measured=bool((estimated == 0).any()), estimated=bool((estimated == 1).any()))
    return [str(remark)] if remark else []


def contact_columns(feet: Sequence[str]) -> list[str]:
    return [base_signals.CONTACT + foot for foot in feet]


def base_columns(feet: Sequence[str]) -> tuple[str, ...]:
    return *BASE_STATE, *BASE_TRAVEL, BASE_TILT, BASE_ESTIMATED, *contact_columns(feet)


def base_rows(run: BaseRun, samples: Indices) -> Floats:
    """The values of ``base_columns`` at those samples."""
    state = run.state[samples]
    estimated = np.where(np.isnan(run.age[samples]), np.nan, run.estimated[samples])
    return np.column_stack(
        [state, quaternions.travels(state), quaternions.tilts(state[:, 3:7]), estimated, run.contacts[samples]]
    )
