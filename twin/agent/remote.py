"""A policy version that is a server, and the pilot that flies it: it asks for chunks, and steers along the newest."""

import math
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from PIL import Image

from twindeck.comms.address import Address
from twindeck.comms.groot import PolicyClient, PolicyError
from twindeck.comms.messages import Decision, PolicyInfo
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.pilot import PolicyFailure
from twindeck.twin.agent.safety_filter import Intent
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.errors import WrongValue, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.conventions import ACTIONS, FEATURES, Observer, tool_twist
from twindeck.twin.policy.manifest import plain_manifest
from twindeck.twin.spec.cell import Safety, Server, Task

_FOLLOW_RATE = 15.0
_OLDEST_PICTURE = 1.0


class RemotePolicy:
    """It cannot be hashed, so its hash is empty."""

    hash = ""

    def __init__(self, server: Server, arm: Arm, task: Task | None) -> None:
        self.server, self.instruction = server, server.instruction
        self.manifest = plain_manifest(server.name, rate=server.rate, note="Unverified: a remote server")
        self.client = PolicyClient(Address.parse(server.address), os.environ.get(server.token_variable, ""))
        if strangers := [joint for group in server.joints.values() for joint in group if joint not in arm.joints]:
            raise WrongValue(
                f"there is no joint {strangers[0]!r}; the joints are {listed(arm.joints)}", "policies.servers"
            )
        self.groups = {name: [arm.joints.index(joint) for joint in group] for name, group in server.joints.items()}
        self.observer = Observer(arm, task) if task else None

    @property
    def info(self) -> PolicyInfo:
        return PolicyInfo(self.server.name, "", self.manifest.note)


class RemotePilot:
    """Each stretch of driving begins with the server's ``get_modality_config`` and ``reset``."""

    def __init__(self, motion: Motion, safety: Safety, emit: Callable[[Decision], None]) -> None:
        self._motion, self._safety, self._emit = motion, safety, emit
        self.pictures: Mapping[str, tuple[float, Image.Image]] = {}
        """The newest of each camera, with when it was taken."""
        self.forget(0.0)

    def forget(self, seen_after: float) -> None:
        self._seen_after, self._stage = seen_after, ""
        self._chunk: dict[str, Floats] = {}
        self._keys: dict[str, list[tuple[str, int]]] = {}
        self._asked: tuple[Reading, Floats] | None = None
        self._called = self._chunk_from = -math.inf

    def steer(self, policy: RemotePolicy, reading: Reading) -> Intent | None:
        now, rate = reading.time, policy.server.rate
        try:
            if self._stage and (answer := policy.client.answer()):
                self._take(policy, answer[0], now)
            elif self._stage and policy.client.waiting and now - self._called > policy.server.timeout:
                policy.client.close()
                raise PolicyFailure(f"the policy server gave no answer for {policy.server.timeout * 1000:.0f} ms")
            if not self._stage:
                self._call(policy, "get_modality_config", now)
            elif not policy.client.waiting and (self._asked is None or now - self._called >= 1 / rate - 1e-6):
                self._ask(policy, reading)
            return self._intent(policy, reading, (now - self._chunk_from) * rate)
        except (PolicyError, KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
            raise PolicyFailure(f"the policy server failed: {error}"[:300]) from error

    def _call(self, policy: RemotePolicy, endpoint: str, now: float, **data: object) -> None:
        policy.client.call(endpoint, **data)
        self._stage, self._called = endpoint, now

    def _take(self, policy: RemotePolicy, answer: Any, now: float) -> None:
        if self._stage == "get_modality_config":
            configs = {kind: config["as_json"] for kind, config in answer.items()}
            self._keys = {
                kind: [(key, min(len(each["delta_indices"]), 16)) for key in each["modality_keys"]]
                for kind, each in configs.items()
            }
            self._call(policy, "reset", now, options=None)
        elif self._stage == "get_action" and self._asked is not None:
            chunk = {name: np.asarray(answer[0][name], float)[0] for name, _ in self._keys["action"]}
            for name, steps in chunk.items():
                if name != "tool" and name not in policy.groups:
                    raise PolicyError(f"it gives the action {name!r}, whose joints the cell file does not list")
                if (
                    steps.shape[1:] != (len(policy.groups.get(name, range(ACTIONS))),)
                    or not (np.abs(steps) < 1e6).all()
                ):
                    raise PolicyError(f"its action {name!r} has the wrong size, or is not a number")
            (seen, command), self._chunk = self._asked, chunk
            self._chunk_from, first = seen.time, [value for steps in chunk.values() for value in steps[0].tolist()]
            given = (np.nan_to_num(each).tolist() for each in (seen.position, seen.velocity, command))
            self._emit(Decision(now, seen.time, "", next(given), next(given), next(given), seen.percept, first, []))

    def _ask(self, policy: RemotePolicy, reading: Reading) -> None:
        observation: dict[str, dict[str, object]] = {"video": {}, "state": {}, "language": {}}
        for name, count in self._keys.get("video", ()):
            taken, picture = self.pictures.get(name, (-math.inf, None))
            if picture is None or reading.time - taken > _OLDEST_PICTURE:
                raise PolicyFailure(f"the camera {name!r} has no picture for the policy")
            if taken < self._seen_after:
                return
            observation["video"][name] = np.repeat(np.asarray(picture)[None, None], count, axis=1)
        for name, count in self._keys.get("state", ()):
            if name == "features" and policy.observer is not None:
                if reading.percept is None or reading.percept.captured < self._seen_after:
                    return
                values = policy.observer.observe(
                    tuple(FEATURES), reading.position, reading.velocity, self._motion.command, reading.percept
                )
            elif name in policy.groups:
                values = reading.position[policy.groups[name]] / policy.server.radians
            else:
                raise PolicyError(f"it asks for the state {name!r}, whose joints the cell file does not list")
            observation["state"][name] = np.tile(values.astype(np.float32), (1, count, 1))
        observation["language"] = {name: [[policy.instruction]] for name, _ in self._keys.get("language", ())}
        self._asked = reading, self._motion.command
        self._call(policy, "get_action", reading.time, observation=observation, options=None)

    def _intent(self, policy: RemotePolicy, reading: Reading, step: float) -> Intent | None:
        """The last action of a chunk stands for two more periods. After that the arm brakes until the next chunk."""
        motion, length = self._motion, min(map(len, self._chunk.values()), default=0)
        if not length or step >= length + 2:
            return None
        actions = {name: steps[min(int(step), length - 1)] for name, steps in self._chunk.items()}
        if "tool" in actions:
            motion.grip(closed=bool(actions["tool"][-1] > 0))
            return Intent(tool_twist(actions["tool"], motion.pose()[1]), False, self._safety.tool_speed)
        target, chain = motion.command.copy(), motion.arm.chain
        for name, values in actions.items():
            target[policy.groups[name]] = values * policy.server.radians
        if np.abs(target - reading.position)[:chain].max() > self._safety.following_error:
            raise PolicyFailure("the policy asks for a pose that is far from the arm's")
        if (joint := motion.arm.gripper) is not None and any(joint in policy.groups[name] for name in actions):
            motion.grip_to(float(target[joint]))
        gap = (target - motion.command)[:chain]
        rate = min(_FOLLOW_RATE, math.sqrt(self._safety.joint_acceleration / max(float(np.abs(gap).max()), 1e-9)))
        return Intent(rate * gap, True, self._safety.tool_speed)
