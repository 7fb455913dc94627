"""twindeck's own network, on the inputs and actions of any manifest."""

import math

import numpy as np
import safetensors.torch
import torch
from msgspec.structs import replace

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.action_layout import action_layout, action_size
from twindeck.twin.policy.bundle import pack
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.training.bundling import input_shapes
from twindeck.twin.training.examples import Examples
from twindeck.twin.training.network import GaussianPolicy, fit, fit_baseline
from twindeck.twin.training.network_graph import onnx_graph

WIDTH = 256
_ABSOLUTE = ("position", "position_offset", "tool_pose")
_LEAST_SCALE = 1e-3
_LATER_WEIGHTS = frozenset(("baseline", "unit"))
"""A bundle of format 1 lacks these, and means what they begin as."""


class Learner:
    """It goes on from ``weights`` if they are of this network. A new one normalises its first examples."""

    def __init__(self, model: Model, manifest: Manifest, steps: int, weights: bytes = b"", width: int = WIDTH) -> None:
        if not manifest.inputs:
            raise InputError(f"{manifest.name} would observe nothing, so there is nothing to learn")
        # The graph that is made here has its inputs in this order, whichever places they had in another.
        names = [f"#{index}" if name.startswith("#") else name for index, name in enumerate(manifest.inputs)]
        inputs = dict(zip(names, manifest.inputs.values(), strict=True))
        self.manifest = replace(manifest, inputs=inputs, output="#0", spread="", memory={})
        self.steps = steps
        self._shapes = input_shapes(self.manifest, model)
        self._parts = action_layout(manifest.actions, model.arm)
        sizes = sum(map(math.prod, self._shapes.values())), steps, action_size(self._parts)
        kept = _network_with(weights, *sizes)
        self.is_new = kept is None
        self._normalised = not self.is_new
        self.network = kept or GaussianPolicy(*sizes, width)

    def learn(self, examples: Examples, steps: int) -> bytes:
        """So many steps of the optimiser. Gives the bundle."""
        if not self._normalised:
            self._normalise(examples.inputs)
        inputs = torch.tensor(self._as_given(examples.inputs), dtype=torch.float32)
        actions = torch.tensor(examples.actions, dtype=torch.float32).flatten(1)
        if not self._normalised:
            kinds = [part.action for part in self._parts for _ in range(part.columns.start, part.columns.stop)]
            absolute = torch.tensor([each.type in _ABSOLUTE for each in kinds] * self.steps)
            bounded = torch.tensor([each.type == "grip" or each.clip == 1 for each in kinds] * self.steps)
            fit_baseline(self.network, inputs, actions, absolute, bounded)
        self._normalised = True
        fit(self.network, inputs, actions, steps)
        weights = safetensors.torch.save(self.network.state_dict())
        return pack(self.manifest, onnx_graph(self.network, self._shapes), weights)

    @property
    def normalisation(self) -> tuple[Floats, Floats]:
        """The centre and the scale of each number that the network takes."""
        shaped = list(zip(self.manifest.inputs.values(), self._shapes.values(), strict=True))
        centres = [np.broadcast_to(each.centre, shape).ravel() for each, shape in shaped]
        scales = [np.broadcast_to(each.scale, shape).ravel() for each, shape in shaped]
        return np.concatenate(centres), np.concatenate(scales)

    def _by_input(self, rows: Floats) -> dict[str, Floats]:
        """Each is (examples, history, numbers)."""
        ends = np.cumsum([math.prod(shape) for shape in self._shapes.values()])
        pieces = zip(self._shapes.items(), np.split(rows, ends[:-1], axis=1), strict=True)
        return {name: piece.reshape(len(rows), -1, shape[-1]) for (name, shape), piece in pieces}

    def _normalise(self, rows: Floats) -> None:
        inputs = {}
        for name, values in self._by_input(rows).items():
            centre = values.mean(axis=(0, 1))
            scale = np.maximum(values.std(axis=(0, 1)), _LEAST_SCALE)
            inputs[name] = replace(
                self.manifest.inputs[name], centre=tuple(centre.tolist()), scale=tuple(scale.tolist())
            )
        self.manifest = replace(self.manifest, inputs=inputs)

    def _as_given(self, rows: Floats) -> Floats:
        pieces = zip(self._by_input(rows).values(), self.manifest.inputs.values(), strict=True)
        return np.hstack([((values - each.centre) / each.scale).reshape(len(rows), -1) for values, each in pieces])


def _network_with(weights: bytes, inputs: int, steps: int, size: int) -> GaussianPolicy | None:
    """None if they are missing, or of another network."""
    try:
        state = safetensors.torch.load(weights)
        network = GaussianPolicy(inputs, steps, size, len(state["body.0.bias"]))
        found = network.load_state_dict(state, strict=False)
    except (safetensors.SafetensorError, KeyError, RuntimeError):
        return None
    return None if found.unexpected_keys or not _LATER_WEIGHTS.issuperset(found.missing_keys) else network
