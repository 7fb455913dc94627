import numpy as np
import picture_policies
import pytest
import reaching_cell
from onnx import TensorProto, helper, numpy_helper

from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle, pack
from twindeck.twin.policy.fit import check_fit
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.policy.observer import observer_for
from twindeck.twin.policy.picture_inputs import still
from twindeck.twin.policy.residual import CLIP, GAINS, ResidualLayout, ResidualNetwork
from twindeck.twin.task.checking import checked_model

STATE = {"quantities": ["joint_position"], "centre": [0.1, 0.2], "scale": 0.5}


def parent(nodes, inputs, outputs, kind=TensorProto.FLOAT, opset=17, ir=9, constants=(), given=None, **keys):
    ends = [
        [helper.make_tensor_value_info(name, kind, shape) for name, shape in each.items()] for each in (inputs, outputs)
    ]
    graph = helper.make_graph([helper.make_node(*each) for each in nodes], "parent", *ends, list(constants))
    data = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=ir).SerializeToString()
    fields = {"name": "parent", "rate": 20, "inputs": given or {"#0": STATE}, "actions": [{"type": "position"}]}
    return Bundle(pack(manifest_from(fields | keys), data, b"weights"))


NEGATES = [("Neg", ["x"], ["y"])]
PARENTS = {
    "doubles": lambda: parent(NEGATES, {"x": [1, 2]}, {"y": [1, 2]}, TensorProto.DOUBLE),
    "halves": lambda: parent([("Identity", ["x"], ["y"])], {"x": [1, 2]}, {"y": [1, 2]}, TensorProto.FLOAT16),
    "no batch": lambda: parent(NEGATES, {"x": [2]}, {"y": [2]}),
    "open sizes": lambda: parent(NEGATES, {"x": ["n", "m"]}, {"y": ["n", "m"]}),
    "an old graph that lists its weights as inputs": lambda: parent(
        [("Mul", ["x", "w"], ["y"])],
        {"w": [2], "x": [1, 2]},
        {"y": [1, 2]},
        opset=7,
        ir=3,
        constants=[numpy_helper.from_array(np.array([2, 3], "f4"), "w")],
    ),
    "places from the end, a spread and a memory": lambda: parent(
        [("Add", ["x", "h"], ["next"]), ("Abs", ["x"], ["spread"]), ("Neg", ["next"], ["y"])],
        {"h": [1, 2], "x": [1, 2]},
        {"next": [1, 2], "spread": [1, 2], "y": [1, 2]},
        given={"#-1": STATE},
        output="#-1",
        memory={"#0": "#0"},
    ),
    "it remembers its own action": lambda: parent(
        [("Add", ["x", "h"], ["y"])], {"x": [1, 2], "h": [1, 2]}, {"y": [1, 2]}, memory={"h": "#0"}
    ),
    "a history as a chunk": lambda: parent(
        NEGATES, {"x": [1, 3, 2]}, {"y": [1, 3, 2]}, given={"x": STATE | {"history": 3}}
    ),
}


def drawn_network(layout, random, squashed):
    size, count = layout.parent.size, layout.feature_count
    layers = [
        (random.normal(0, 0.3, (8, count)), random.normal(size=8)),
        (random.normal(size=(size + GAINS, 8)), np.ones(size + GAINS)),
    ]
    return ResidualNetwork(
        random.normal(size=count), random.uniform(0, 9, count), layers, random.random(size), squashed
    )


def added(layout, network, features):
    (first, first_biases), (last, last_biases) = network.layers
    hidden = np.tanh(first @ ((features - network.centre) * network.gain).clip(-CLIP, CLIP) + first_biases)
    values = last @ hidden + last_biases
    outputs = np.tanh(values) if network.squashed else values.clip(-1, 1)
    return layout.offsets(outputs[None], features[None], network.centre, network.reach)


def improved(frozen, model, squashed=False, pictures=None, tolerance=1e-4):
    """The bundle with a random residual, once it has been seen to add just that to its parent's every answer."""
    random = np.random.default_rng(0)
    layout = ResidualLayout(frozen, 3, model)
    network = drawn_network(layout, random, squashed)
    made = Bundle(layout.bundle(network, name="child"))
    check_fit(made, model.arm, model.cell.task, model.cell.cameras)
    assert (made.manifest.parent, made.steps, made.weights) == (frozen.hash, frozen.steps, b"")
    sizes = observer_for(model.arm.mjcf, model.cell.task, layout.manifest.inputs, frozen.size).sizes
    memory = np.zeros(0)
    for _ in range(3):
        inputs = {
            name: random.normal(size=sum(sizes[name]) * each.history) for name, each in layout.manifest.inputs.items()
        }
        own = frozen.act(inputs | (pictures or {}), memory)
        answer = made.act(dict(zip(made.manifest.inputs, inputs.values(), strict=True)) | (pictures or {}), memory)
        features = layout.features(inputs, own.actions)
        assert features[layout.first_action] == pytest.approx(own.actions[0])
        assert answer.actions == pytest.approx(own.actions + added(layout, network, features), abs=tolerance)
        assert answer.spread == pytest.approx(own.spread) and answer.memory == pytest.approx(own.memory)
        memory = own.memory
    return made


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return checked_model(reaching_cell.write_cell(tmp_path_factory.mktemp("reach")))


@pytest.mark.parametrize("kind", PARENTS)
def test_any_graph_gets_a_residual_and_then_another(kind, model):
    tolerance = 0.05 if kind == "halves" else 1e-4
    improved(improved(PARENTS[kind](), model, tolerance=tolerance), model, squashed=True, tolerance=tolerance)


def test_a_policy_that_takes_pictures_keeps_them():
    frozen = Bundle(picture_policies.push_policy().data)
    picture = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)
    made = improved(frozen, Model.load("push"), pictures=still(frozen.manifest, {"front": picture}))
    assert made.manifest.cameras == ("front",)


def test_the_gains_take_an_action_back_to_its_usual_one_or_to_the_last_as_far_as_the_reach(model):
    layout = ResidualLayout(PARENTS["no batch"](), 3, model)
    observer = observer_for(model.arm.mjcf, model.cell.task, layout.manifest.inputs, 2)
    state = observer.observe(*np.zeros((4, 2)), None, np.array([0.3, 0.4]), 0.0)
    inputs = {name: np.tile(state[name], each.history) for name, each in layout.manifest.inputs.items()}
    features = layout.features(inputs, action := np.array([[0.5, 2.0]]))[None]
    usual = np.full(layout.feature_count, 0.1)
    for outputs, total in (([0, 0, -1, 0], [0.1, 1]), ([0, 0, 0, -1], [0.3, 1]), ([1, -0.5, 0, 0], [1.5, 1.5])):
        assert action[0] + layout.offsets(np.array([outputs]), features, usual, np.ones(2))[0] == pytest.approx(total)
