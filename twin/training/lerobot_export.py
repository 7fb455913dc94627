"""Exports a LeRobot ACT checkpoint to ONNX, with its normalisation: ``python lerobot_export.py REQUEST.json``.

It runs in whichever environment has LeRobot, and so imports nothing of twindeck's. The request names the checkpoint,
the graph to write, and a file of probes. Beside them it writes what LeRobot itself answers to those probes.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_pre_post_processors

_OPSET = 17


class WholePolicy(torch.nn.Module):
    """From what the dataset has to the chunk of actions, in the dataset's units."""

    def __init__(self, folder: str, names: list[str]) -> None:
        super().__init__()
        config = PreTrainedConfig.from_pretrained(folder)
        config.device = "cpu"
        config.pretrained_backbone_weights = None  # the checkpoint has them, and they would be downloaded
        config.temporal_ensemble_coeff = None
        config.n_action_steps = config.chunk_size
        self.policy = ACTPolicy.from_pretrained(folder, config=config, strict=True)
        on_cpu = {"device_processor": {"device": "cpu"}}
        self.before, self.after = make_pre_post_processors(
            config, folder, preprocessor_overrides=on_cpu, postprocessor_overrides=on_cpu
        )
        self.names = names

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.after(self.policy.predict_action_chunk(self.before(dict(zip(self.names, inputs, strict=True)))))

    def step_by_step(self, *inputs: torch.Tensor) -> torch.Tensor:
        """The chunk, as LeRobot's own control loop gets it."""
        self.policy.reset()
        batch = self.before(dict(zip(self.names, inputs, strict=True)))
        return torch.cat([self.after(self.policy.select_action(batch)) for _ in range(self.policy.config.chunk_size)])


def as_given(values: Any) -> torch.Tensor:
    """A picture is (height, width, 3) in bytes."""
    tensor = torch.from_numpy(values)
    return (tensor.permute(2, 0, 1) / 255 if values.dtype == np.uint8 else tensor.float())[None]


def export(request: dict[str, str]) -> None:
    probes = dict(np.load(request["probes"]))
    policy = WholePolicy(request["checkpoint"], list(probes)).eval()
    cases = [tuple(map(as_given, each)) for each in zip(*probes.values(), strict=True)]
    with torch.no_grad():
        np.save(request["answers"], np.array([policy.step_by_step(*each).numpy() for each in cases]))
        names = {"input_names": list(probes), "output_names": ["action"]}
        torch.onnx.export(policy, cases[0], request["graph"], opset_version=_OPSET, dynamo=False, **names)  # type: ignore[arg-type]


if __name__ == "__main__":
    export(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
