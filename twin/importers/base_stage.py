"""The part of the stage that gives a log's pieces the columns of a base that moves."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, NeedsMap
from twindeck.twin.logs.base_signals import CONTACT, is_base_column
from twindeck.twin.logs.joint_log import JointLog, Signals
from twindeck.twin.meaning.base_names import BaseQuantity, are_of_a_base, base_vectors, foot_of
from twindeck.twin.meaning.base_settling import BaseMeaning
from twindeck.twin.meaning.map_file import Map
from twindeck.twin.physics.model import Model

_FLAGS = {"true": 1.0, "false": 0.0, "none": np.nan}
_FIXED = "the log has a base's pose, but the model's base is fixed: a cell file with robot.floating = true frees it"


class BaseStage:
    """Without a model whose base moves, only columns in the table format's own names are taken for a base's."""

    def __init__(self, path: Path, plan: Map) -> None:
        self._path = path
        self._plan = plan
        self._meaning: BaseMeaning | None = None
        self._fixed = False

    @property
    def notes(self) -> list[str]:
        return self._meaning.notes if self._meaning else [_FIXED] if self._fixed else []

    @property
    def doubt(self) -> NeedsMap | None:
        return self._meaning.doubt if self._meaning else None

    def settled(self, piece: JointLog, model: Model | None) -> JointLog:
        """Its joints have been settled."""
        try:
            base = self._columns(piece, model, signals_on_rows(piece))
        except InputError as error:
            raise InputError(f"{self._path}: {error}") from error
        taken = {name.lower() for name in base}
        return replace(piece, base=base, others=tuple(_without(each, taken) for each in piece.others))

    def _columns(self, piece: JointLog, model: Model | None, signals: dict[str, Floats]) -> dict[str, Floats]:
        if model is None or not model.arm.floating:
            if model is not None and self._plan.on_the_base:
                raise InputError(f"the map gives {self._plan.on_the_base[0]}, but the model's base is fixed")
            of_base = {name: column for name, column in signals.items() if "base" in name.lower()}
            places = (each.values for each in base_vectors(of_base) if each.quantity is BaseQuantity.POSITION)
            self._fixed |= model is not None and any(
                (np.fmax.reduce(each) > np.fmin.reduce(each)).any() for each in places
            )
            own = {name: column for name, column in signals.items() if is_base_column(name)}
            return {} if all(name.startswith(CONTACT) for name in own) else own
        self._meaning = self._meaning or BaseMeaning(model.arm, self._plan)
        named = replace(piece, joints=tuple(piece.aliases.get(name, name) for name in piece.joints), units={})
        position = named.quantity("position")
        strangers = {
            name: position[:, place] for place, name in enumerate(named.joints) if name not in model.arm.joints
        }
        arranged = replace(named, values={"position": position}).select(model.arm.joints).values["position"]
        return self._meaning.columns(piece.time, arranged, strangers | self._from_text(piece) | signals)

    def _from_text(self, piece: JointLog) -> dict[str, Floats]:
        """A base's columns that hold words. Flags may be true and false, and anything else is refused."""
        texts = {
            name: column for each in piece.others for name, column in each.verbatim.items() if name not in each.values
        }
        names = {**signals_on_rows(piece), **dict.fromkeys(texts, piece.time)}
        flags = {}
        for name in filter(are_of_a_base(names).__contains__, texts):
            words = [str(cell).lower() for cell in texts[name]]
            if set(words) <= _FLAGS.keys():
                flags[name] = np.array([_FLAGS[word] for word in words])
            elif not foot_of(name):
                raise InputError(f"the column {name!r} is the base's, but not all of it is numbers")
        return flags


def signals_on_rows(piece: JointLog) -> dict[str, Floats]:
    """Those that may be a base's. A bag's frames are not, since its reader has chosen among them."""
    on_rows = (each for each in piece.others if np.array_equal(each.time, piece.time, equal_nan=True))
    signals = {name: column for each in on_rows for name, column in each.values.items() if not name.startswith("/")}
    return {**signals, **piece.base}


def _without(signals: Signals, names: set[str]) -> Signals:
    values = {name: column for name, column in signals.values.items() if name.lower() not in names}
    verbatim = {name: column for name, column in signals.verbatim.items() if name.lower() not in names}
    return Signals(signals.time, values, verbatim)
