"""One connection to a policy server. Once it is open it is a ``Policy``, and knows which."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from twindeck.comms import groot
from twindeck.comms.policy_frames import NoAnswer, PolicyError
from twindeck.twin.agent.camera_histories import check_picture_sizes
from twindeck.twin.agent.remote.protocols import Arrays, ServerLink, server_link
from twindeck.twin.agent.remote.server_manifest import declared_manifest, input_sizes, server_manifest
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import WrongValue, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.action_layout import action_layout, action_size
from twindeck.twin.policy.bundle import pack
from twindeck.twin.policy.manifest import NAME, Inputs, Manifest, PolicyAnswer, Served
from twindeck.twin.policy.picture_inputs import videos_in
from twindeck.twin.policy.units import JointKey, joint_keys
from twindeck.twin.spec.cell import Camera, Server, Task

_PROBES = (0, 1, 2, 0)
"""Their seeds. The first comes again, to show whether the answers depend on chance or on what came before."""
MOST_OPENING_CALLS = len(_PROBES) + 4
_PROBE_PICTURE = 224, 224


@dataclass(frozen=True)
class ServerSetup:
    """A server's entry, checked against its cell."""

    server: Server
    declared: Manifest | None
    keys: Mapping[str, JointKey]
    arm: Arm
    task: Task | None
    picture_sizes: Mapping[str, tuple[int, int]]

    @classmethod
    def of(cls, server: Server, arm: Arm, task: Task | None, cameras: Sequence[Camera]) -> "ServerSetup":
        declared = declared_manifest(server, arm, task)
        setup = cls(server, declared, joint_keys(server, arm), arm, task, {each.name: each.size for each in cameras})
        setup.link()  # which checks the address
        return setup

    def link(self) -> ServerLink:
        return server_link(self.server, self.declared)


class ServerConnection:
    """``open`` and ``act`` block, and raise ``PolicyError`` or ``LinkError``.

    ``data`` stands for the version as a bundle's bytes do. It is a manifest with the server's identity, and no address.
    """

    steps = 1
    """At least. Each answer has its own number."""

    def __init__(self, setup: ServerSetup, instruction: str) -> None:
        self._setup = setup
        self._instruction = instruction
        self._link = setup.link()
        self._closed = False
        self.timeout = setup.server.timeout

    def open(self, *, probed: bool = True, strict: bool = False) -> None:
        """If it is not ``probed`` it is unverified. So it is if it refuses a probe, which if ``strict`` is an error."""
        setup = self._setup
        modalities, metadata = self._link.open()
        manifest, self._key_sizes = server_manifest(setup.server, setup.declared, setup.keys, modalities, setup.arm)
        try:
            self._input_sizes = input_sizes(manifest, setup.arm, setup.task)
        except WrongValue as error:
            raise PolicyError(str(error)) from error
        self._size = action_size(action_layout(manifest.actions, setup.arm))
        video = modalities.video
        served = Served(self._link.name, "", setup.server.instruction, video.modality_keys, video.delta_indices)
        self.manifest = replace(manifest, served=served)
        identity = self._identity(metadata, strict) if probed and re.fullmatch(NAME, manifest.name) else ""
        self._link.reset()
        note = manifest.note or f"Served over {self._link.name}"
        self.manifest = replace(
            manifest, served=replace(served, identity=identity), note=note if identity else f"Unverified. {note}"[:1000]
        )
        self.data = pack(self.manifest, b"")
        self.version_hash = hashlib.sha256(self.data).hexdigest() if identity else ""
        """Empty if it is unverified."""
        self.hash = self.version_hash if self._instruction == served.instruction else ""
        """For its decisions, which under another instruction the twin cannot repeat."""

    def act(self, inputs: Inputs, memory: Floats) -> PolicyAnswer:
        """The server gets its inputs normalised, as a bundle's graph does. Its memory is its own."""
        states = {
            name: ((inputs[name].reshape(each.history, -1) - each.centre) / each.scale).astype(np.float32)
            for name, each in self.manifest.inputs.items()
        }
        videos = {camera: np.array(video) for camera, video in videos_in(inputs, self.manifest).items()}
        return PolicyAnswer(self._chunk(states, videos, self._instruction))

    def interrupt(self) -> None:
        """Closes it, from any thread and without waiting."""
        self._closed = True
        self._link.close()

    @property
    def served(self) -> Served:
        assert self.manifest.served is not None
        return self.manifest.served

    def _chunk(self, states: Arrays, videos: Arrays, instruction: str) -> Floats:
        blocks = self._link.ask(states, videos, instruction)
        for name, size in self._key_sizes.items():
            if blocks[name].shape[1] != size:
                raise PolicyError(f"its action {name!r} has {blocks[name].shape[1]} numbers a step, and not {size}")
        if len({len(block) for block in blocks.values()}) > 1:
            raise PolicyError("its actions differ in their number of steps")
        actions = np.hstack(list(blocks.values()))
        if not self._key_sizes and actions.shape[1] != self._size:
            given = f"{actions.shape[1]} numbers a step in {listed(blocks)}"
            raise PolicyError(f"it gives {given}, and the manifest's actions take {self._size}")
        if self.manifest.horizon > len(actions):
            raise PolicyError(f"the horizon is {self.manifest.horizon} steps, and its chunk has only {len(actions)}")
        return actions[:, : self._size]  # a tool without a gripper has no use for the grip

    def _identity(self, metadata: object, strict: bool) -> str:
        """A hash of what it says of itself and of its answers to the probes. Empty if those cannot be relied on."""
        served = self.served
        sizes = {camera: self._setup.picture_sizes.get(camera, _PROBE_PICTURE) for camera in served.cameras}
        check_picture_sizes(sizes, self.manifest)
        self._link.reset()
        try:
            answers = [self._chunk(*self._probe(seed, sizes), served.instruction).astype("<f8") for seed in _PROBES]
        except PolicyError as error:
            if strict or isinstance(error, NoAnswer):
                raise
            self._reconnect()  # an openpi server hangs up after an error
            return ""
        if answers[0].tobytes() != answers[-1].tobytes():
            return ""
        return hashlib.sha256(groot.pack([_in_order(metadata), answers])).hexdigest()

    def _probe(self, seed: int, sizes: Mapping[str, tuple[int, int]]) -> tuple[Arrays, Arrays]:
        """Small numbers, which saturate few networks. This generator's stream is the same in every NumPy."""
        random = np.random.RandomState(seed)
        states = {
            name: random.uniform(-0.3, 0.3, (each.history, self._input_sizes[name])).astype(np.float32)
            for name, each in sorted(self.manifest.inputs.items())
        }
        steps = len(self.served.picture_steps)
        videos = {
            camera: random.randint(0, 256, (steps, height, width, 3), np.uint8)
            for camera, (width, height) in sizes.items()
        }
        return states, videos

    def _reconnect(self) -> None:
        self._link.close()
        self._link = self._setup.link()
        if self._closed:
            self._link.close()
        self._link.open()


def _in_order(content: object) -> object:
    """So that the order of a map's keys does not count."""
    if isinstance(content, dict):
        return [(repr(key), _in_order(content[key])) for key in sorted(content, key=repr)]
    if isinstance(content, list):
        return [_in_order(each) for each in content]
    return content
