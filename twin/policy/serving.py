"""Serves a policy over the GR00T protocol."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twindeck.comms.address import Address
from twindeck.comms.groot import CONFIG, answer_calls
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.spec.first_format import FEATURES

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
) -> None:
    """``keys`` names what it takes and gives under ``video``, ``state``, ``language`` and ``action``.

    ``delta_indices`` asks for history: with ``{"video": [-15, 0]}``, the picture of 15 steps ago and the newest.
    """
    steps = delta_indices or {}
    if unknown := [kind for kind in steps if kind not in keys]:
        raise InputError(f"delta_indices names {listed(unknown)}, but the keys are under {listed(keys)}")
    config = {
        kind: {CONFIG: True, "as_json": {"delta_indices": list(steps.get(kind, [0])), "modality_keys": list(names)}}
        for kind, names in keys.items()
    }

    def get_action(observation: Observation, options: object = None) -> object:
        return {name: np.asarray(chunk, np.float32) for name, chunk in act(observation).items()}, {}

    def start_anew(options: object = None) -> object:
        reset()
        return {}

    endpoints = {"ping": lambda: {"status": "ok"}, "get_modality_config": lambda: config, "reset": start_anew}
    answer_calls(address, {**endpoints, "get_action": get_action}, done, token)


def serve_bundle(bundle: Bundle, address: Address, done: Callable[[], bool]) -> None:
    memory = [np.zeros(0)]
    ends = np.cumsum([0, *FEATURES.values()])
    spans = {name: range(start, end) for name, start, end in zip(FEATURES, ends, ends[1:], strict=False)}
    ((name, given),) = bundle.manifest.inputs.items()
    own = [index for feature in given.quantities for index in spans[feature]]

    def act(observation: Observation) -> dict[str, Floats]:
        answer = bundle.act({name: observation["state"]["features"][0, -1, own]}, memory[0])
        memory[0] = answer.memory
        return {"tool": (answer.actions.clip(-1, 1) * np.append(bundle.manifest.actions[0].scale, 1))[None]}

    serve(
        act,
        {"state": ["features"], "action": ["tool"]},
        address,
        reset=lambda: memory.insert(0, np.zeros(0)),
        done=done,
    )
