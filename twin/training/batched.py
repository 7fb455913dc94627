"""Many environments stepped at once, with a share of them in one process for each core."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from twindeck.twin.errors import InputError
from twindeck.twin.gate.interrupts import uninterrupted
from twindeck.twin.gate.workers import usable_cores

MOST_ENVIRONMENTS = 4096
_Info = dict[str, Any]
_Step = tuple[Any, float, bool, bool, _Info]


class BatchedEnv(VectorEnv[Any, Any, Any]):
    """Gives what Gymnasium's ``SyncVectorEnv`` would, on any number of cores. ``make`` is sent to each worker."""

    def __init__(
        self,
        make: Callable[[], Env[Any, Any]],
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        self._workers: list[tuple[subprocess.Popen[bytes], Connection]] = []
        mode = AutoresetMode(autoreset_mode)
        if not 1 <= num_envs <= MOST_ENVIRONMENTS:
            raise InputError(f"a batch has from 1 to {MOST_ENVIRONMENTS} environments")
        if mode is AutoresetMode.DISABLED:
            raise InputError("a batch resets its environments by itself, in the next step or in the same one")
        self.num_envs = num_envs
        self.metadata = {"autoreset_mode": mode}
        self._shares = np.array_split(np.arange(num_envs), min(usable_cores(), num_envs))
        try:
            with uninterrupted():
                self._workers = [_started() for _ in self._shares]
            made = self._each("make", [(make, len(share), mode) for share in self._shares])
        except BaseException:
            self.close()
            raise
        self.single_observation_space, self.single_action_space = made[0]
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: _Info | None = None
    ) -> tuple[Any, _Info]:
        seeds = (
            seed if isinstance(seed, Sequence) else [None if seed is None else seed + n for n in range(self.num_envs)]
        )
        if len(seeds) != self.num_envs:
            raise InputError(f"there are {len(seeds)} seeds for {self.num_envs} environments")
        observations, infos = zip(*self._shared_out("reset", [(each, options) for each in seeds]), strict=True)
        return self._stacked(observations), self._merged(infos)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, _Info]:
        steps = self._shared_out("step", list(iterate(self.action_space, actions)))
        observations, rewards, terminated, truncated, infos = zip(*steps, strict=True)
        flags = np.array(terminated), np.array(truncated)
        return self._stacked(observations), np.array(rewards, float), *flags, self._merged(infos)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return tuple(self._shared_out("get", [name] * self.num_envs))

    def set_attr(self, name: str, value: object) -> None:
        self._shared_out("set", [(name, value)] * self.num_envs)

    def close_extras(self, **_: Any) -> None:
        with uninterrupted():
            for process, pipe in self._workers:
                pipe.close()
                process.kill()
                process.wait()

    def _shared_out(self, order: str, arguments: Sequence[Any]) -> list[Any]:
        """There is an argument, and then a result, for each environment."""
        if len(arguments) != self.num_envs:
            raise InputError(f"there are {len(arguments)} actions for {self.num_envs} environments")
        results = self._each(order, [arguments[share[0] : share[-1] + 1] for share in self._shares])
        return [each for result in results for each in result]

    def _each(self, order: str, arguments: Sequence[Any]) -> list[Any]:
        try:
            for (_, pipe), each in zip(self._workers, arguments, strict=True):
                pipe.send((order, each))
            results = [pipe.recv() for _, pipe in self._workers]
        except (EOFError, ConnectionError) as error:
            raise InputError("a worker process was ended, perhaps for lack of memory") from error
        for each in results:
            if isinstance(each, Exception):
                raise each
        return results

    def _stacked(self, observations: Sequence[Any]) -> Any:
        space = self.single_observation_space
        empty: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, observations, empty)

    def _merged(self, infos: Sequence[_Info]) -> _Info:
        merged: _Info = {}
        for index, info in enumerate(infos):
            self._add_info(merged, info, index)
        return merged


def _started() -> tuple[subprocess.Popen[bytes], Connection]:
    """Not by ``multiprocessing``, which would run the caller's script again. It ends when its pipe is closed."""
    ours, theirs = Pipe()
    with theirs:
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], env=one_thread, process_group=0
        )
    return process, ours


class _WorkersShare:
    """A worker's environments. Each method is an order, with an argument for each of them."""

    def make(self, arguments: tuple[Callable[[], Env[Any, Any]], int, AutoresetMode]) -> tuple[Any, Any]:
        make, count, self._mode = arguments
        self._environments = [make() for _ in range(count)]
        self._ended = [False] * count
        return self._environments[0].observation_space, self._environments[0].action_space

    def reset(self, arguments: Sequence[tuple[int | None, _Info | None]]) -> list[tuple[Any, _Info]]:
        self._ended = [False] * len(self._environments)
        pairs = zip(self._environments, arguments, strict=True)
        return [each.reset(seed=seed, options=options) for each, (seed, options) in pairs]

    def step(self, actions: Sequence[Any]) -> list[_Step]:
        return [self._stepped(index, action) for index, action in enumerate(actions)]

    def get(self, names: Sequence[str]) -> list[Any]:
        return [each.get_wrapper_attr(name) for each, name in zip(self._environments, names, strict=True)]

    def set(self, pairs: Sequence[tuple[str, object]]) -> list[bool]:
        return [each.set_wrapper_attr(*pair) for each, pair in zip(self._environments, pairs, strict=True)]

    def _stepped(self, index: int, action: Any) -> _Step:
        environment = self._environments[index]
        if self._ended[index]:
            self._ended[index] = False
            observation, info = environment.reset()
            return observation, 0.0, False, False, info
        observation, reward, terminated, truncated, info = environment.step(action)
        if (terminated or truncated) and self._mode is AutoresetMode.SAME_STEP:
            final = {"final_obs": observation, "final_info": info}
            observation, info = environment.reset()
            info = final | info
        else:
            self._ended[index] = terminated or truncated
        return observation, float(reward), terminated, truncated, info


def _serve(pipe: Connection) -> None:
    share = _WorkersShare()
    with suppress(EOFError, ConnectionError):
        while True:
            order, arguments = pipe.recv()
            try:
                result = getattr(share, order)(arguments)
            except Exception as error:  # it is raised in the caller
                result = error
            pipe.send(result)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
