"""Stable-Baselines3's PPO and SAC, set up to learn a residual that begins as nothing."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from numpy.typing import NDArray
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import update_learning_rate
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from twindeck.twin.arrays import Floats
from twindeck.twin.policy.residual import CLIP, GAINS, ResidualLayout, ResidualNetwork
from twindeck.twin.training.batched import BatchedEnv
from twindeck.twin.training.checkpoints import Arrays, under
from twindeck.twin.training.residual_environment import PRIVILEGED, WITHOUT_FAULT
from twindeck.twin.training.scaling import Scales
from twindeck.twin.training_runs import CurvePoint, Method

_WIDTHS = [128, 128]
_NOISE = 0.06  # of each output. With more, it learns to rely on noise that the robot will not have
_ANCHOR = 20.0  # so an output of 0.1 for ever costs a fifth of the returns' spread
_MINIBATCHES = 8
_STEPS_PER_GRADIENT = 8  # of SAC
_CRITIC_HEAD_START = 400  # gradient steps
_SAC_ACTOR_RATE = 1e-4
_FITTING_STEPS = 2000
_FITTING_BATCH = 256
_CURVE_EPISODES = 100
_REPLAY_NUMBERS = 50_000_000


@dataclass(frozen=True)
class LearnerSettings:
    method: Method
    discount: float
    steps: int  # between updates, of which SAC makes many smaller ones
    anchored: bool  # whether any output costs something in an episode without a fault, where the parent needs no help


class ScaledBatch(VecEnv):
    """A batch that resets in the same step, as Stable-Baselines3 takes it."""

    def __init__(self, batch: BatchedEnv, layout: ResidualLayout, scales: Scales, anchor: float) -> None:
        self._anchor = anchor
        self._layout = layout
        self._batch = batch
        self._scales = scales
        self._returns = np.zeros(batch.num_envs)
        self.ended: deque[tuple[float, bool]] = deque(maxlen=_CURVE_EPISODES)
        """The return and the success of the latest episodes."""
        observations = Box(-CLIP, CLIP, scales.centre.shape, np.float32)
        super().__init__(batch.num_envs, observations, Box(-1, 1, (len(scales.reach) + GAINS,), np.float32))

    def reset(self) -> NDArray[Any]:
        self._seen, _ = self._batch.reset(seed=self._seeds)
        return self.scaled(self._seen)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._offsets = self._offsets_of(actions, self._seen)
        self._straying = self._anchor * self._seen[:, WITHOUT_FAULT] * np.square(actions).mean(axis=1)

    def step_wait(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], list[dict[str, Any]]]:
        self._seen, rewards, terminated, truncated, about = self._batch.step(self._offsets)
        infos: list[dict[str, Any]] = [{} for _ in rewards]
        ended = terminated | truncated
        self._returns += rewards
        for index in np.flatnonzero(ended):
            last = self.scaled(about["final_obs"][index])
            infos[index] = {"terminal_observation": last, "TimeLimit.truncated": truncated[index]}
            self.ended.append((self._returns[index], about["final_info"]["is_success"][index]))
        self._returns[ended] = 0
        return self.scaled(self._seen), rewards / self._scales.reward - self._straying, ended, infos

    def played(self, gains: Floats, steps: int, seed: int) -> tuple[Floats, Floats]:
        """Unscaled observations and rewards, (steps, environments, …), under each one's ``gains`` and no offsets."""
        outputs = np.hstack([np.zeros((self.num_envs, len(self._scales.reach))), gains])
        seen = [self._batch.reset(seed=seed)[0]]
        rewards = []
        for _ in range(steps):
            observations, earned, *_ = self._batch.step(self._offsets_of(outputs, seen[-1]))
            seen.append(observations)
            rewards.append(earned)
        return np.array(seen[:-1]), np.array(rewards)

    def close(self) -> None:
        self._batch.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return list(self._batch.get_attr(attr_name))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._batch.set_attr(attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("neither learner calls an environment's methods")

    def env_is_wrapped(self, wrapper_class: type[Any], indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def _offsets_of(self, outputs: Floats, seen: Floats) -> Floats:
        return self._layout.offsets(outputs, seen, self._scales.centre, self._scales.reach)

    def scaled(self, observations: NDArray[Any]) -> NDArray[Any]:
        scaled: NDArray[Any] = ((observations - self._scales.centre) * self._scales.gain).astype(np.float32)
        return scaled.clip(-CLIP, CLIP)


class _Unprivileged(nn.Module):
    def forward(self, observations: Tensor) -> Tensor:
        return nn.functional.pad(observations[:, :-PRIVILEGED], (0, PRIVILEGED))


class _CautiousSac(SAC):
    """An actor that follows an untrained critic undoes its parent at once. So it waits, and then learns more slowly."""

    def _update_learning_rate(self, optimizers: list[torch.optim.Optimizer] | torch.optim.Optimizer) -> None:
        super()._update_learning_rate(optimizers)
        update_learning_rate(self.actor.optimizer, _SAC_ACTOR_RATE if self._n_updates > _CRITIC_HEAD_START else 0.0)


class ResidualLearner:
    """The critics see the privileged numbers, and the actor does not. It learns on a CUDA GPU if torch finds one."""

    def __init__(
        self, batch: BatchedEnv, layout: ResidualLayout, scales: Scales, settings: LearnerSettings, seed: int
    ) -> None:
        self.scales = scales
        self.steps_per_update = batch.num_envs * math.ceil(settings.steps / batch.num_envs)
        anchor = _ANCHOR * (1 - settings.discount) if settings.anchored else 0.0
        self.environment = ScaledBatch(batch, layout, scales, anchor)
        self._algorithm: BaseAlgorithm
        make = {"ppo": self._ppo, "sac": self._sac}[settings.method]
        self._algorithm, hidden, last = make(settings, seed)
        self._squashed = isinstance(self._algorithm, SAC)
        self._algorithm.set_logger(Logger(None, []))
        self._layers = [*(each for each in hidden if isinstance(each, nn.Linear)), last]
        hidden.insert(0, _Unprivileged())
        self._actor = nn.Sequential(hidden, last)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)

    def fit_gains(self, seen: Floats, gains: Floats) -> None:
        """Before it learns: by regression, to give these ``gains`` on these unscaled observations, and no offsets."""
        device = self._algorithm.device
        inputs = torch.tensor(self.environment.scaled(seen), device=device)
        wanted = torch.tensor(np.arctanh(gains) if self._squashed else gains, dtype=torch.float32, device=device)
        optimiser = torch.optim.AdamW(self._actor.parameters(), lr=2e-3, weight_decay=0.5, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _FITTING_STEPS)
        for rows in torch.randint(len(inputs), (_FITTING_STEPS, _FITTING_BATCH), device=device):
            loss = nn.functional.mse_loss(self._actor(inputs[rows])[:, -GAINS:], wanted[rows])
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()

    def learn(self, may_go_on: Callable[[], bool]) -> int:
        """For one update, and returns the steps that it took."""
        before = self._algorithm.num_timesteps
        self._algorithm.learn(
            self.steps_per_update, lambda *_: may_go_on(), reset_num_timesteps=False, log_interval=10**9
        )
        if isinstance(self._algorithm, SAC):  # it now has something to replay
            self._algorithm.gradient_steps = max(self.environment.num_envs // _STEPS_PER_GRADIENT, 1)
        return self._algorithm.num_timesteps - before

    def curve_point(self, steps: int) -> CurvePoint | None:
        """None until an episode has ended."""
        if not self.environment.ended:
            return None
        reward, success = np.mean(self.environment.ended, axis=0).round(4).tolist()
        return CurvePoint(steps, reward, success)

    def network(self) -> ResidualNetwork:
        """The actor's mean, as it is now."""
        scales = self.scales
        (weights, biases), *later = [(_array(each.weight), _array(each.bias)) for each in self._layers]
        layers = [(weights[:, :-PRIVILEGED], biases), *later]
        seen = slice(-PRIVILEGED)
        return ResidualNetwork(scales.centre[seen], scales.gain[seen], layers, scales.reach, self._squashed)

    def state(self) -> Arrays:
        """The networks and their optimisers. SAC's replay buffer is left out, and fills again."""
        arrays = {f"policy.{name}": _array(each) for name, each in self._algorithm.policy.state_dict().items()}
        for which, optimiser in enumerate(self._optimisers):
            for index, moments in optimiser.state_dict()["state"].items():
                arrays |= {f"optimiser.{which}.{index}.{name}": _array(each) for name, each in moments.items()}
        return arrays

    def restore(self, arrays: Arrays) -> None:
        def tensors(prefix: str) -> dict[str, Tensor]:
            return {name: torch.tensor(each) for name, each in under(prefix, arrays).items()}

        self._algorithm.policy.load_state_dict(tensors("policy."))
        for which, optimiser in enumerate(self._optimisers):
            moments: dict[int, dict[str, Tensor]] = {}
            for key, values in tensors(f"optimiser.{which}.").items():
                index, name = key.split(".")
                moments.setdefault(int(index), {})[name] = values
            optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})

    def _ppo(self, settings: LearnerSettings, seed: int) -> tuple[PPO, nn.Sequential, Any]:
        ppo = PPO(
            "MlpPolicy",
            self.environment,
            learning_rate=3.6e-4,
            n_steps=self.steps_per_update // self.environment.num_envs,
            batch_size=self.steps_per_update // _MINIBATCHES,
            n_epochs=6,
            gamma=settings.discount,
            gae_lambda=0.9,
            target_kl=0.04,
            max_grad_norm=1.0,
            policy_kwargs={
                "net_arch": _WIDTHS,
                "log_std_init": math.log(_NOISE),
                "optimizer_kwargs": {"fused": True},
            },
            seed=seed,
        )
        self._optimisers = [ppo.policy.optimizer]
        return ppo, ppo.policy.mlp_extractor.policy_net, ppo.policy.action_net

    def _sac(self, settings: LearnerSettings, seed: int) -> tuple[SAC, nn.Sequential, Any]:
        sac = _CautiousSac(
            "MlpPolicy",
            self.environment,
            learning_rate=1e-3,
            buffer_size=min(_REPLAY_NUMBERS // len(self.scales.centre), 200_000),
            learning_starts=0,  # or it would begin with actions from all over the reach
            gamma=settings.discount,
            gradient_steps=0,
            n_steps=3,
            tau=0.02,
            ent_coef=0.001,
            policy_kwargs={"net_arch": _WIDTHS, "activation_fn": nn.Tanh, "optimizer_kwargs": {"fused": True}},
            seed=seed,
        )
        spread: Any = sac.actor.log_std
        nn.init.zeros_(spread.weight)
        nn.init.constant_(spread.bias, math.log(_NOISE))
        self._optimisers = [sac.actor.optimizer, sac.critic.optimizer]
        return sac, sac.actor.latent_pi, sac.actor.mu


def _array(tensor: Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy().copy()
