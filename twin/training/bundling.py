"""Any torch module as a policy bundle."""

import inspect
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.action_layout import action_layout, action_size
from twindeck.twin.policy.bundle import Bundle, pack
from twindeck.twin.policy.fit import check_fit, stated_formats
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.policy.observer import Observer
from twindeck.twin.policy.registry import Version, check_name, register
from twindeck.twin.task.checking import checked_model

Memory = Tensor | tuple[Tensor, ...]
Shapes = Mapping[str, Sequence[int]]
_MEMORY, _NEXT_MEMORY = "twindeck_memory", "twindeck_next_memory"


def add_policy(
    module: nn.Module,
    name: str,
    memory: Memory | None = None,
    *,
    robot: str | Path = "",
    shapes: Shapes | None = None,
    **manifest: Any,
) -> Version:
    """Bundles a module for the cell ``robot``, or the demo, and registers it. ``manifest`` has a manifest's keys.

    The module takes one tensor for each of the ``inputs``: by name, or else in their order, or as one dictionary. Each
    is (1, numbers), or (1, history, numbers), unless ``shapes`` gives it another shape. The ``pictures`` follow, each
    (1, 3, height, width), or with its frames second. The module returns the action or a chunk of them, alone or
    followed by its spread, or a dictionary of outputs that ``output`` and ``spread`` name.
    A recurrent one also takes and returns its memory, last. ``memory`` is an example of it, such as an LSTM's pair.
    """
    check_name(name)
    described = manifest_from(msgspec.to_builtins({**manifest, "name": name}, enc_hook=lambda each: each.tolist()))
    shapes = shapes or {}
    names = [*described.inputs, *described.pictures]
    if strangers := [each for each in shapes if each not in names]:
        raise InputError(f"there is no input {strangers[0]!r} to shape; the inputs are {listed(names)}")
    model = checked_model(robot or "demo")
    bundle = Bundle(packed(module, described, {**input_shapes(described, model), **shapes}, memory), name)
    if robot or not described.joints:  # or it names the joints of a robot that is not at hand
        check_fit(bundle, model.arm, model.cell.task, model.cell.cameras)
    return register(bundle.data)


def input_shapes(manifest: Manifest, model: Model) -> dict[str, tuple[int, ...]]:
    actions = action_size(action_layout(manifest.actions, model.arm))
    sizes = Observer(model.arm.mjcf, model.cell.task, manifest.inputs, actions).sizes
    shapes = {
        name: (1, each.history, sum(sizes[name])) if each.history > 1 else (1, sum(sizes[name]))
        for name, each in manifest.inputs.items()
    }
    return shapes | {name: each.shape for name, each in stated_formats(manifest, model.cell.cameras).items()}


def graph_input_name(name: str) -> str:
    """For one that the manifest may know by its place alone."""
    return name.replace("#", "input_")


def packed(module: nn.Module, manifest: Manifest, shapes: Shapes, memory: Memory | None = None) -> bytes:
    names = [*manifest.inputs, *manifest.pictures]
    example = [torch.zeros(*shapes[name]) for name in names]
    exported = _Exported(module, names, memory)
    if memory is not None:
        names.append(_MEMORY)
        example.append(torch.zeros_like(_flattened(memory)))
    manifest = replace(manifest, memory={} if memory is None else {_MEMORY: _NEXT_MEMORY})
    was_training = module.training
    try:
        graph = _onnx(exported.eval(), example, list(map(graph_input_name, names)))
    finally:
        module.train(was_training)
    weights = {name: tensor.detach().clone().contiguous() for name, tensor in module.state_dict().items()}
    return pack(manifest, graph, safetensors.torch.save(weights))


def _onnx(module: "_Exported", example: Sequence[Tensor], inputs: Sequence[str]) -> bytes:
    try:
        outputs = list(module.named_outputs(example))
    except (RuntimeError, TypeError) as error:
        given = listed(f"{name} {tuple(each.shape)}" for name, each in zip(inputs, example, strict=True))
        raise InputError(f"the module does not run on the inputs {given}: {error}") from error
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(module, tuple(example), input_names=inputs, output_names=outputs, verbose=False)
    if program is None:
        raise InputError("torch exported no graph")
    model = program.model_proto
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]  # stack traces, with the paths of the machine that trained it
    return bytes(model.SerializeToString())


class _Exported(nn.Module):
    """Takes and gives plain tensors in order, as a graph does. Its memory is one row of numbers."""

    def __init__(self, inner: nn.Module, names: Sequence[str], memory: Memory | None) -> None:
        super().__init__()
        self.inner = inner
        self._names = list(names)
        self._memory_shapes = [] if memory is None else [each.shape for each in _tensors(memory)]
        self._single_memory = isinstance(memory, Tensor)
        parameters = inspect.signature(inner.forward).parameters
        self._order = [name for name in parameters if name in names] if set(names) <= set(parameters) else self._names
        takes_any_number = any(each.kind is each.VAR_POSITIONAL for each in parameters.values())
        self._takes_dictionary = len(names) > 1 and len(parameters) == 1 + (memory is not None) and not takes_any_number

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.named_outputs(tensors).values())

    def named_outputs(self, tensors: Sequence[Tensor]) -> dict[str, Tensor]:
        inputs = dict(zip(self._names, tensors, strict=False))
        arguments: list[Any] = [inputs] if self._takes_dictionary else [inputs[name] for name in self._order]
        if self._memory_shapes:
            pieces = torch.split(tensors[-1][0], [shape.numel() for shape in self._memory_shapes])
            memory = tuple(piece.reshape(shape) for piece, shape in zip(pieces, self._memory_shapes, strict=True))
            arguments.append(memory[0] if self._single_memory else memory)
        answer = self.inner(*arguments)
        if isinstance(answer, Mapping):
            outputs = dict(answer)
        else:
            outputs = {f"output_{index}": each for index, each in enumerate(_tensors(answer))}
        if self._memory_shapes:
            _, remembered = outputs.popitem()
            outputs[_NEXT_MEMORY] = _flattened(remembered)
        return outputs


def _flattened(memory: Memory) -> Tensor:
    return torch.cat([each.reshape(1, -1) for each in _tensors(memory)], dim=1)


def _tensors(memory: Memory) -> tuple[Tensor, ...]:
    return (memory,) if isinstance(memory, Tensor) else tuple(memory)
