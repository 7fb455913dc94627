"""The columns that a map names for a moving base."""

from collections.abc import Mapping

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.logs.base_signals import CONTACT
from twindeck.twin.meaning.base_names import BaseQuantity, BaseVector
from twindeck.twin.meaning.map_file import Column, Map

_QUANTITIES = {
    "position": BaseQuantity.POSITION,
    "orientation": BaseQuantity.QUATERNION,
    "rpy": BaseQuantity.EULER,
    "velocity": BaseQuantity.VELOCITY,
    "angular_velocity": BaseQuantity.SPIN,
    "acceleration": BaseQuantity.ACCELERATION,
}


def mapped_vectors(plan: Map, signals: Mapping[str, Floats]) -> list[BaseVector]:
    vectors = []
    for subject, section in (("base", plan.base), ("imu", plan.imu)):
        for key, quantity in _QUANTITIES.items():
            if given := getattr(section, key, None):
                columns = given.each_column(4 if quantity is BaseQuantity.QUATERNION else 3)
                values = np.column_stack([_column(each, signals) for each in columns]) * given.gain + given.offset
                vectors.append(BaseVector(quantity, values, given.unit, subject, columns=tuple(map(str, columns))))
    return vectors


def mapped_contacts(plan: Map, signals: Mapping[str, Floats]) -> dict[str, Floats]:
    return {CONTACT + foot: _column(column, signals) for foot, column in plan.contacts.items()}


def _column(column: Column, signals: Mapping[str, Floats]) -> Floats:
    """A table without a header calls each column by its place."""
    wanted = f"column {column}" if isinstance(column, int) else column.lower()
    for name, values in signals.items():
        if name.lower() == wanted:
            return values
    raise InputError(f"the map names the column {column!r}; beside the joints, the log has {listed(signals, 20)}")
