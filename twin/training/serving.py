"""Serves any torch module over the GR00T protocol."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from twindeck.comms.address import Address
from twindeck.twin.policy import serving


def serve_module(
    module: torch.nn.Module, keys: Mapping[str, Sequence[str]], address: str = "tcp://127.0.0.1:5555", **options: Any
) -> None:
    """The module takes a dictionary of ``video``, ``state`` and ``language``, and returns its chunks by name."""

    def act(observation: serving.Observation) -> dict[str, NDArray[Any]]:
        given = {
            kind: {
                name: torch.tensor(value) if isinstance(value, np.ndarray) else value for name, value in values.items()
            }
            for kind, values in observation.items()
        }
        with torch.no_grad():
            return {name: chunk.cpu().numpy() for name, chunk in module(given).items()}

    reset = getattr(module, "reset", lambda: None)
    serving.serve(act, keys, Address.parse(address), reset=reset, **options)
