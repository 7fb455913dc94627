"""A small network whose output is added to a frozen policy's actions, and the one graph that holds them both.

It sees the numbers that its parent is given, the robot's last few steps, and what the parent is about to do. It gives
an offset for each number of the action, and two gains that act on them all: one on how far the parent's action is from
its usual one, and one on how far it is from the last. Many faults call for a gentler or a smoother policy, and that is
learnt far sooner as one number than as an offset for every joint and state.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from msgspec.structs import replace
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import GRAPH, WEIGHTS, Bundle
from twindeck.twin.policy.graph import resolved
from twindeck.twin.policy.manifest import Input, Inputs, Manifest
from twindeck.twin.policy.observer import observer_for

CLIP = 10.0
"""Of a normalised feature."""
GAINS = 2
_RECENT = ("joint_command - joint_position", "joint_velocity", "last_action")


@dataclass(frozen=True)
class ResidualNetwork:
    """Its outputs are ``limit(layers(clip((features - centre) * gain)))``, with tanh between the layers."""

    centre: Floats
    gain: Floats
    layers: list[tuple[Floats, Floats]]  # weights (outputs, inputs), and biases
    reach: Floats  # the offset of each number of the action, at an output of 1
    squashed: bool  # whether the limit is tanh, or else a clip to ±1


class ResidualLayout:
    """``history`` is how many of the robot's steps it sees."""

    def __init__(self, parent: Bundle, history: int, model: Model) -> None:
        self.parent = parent
        manifest = parent.manifest
        # A parent may itself have been made here, so its hash keeps the names apart.
        self._name = f"recent_{parent.hash[:8]}"
        self.manifest = replace(manifest, inputs=manifest.inputs | {self._name: Input(_RECENT, history)})
        """For trials in which the parent and the network run apart."""
        self._inputs = [
            (name, each.history, np.array(each.centre), np.array(each.scale))
            for name, each in self.manifest.inputs.items()
        ]
        sizes = observer_for(model.arm.mjcf, model.cell.task, self.manifest.inputs, parent.size).sizes
        self._sizes = [sum(sizes[name]) * each.history for name, each in self.manifest.inputs.items()]
        steps = np.arange(parent.steps * parent.size).reshape(parent.steps, -1)
        self._planned: Indices = steps[sorted({0, parent.steps - 1})].ravel()
        self.feature_count = sum(self._sizes) + len(self._planned)
        self.first_action: Indices = sum(self._sizes) + steps[0]
        """Where the parent's is among the features. The robot's last action comes just before it."""

    def features(self, inputs: Inputs, actions: Floats) -> Floats:
        """They end with the first of the parent's ``actions``, and the last if there are more."""
        given = (
            ((inputs[name].reshape(rows, -1) - centre) / scale).ravel() for name, rows, centre, scale in self._inputs
        )
        return np.concatenate([*given, actions.take(self._planned)])

    def offsets(self, outputs: Floats, features: Floats, centre: Floats, reach: Floats) -> Floats:
        """What a network's ``outputs`` add to the actions, for a batch. Each of three parts is within the ``reach``."""
        now = features[:, self.first_action]
        origins = centre[self.first_action], features[:, self.first_action - len(reach)]
        added: Floats = outputs[:, :-GAINS] * reach
        for gain, origin in zip(outputs.T[-GAINS:], origins, strict=True):
            added += gain[:, None] * (now - origin).clip(-reach, reach)
        return added

    def bundle(self, network: ResidualNetwork, **changes: Any) -> bytes:
        """The parent's graph, untouched, and then the network. ``changes`` are to the manifest."""
        model = onnx.load_model_from_string(self.parent.member(GRAPH))
        graph = model.graph
        manifest = self._by_name(graph)
        nodes = _Nodes(graph, f"residual_{self.parent.hash[:8]}")
        actions = nodes.add("Cast", manifest.output, to=TensorProto.FLOAT)
        rows = [nodes.row(nodes.add("Cast", name, to=TensorProto.FLOAT)) for name in manifest.inputs]
        planned = nodes.columns(nodes.row(actions), self._planned)
        offset = self._offset_nodes(nodes, nodes.add("Concat", *rows, planned, axis=1), network)
        total = nodes.add("Add", actions, nodes.add("Reshape", offset, np.array([-1], np.int64)))
        graph.input.append(helper.make_tensor_value_info(self._name, TensorProto.FLOAT, [1, self._sizes[-1]]))
        _settle_sizes(graph, dict(zip(manifest.inputs, self._sizes, strict=True)))
        outputs = [
            each for each in graph.output if each.name != manifest.output or each.name in manifest.memory.values()
        ]
        del graph.output[:]
        graph.output.extend([helper.make_tensor_value_info(total, TensorProto.FLOAT, None), *outputs])
        manifest = replace(manifest, output=total, parent=self.parent.hash, **changes)
        return self.parent.repacked(manifest, {GRAPH: model.SerializeToString(), WEIGHTS: b""})

    def _offset_nodes(self, nodes: "_Nodes", features: str, network: ResidualNetwork) -> str:
        """As ``offsets``."""
        size = len(network.reach)
        outputs = nodes.network(features, network)
        now = nodes.columns(features, self.first_action)
        last = nodes.columns(features, self.first_action - size)
        origins: list[str | Floats] = [network.centre[self.first_action], last]
        added = nodes.add("Mul", nodes.columns(outputs, np.arange(size)), network.reach)
        for index, origin in enumerate(origins):
            away = nodes.clipped(nodes.add("Sub", now, origin), network.reach)
            added = nodes.add("Add", added, nodes.add("Mul", nodes.columns(outputs, np.array([size + index])), away))
        return added

    def _by_name(self, graph: onnx.GraphProto) -> Manifest:
        """With nothing named by its place, since the places change."""
        fixed = {each.name for each in graph.initializer}
        inputs = [each.name for each in graph.input if each.name not in fixed]
        outputs = [each.name for each in graph.output]

        def given(name: str) -> str:
            return name if name == self._name else resolved(name, inputs, "input")

        def taken(name: str) -> str:
            return name and resolved(name, outputs, "output")

        manifest = self.manifest
        return replace(
            manifest,
            inputs={given(name): each for name, each in manifest.inputs.items()},
            pictures={given(name): each for name, each in manifest.pictures.items()},
            memory={given(name): taken(each) for name, each in manifest.memory.items()},
            output=taken(manifest.output),
            spread=taken(manifest.spread),
        )


def _settle_sizes(graph: onnx.GraphProto, sizes: dict[str, int]) -> None:
    """A parent may take any count of numbers in an input's last dimension, and the network does not."""
    for each in graph.input:
        dimensions = each.type.tensor_type.shape.dim
        if each.name in sizes and len(dimensions) > 1 and not dimensions[-1].dim_value:
            dimensions[-1].dim_value = sizes[each.name] // math.prod(one.dim_value or 1 for one in dimensions)


class _Nodes:
    """Appends to a graph, in operators that mean the same in every opset that onnxruntime runs."""

    def __init__(self, graph: onnx.GraphProto, prefix: str) -> None:
        self._graph = graph
        self._prefix = prefix

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{self._prefix}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def row(self, values: str) -> str:
        return self.add("Reshape", values, np.array([1, -1], np.int64))

    def columns(self, row: str, places: Indices) -> str:
        return self.add("Gather", row, places.astype(np.int64), axis=1)

    def network(self, features: str, network: ResidualNetwork) -> str:
        values = self.add("Mul", self.add("Sub", features, network.centre), network.gain)
        values = self.clipped(values, np.full(len(network.centre), CLIP))
        for index, (weights, biases) in enumerate(network.layers):
            values = self.add(
                "Add", self.add("MatMul", self.add("Tanh", values) if index else values, weights.T), biases
            )
        if network.squashed:
            return self.add("Tanh", values)
        return self.clipped(values, np.ones(len(network.reach) + GAINS))

    def clipped(self, row: str, most: Floats) -> str:
        return self.add("Max", self.add("Min", row, most[None]), -most[None])

    def _constant(self, values: NDArray[Any]) -> str:
        typed = values.astype(np.float32) if values.dtype.kind == "f" else values
        return self.add("Constant", value=numpy_helper.from_array(typed))
