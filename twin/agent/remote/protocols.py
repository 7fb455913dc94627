"""How each kind of server is asked."""

import os
import re
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from twindeck.comms.address import Address, LinkError
from twindeck.comms.groot import GrootClient
from twindeck.comms.openpi import OpenpiClient
from twindeck.comms.policy_frames import PolicyError
from twindeck.twin.agent.remote.modalities import MAX_CHUNK_STEPS, Modalities, Modality, read_modalities
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import listed
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.spec.cell import Server

Arrays = Mapping[str, NDArray[Any]]
_OPENPI_ACTIONS = "actions"


class ServerLink(Protocol):
    """Every call but ``close`` blocks, and may raise ``PolicyError`` or ``LinkError``."""

    name: str

    def open(self) -> tuple[Modalities, object]:
        """With all that the server says of itself."""

    def reset(self) -> None: ...

    def ask(self, states: Arrays, videos: Arrays, instruction: str) -> dict[str, Floats]:
        """States are (time, size), oldest first, and each camera's video (time, height, width, 3). So are actions."""

    def close(self) -> None:
        """From any thread, and without waiting."""


def server_link(server: Server, declared: Manifest | None) -> ServerLink:
    """Nothing is contacted yet."""
    match = re.fullmatch(r"(tcp|ws)(://.*)", server.address.strip().lower())
    mistake = f"{server.address!r} is no policy server: write tcp://HOST:PORT for GR00T, or ws://HOST:PORT for openpi"
    if match is None:
        raise LinkError(mistake)
    try:
        address = Address.parse(f"tcp{match[2]}")
    except LinkError as error:
        raise LinkError(mistake) from error
    token = os.environ.get(server.token_variable, "")
    if match[1] == "tcp":
        return GrootLink(GrootClient(address, server.timeout, token))
    return OpenpiLink(OpenpiClient(address, server.timeout, token), server, declared)


class GrootLink:
    name = "GR00T"

    def __init__(self, client: GrootClient) -> None:
        self._client = client

    def open(self) -> tuple[Modalities, object]:
        config = self._client.call("get_modality_config")
        self._modalities = read_modalities(config)
        return self._modalities, config

    def reset(self) -> None:
        self._client.call("reset", options=None)

    def ask(self, states: Arrays, videos: Arrays, instruction: str) -> dict[str, Floats]:
        language = self._modalities.language
        observation = {
            "video": {name: frames[None] for name, frames in videos.items()},
            "state": {name: self._announced_steps(steps)[None] for name, steps in states.items()},
            "language": {name: [[instruction] * len(language.delta_indices)] for name in language.modality_keys},
        }
        answer = self._client.call("get_action", observation=observation, options=None)
        if not (isinstance(answer, list) and answer and isinstance(given := answer[0], dict)):
            raise PolicyError("its answer holds no actions")
        names = self._modalities.action.modality_keys
        if given.keys() != set(names):
            raise PolicyError(f"it gives the actions {listed(map(str, given))}, but announced {listed(names)}")
        return {name: self._every_step(_numbers(name, given[name], (1,))) for name in names}

    def close(self) -> None:
        self._client.close()

    def _announced_steps(self, steps: NDArray[Any]) -> NDArray[Any]:
        """A server that asks for no history gets a manifest's as one long step."""
        wanted = self._modalities.state.delta_indices
        return steps.reshape(1, -1) if wanted == (0,) else steps[[step - 1 for step in wanted]]

    def _every_step(self, actions: Floats) -> Floats:
        """Where the announced steps are uneven, each action stands until the next is due."""
        steps = self._modalities.action.delta_indices
        if steps == tuple(range(len(steps))):
            return actions
        if len(actions) != len(steps):
            raise PolicyError(f"it gives {len(actions)} steps, but announced {len(steps)}")
        return actions[[max(bisect_right(steps, step) - 1, 0) for step in range(steps[-1] + 1)]]


class OpenpiLink:
    """The server announces no keys, so they are those of the cell file or the manifest."""

    name = "openpi"

    def __init__(self, client: OpenpiClient, server: Server, declared: Manifest | None) -> None:
        self._client = client
        self._server = server
        self._states = tuple(declared.inputs if declared else (key for key in server.joints if key != _OPENPI_ACTIONS))

    def open(self) -> tuple[Modalities, object]:
        cameras: list[str] = []
        for each in self._server.cameras.values():
            cameras += [each] if isinstance(each, str) else each.values()
        video = Modality(tuple(dict.fromkeys(cameras)))
        return Modalities(Modality((_OPENPI_ACTIONS,)), video, Modality(self._states)), self._client.open()

    def reset(self) -> None:
        """The protocol has none."""

    def ask(self, states: Arrays, videos: Arrays, instruction: str) -> dict[str, Floats]:
        axes = (2, 0, 1) if self._server.channels_first else (0, 1, 2)
        pictures = {camera: frames[-1].transpose(axes) for camera, frames in videos.items()}
        observation: dict[str, object] = {
            name: steps[0] if len(steps) == 1 else steps for name, steps in states.items()
        }
        for key, each in self._server.cameras.items():
            if isinstance(each, str):
                observation[key] = pictures[each]
            else:
                observation[key] = {inner: pictures[camera] for inner, camera in each.items()}
        if instruction:
            observation["prompt"] = instruction
        answer = self._client.infer(observation)
        if not (isinstance(answer, dict) and _OPENPI_ACTIONS in answer):
            raise PolicyError("its answer holds no actions")
        return {_OPENPI_ACTIONS: _numbers(_OPENPI_ACTIONS, answer[_OPENPI_ACTIONS], ())}

    def close(self) -> None:
        self._client.close()


def _numbers(name: str, content: object, batch: tuple[int, ...]) -> Floats:
    """As (time, size), without the ``batch`` dimensions before those."""
    mistake = f"its action {name!r} has the wrong shape, or is not a number"
    try:
        actions = np.asarray(content, float)
    except (TypeError, ValueError) as error:
        raise PolicyError(mistake) from error
    if actions.ndim != len(batch) + 2 or actions.shape[:-2] != batch or not actions.size:
        raise PolicyError(mistake)
    if actions.shape[-2] > MAX_CHUNK_STEPS:
        raise PolicyError(f"its chunk has {actions.shape[-2]} steps, and the limit is {MAX_CHUNK_STEPS}")
    return actions.reshape(actions.shape[-2:])
