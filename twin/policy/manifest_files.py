"""Manifests as people write them, and as bundles of either format hold them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from twindeck.comms.messages import Finite, Name, Text
from twindeck.twin.errors import WrongValue
from twindeck.twin.policy.manifest import Manifest, with_inputs_spelt_out
from twindeck.twin.spec.cell import Positive, Section
from twindeck.twin.spec.first_format import FEATURES
from twindeck.twin.spec.validation import converted

FIRST_ACTION_SIZE = 5
_FIRST_KEYS = frozenset(("observation", "centre", "scale", "action", "action_scale"))


class _FirstManifest(Section, frozen=True):
    """Of format 1: some of a pick's features, to the tool's velocity, its yaw rate and the grip."""

    name: str
    format: Literal[1] = 1
    note: Text = ""
    rate: float = 20.0
    observation: tuple[Name, ...] = tuple(FEATURES)
    centre: tuple[Finite, ...] | None = None
    scale: tuple[Positive, ...] | None = None
    action: Literal["tool_velocity_yaw_grip"] = "tool_velocity_yaw_grip"
    action_scale: tuple[Positive, Positive, Positive, Positive, Positive] = (1.0, 1.0, 1.0, 1.0, 1.0)
    spread_floor: Positive = 0.1
    memory: Annotated[int, Meta(ge=0, le=4096)] = 0
    joints: tuple[Name, ...] = ()
    parent: Name = ""


def manifest_from(fields: Mapping[str, Any]) -> Manifest:
    """Raises ``WrongValue``. Fields with neither ``inputs`` nor ``actions`` are of format 1."""
    if fields.get("format") == 2 or {"inputs", "pictures", "actions"} & fields.keys():
        if old := sorted(_FIRST_KEYS & fields.keys()):
            raise WrongValue(f"{old[0]} is for format 1, and does not go with inputs or actions", old[0])
        return converted({"format": 2, **with_inputs_spelt_out(fields)}, Manifest)
    return converted(_upgraded(converted(fields, _FirstManifest)), Manifest)


def inherited(parent: Manifest, fields: Mapping[str, Any]) -> dict[str, Any]:
    """``fields``, and what they leave unsaid from the ``parent``, in the format that they are written in."""
    kept = {key: getattr(parent, key) for key in ("rate", "spread_floor", "joints")}
    if fields.get("format") != 1 and not _FIRST_KEYS & fields.keys() and not isinstance(fields.get("memory"), int):
        return {**msgspec.to_builtins(replace(parent, note="", parent="", served=None, looks={})), **fields}
    if len(parent.inputs) != 1 or [each.type for each in parent.actions] != ["tool_velocity", "grip"]:
        raise WrongValue(f"it is of format 1, which cannot describe {parent.name}: use inputs and actions", "")
    (given,) = parent.inputs.values()
    scales = {key: values for key in ("centre", "scale") if isinstance(values := getattr(given, key), tuple)}
    steering = parent.actions[0].scale
    action_scale = (*steering, 1.0) if isinstance(steering, tuple) else (steering,) * FIRST_ACTION_SIZE
    first = {"observation": given.quantities, "action_scale": action_scale, "memory": len(parent.memory)}
    return {**kept, **scales, **first, **fields}


def decoded_manifest(data: bytes) -> Manifest:
    """Raises ``ValueError`` or ``WrongValue``."""
    return manifest_from(msgspec.json.decode(data, type=dict))


def _upgraded(old: _FirstManifest) -> dict[str, Any]:
    if unknown := [name for name in old.observation if name not in FEATURES]:
        raise WrongValue(f"unknown observation {unknown[0]!r}; the known ones are {', '.join(FEATURES)}", "observation")
    size = sum(FEATURES[name] for name in old.observation)
    centre = (0.0,) * size if old.centre is None else old.centre
    scale = (1.0,) * size if old.scale is None else old.scale
    if not len(centre) == len(scale) == size:
        raise WrongValue("centre and scale need one value for each observed number", "centre")
    steering = {"axes": ["x", "y", "z", "yaw"], "point_down": True, "clip": 1, "scale": old.action_scale[:4]}
    kept = {key: getattr(old, key) for key in ("name", "note", "rate", "spread_floor", "joints", "parent")}
    return kept | {
        "format": 2,
        "inputs": {"#0": {"quantities": old.observation, "centre": centre, "scale": scale}},
        "actions": [{"type": "tool_velocity", **steering}, {"type": "grip"}],
        "memory": {"#-1": "#-1"} if old.memory else {},
    }
