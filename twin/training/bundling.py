"""Any torch module as a policy bundle."""

import logging
import warnings
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from twindeck.twin.errors import InputError
from twindeck.twin.policy.bundle import Bundle, pack
from twindeck.twin.policy.manifest import Manifest, plain_manifest
from twindeck.twin.policy.registry import Version, check_name, register

Memory = Tensor | tuple[Tensor, ...]


def add_policy(module: nn.Module, name: str, memory: Memory | None = None, **manifest: Any) -> Version:
    """Bundles a module, and puts it in the registry. ``manifest`` has any of a ``Manifest``'s fields.

    The module takes a (1, features) observation, and returns the action, or the action's mean and spread. A recurrent
    one also takes and returns its memory, last. ``memory`` is then an example of it, such as an LSTM's pair.
    """
    check_name(name)
    size = 0 if memory is None else sum(each.numel() for each in _tensors(memory))
    wrapped = module if memory is None else _Flattened(module, memory)
    return register(Bundle(packed(wrapped, plain_manifest(name, memory=size, **manifest)), name).data)


def packed(module: nn.Module, manifest: Manifest) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    example = [torch.zeros(1, len(manifest.centre))]
    if manifest.memory:
        example.append(torch.zeros(1, manifest.memory))
    was_training = module.training
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(module.eval(), tuple(example), verbose=False)
    module.train(was_training)
    if program is None:
        raise InputError("torch exported no graph")
    model = program.model_proto
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]  # stack traces, with the paths of the machine that trained it
    weights = {name: tensor.detach().clone().contiguous() for name, tensor in module.state_dict().items()}
    return pack(manifest, model.SerializeToString(), safetensors.torch.save(weights))


class _Flattened(nn.Module):
    """Its memory is one row of numbers."""

    def __init__(self, inner: nn.Module, memory: Memory) -> None:
        super().__init__()
        self.inner = inner
        self._shapes = [each.shape for each in _tensors(memory)]
        self._single = isinstance(memory, Tensor)

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        parts = torch.split(memory[0], [shape.numel() for shape in self._shapes])
        given = tuple(part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True))
        *action, remembered = self.inner(observation, given[0] if self._single else given)
        return *action, torch.cat([each.reshape(1, -1) for each in _tensors(remembered)], dim=1)


def _tensors(memory: Memory) -> tuple[Tensor, ...]:
    return (memory,) if isinstance(memory, Tensor) else tuple(memory)
