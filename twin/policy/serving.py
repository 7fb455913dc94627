"""Serves a policy over the GR00T protocol."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from twindeck.comms.address import Address
from twindeck.comms.groot import CONFIG, answer_calls
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Input, Manifest
from twindeck.twin.policy.picture_inputs import video_input

Observation = dict[str, dict[str, Any]]
"""``video``, ``state`` and ``language``, each by name, as (batch, time, ...)."""


def serve(
    act: Callable[[Observation], Mapping[str, NDArray[Any]]],
    keys: Mapping[str, Sequence[str]],
    address: Address,
    *,
    reset: Callable[[], object] = lambda: None,
    done: Callable[[], bool] = lambda: False,
    delta_indices: Mapping[str, Sequence[int]] | None = None,
    token: str = "",
    manifest: Manifest | None = None,
) -> None:
    """``keys`` names what it takes and gives under ``video``, ``state``, ``language`` and ``action``.

    ``delta_indices`` asks for history: with ``{"video": [-15, 0]}``, the picture of 15 steps ago and the newest.
    """
    steps = delta_indices or {}
    if unknown := [kind for kind in steps if kind not in keys]:
        raise InputError(f"delta_indices names {listed(unknown)}, but the keys are under {listed(keys)}")
    config: dict[str, object] = {
        kind: {CONFIG: True, "as_json": {"delta_indices": list(steps.get(kind, [0])), "modality_keys": list(names)}}
        for kind, names in keys.items()
    }
    if manifest is not None:
        config["manifest"] = {"as_json": msgspec.json.encode(manifest).decode()}

    def get_action(observation: Observation, options: object = None) -> object:
        return {name: np.asarray(chunk, np.float32) for name, chunk in act(observation).items()}, {}

    def start_anew(options: object = None) -> object:
        reset()
        return {}

    endpoints = {"ping": lambda: {"status": "ok"}, "get_modality_config": lambda: config, "reset": start_anew}
    answer_calls(address, {**endpoints, "get_action": get_action}, done, token)


def serve_bundle(bundle: Bundle, address: Address, done: Callable[[], bool]) -> None:
    """It announces its manifest, so a cell file need only give its address. It normalises its inputs itself."""
    inputs = {name: Input(each.quantities, each.history) for name, each in bundle.manifest.inputs.items()}
    announced = replace(bundle.manifest, inputs=inputs, pictures={}, looks={}, memory={}, note="", parent="")
    taken = bundle.manifest.picture_steps
    steps = sorted({step for each in taken.values() for step in each})
    memory = np.zeros(0)

    def act(observation: Observation) -> dict[str, Floats]:
        nonlocal memory
        given = {name: observation["state"][name].ravel() for name in inputs}
        for camera, own in taken.items():
            given[video_input(camera)] = [observation["video"][camera][0, steps.index(step)] for step in own]
        answer = bundle.act(given, memory)
        memory = answer.memory
        return {"actions": answer.actions[None]}

    def forget() -> None:
        nonlocal memory
        memory = np.zeros(0)

    keys = {"state": list(inputs), "action": ["actions"]}
    if taken:
        keys["video"] = list(taken)
    history = {"video": steps} if taken else None
    serve(act, keys, address, reset=forget, done=done, delta_indices=history, manifest=announced)
