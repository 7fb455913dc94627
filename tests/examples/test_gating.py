"""The gate, on somebody else's policy."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper


def damage(source, copy):
    """Noise on every layer's weights, half as large as they are."""
    graph, random = onnx.load(source), np.random.default_rng(0)
    for tensor in graph.graph.initializer:
        weights = numpy_helper.to_array(tensor)
        if weights.ndim == 2 and min(weights.shape) > 1:
            noisy = weights + random.normal(0, weights.std() / 2, weights.shape)
            tensor.CopyFrom(numpy_helper.from_array(noisy.astype(weights.dtype), tensor.name))
    onnx.save(graph, copy)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize(("graph", "verdict"), [("policy.onnx", "pass"), ("damaged.onnx", "fail")])
def test_the_gate_fails_a_damaged_copy_of_the_leap_policy_and_not_a_sound_one(example, twindeck, graph, verdict):
    example("leap")
    damage("policy.onnx", "damaged.onnx")
    for name, file in (("theirs", "policy.onnx"), ("copy", graph)):
        assert twindeck("policy", "add", file, "--manifest", "policy.toml", "--name", name).status == 0
    assert twindeck("gate", "copy", "--against", "theirs", "--robot", "cell.toml", "--json").json["verdict"] == verdict
