"""What a graph gets of a camera's pictures."""

import tomllib

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto
from picture_policies import echo, echo_graph, push, push_policy

from twindeck.twin.errors import InputError, WrongValue
from twindeck.twin.policy.adaptation import ADAPTATION, Adaptation, Adapter, ColourStatistics
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.fit import check_fit
from twindeck.twin.policy.graph import Graph
from twindeck.twin.policy.manifest import PictureInput
from twindeck.twin.policy.manifest_draft import draft_manifest
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.policy.picture_format import PictureFormat
from twindeck.twin.policy.picture_inputs import still
from twindeck.twin.spec.validation import naming_lines

FRAMES = np.random.default_rng(0).integers(0, 256, (4, 10, 12, 3), np.uint8)
FIRST_TWO = FRAMES[:2] / 255
NOTHING = np.zeros(0)


def seen(bundle, **videos):
    return bundle.act({f"camera {name}": list(video) for name, video in videos.items()}, NOTHING).actions[0]


@pytest.mark.parametrize(
    ("shape", "keys", "expected"),
    [
        ([1, 3, 10, 12], {}, FIRST_TWO[0].transpose(2, 0, 1)),
        (["n", 10, 12, 3], {}, FIRST_TWO[0]),
        ([3, 10, 12], {}, FIRST_TWO[0].transpose(2, 0, 1)),
        (["n", 3, "h", "w"], {"size": [12, 10]}, FIRST_TWO[0].transpose(2, 0, 1)),
        (["n", "h", "w", 3], {"size": [12, 10], "colours": "bgr"}, FIRST_TWO[0, ..., ::-1]),
        ([1, 10, 12, 3], {"range": [-1, 1]}, 2 * FIRST_TWO[0] - 1),
        ([1, 10, 12, 3], {"centre": [0.1, 0.2, 0.3], "scale": [1, 2, 4]}, (FIRST_TWO[0] - [0.1, 0.2, 0.3]) / [1, 2, 4]),
        ([1, 6, 10, 12], {"history": 2}, FIRST_TWO.transpose(0, 3, 1, 2)),
        (["n", "t", 3, 10, 12], {"history": 2}, FIRST_TWO.transpose(0, 3, 1, 2)),
        ([1, 3, 2, 10, 12], {"history": 2}, FIRST_TWO.transpose(3, 0, 1, 2)),
        ([1, 2, 10, 12, 3], {"history": 2}, FIRST_TWO),
        ([1, 10, 12, 6], {"history": 2}, np.dstack(FIRST_TWO)),
        ([1, 2, 10, 12], {"history": 2}, FIRST_TWO @ [0.299, 0.587, 0.114]),
    ],
)
def test_the_graphs_own_shape_says_how_it_takes_pictures(shape, keys, expected):
    frames = FRAMES[: keys.get("history", 1)]
    assert seen(echo(shape, **keys), front=frames) == pytest.approx(expected.ravel(), abs=1e-5)


def test_an_input_of_bytes_gets_them_as_they_are():
    assert (seen(echo([1, 10, 12, 3], TensorProto.UINT8), front=FRAMES[:1]) == FRAMES[0].ravel()).all()


def test_cameras_that_share_an_input_take_turns_within_each_step():
    bundle = echo([1, 2, 2, 10, 12, 3], TensorProto.UINT8, ["left", "right"], history=2, stride=3)
    assert bundle.manifest.picture_steps == {"left": (-3, 0), "right": (-3, 0)}
    assert (seen(bundle, left=FRAMES[::2], right=FRAMES[1::2]) == FRAMES.ravel()).all()


def test_another_aspect_ratio_is_stretched_cropped_or_padded():
    wide = np.full((16, 32, 3), 200, np.uint8)
    wide[:, :8] = 100
    stretched, cropped, padded = (
        seen(echo([1, 8, 8, 3], TensorProto.UINT8, fit=fit), front=[wide]).reshape(8, 8, 3)[..., 0]
        for fit in ("stretch", "crop", "pad")
    )
    assert (stretched == [100] * 2 + [200] * 6).all() and (cropped == 200).all()
    assert (padded[2:6] == stretched[2:6]).all() and not padded[:2].any() and not padded[6:].any()
    assert [echo([1, 8, 9, 3], fit=fit).picture_size("front") for fit in ("stretch", "crop")] == [(9, 8), None]


@pytest.mark.parametrize(
    ("shape", "keys", "cause"),
    [
        ([1, 19], {}, "does not hold one picture"),
        ([1, 6, 10, 12], {}, "does not hold one picture"),
        ([1, 3, 10, 12], {"history": 3}, "does not hold 3 pictures"),
        ([1, 3, 3, 10, 12], {"history": 3}, "fits the layouts tchw"),
        ([1, 3, "h", "w"], {}, "any size"),
        ([1, 3, 10, 12], {"size": [10, 12]}, r"of the size \[12, 10\]"),
        ([1, 3, 10, 12], {"centre": [0.5, 0.5]}, "3 channels, and is normalised by 2"),
        ([1, 3, 10, 12], {"range": [1, 0]}, "lower end"),
        ([1, 6, 10, 12], {"history": 2, "stride": 256}, "last 256 steps"),
        ([1, 9, "h", "w"], {"history": 3, "size": [4096, 4096]}, "more than 50,000,000"),
    ],
)
def test_what_does_not_fit_or_could_mean_two_things_is_refused(shape, keys, cause):
    with pytest.raises(InputError, match=cause):
        echo(shape, **keys)


@given(st.lists(st.sampled_from([None, 1, 2, 3, 4, 6, 8, 9]), max_size=6), st.integers(1, 4))
def test_any_shape_is_either_filled_or_refused(dimensions, history):
    try:
        taken = PictureFormat(PictureInput("front", history, size=(8, 8)), dimensions)
    except InputError:
        return
    shape = taken.array(FRAMES[:history]).shape
    assert all(declared in (None, length) for declared, length in zip(dimensions, shape, strict=True))


@pytest.mark.parametrize(
    ("shape", "drafted"),
    [
        ([1, 3, 10, 12], {"camera": ""}),
        (["n", "h", "w", 3], {"camera": "", "size": [0, 0]}),
        ([1, 6, 10, 12], {"camera": "", "history": 2, "layout": "tchw"}),
    ],
)
def test_a_draft_knows_a_picture_when_it_sees_one(shape, drafted):
    assert tomllib.loads(draft_manifest(Graph(echo_graph(shape))))["pictures"] == {"image": drafted}


def test_a_camera_must_be_the_cells_and_its_name_alone_will_do():
    assert manifest_from({"name": "a", "rate": 10, "pictures": {"image": "top"}}).cameras == ("top",)
    model = push()
    check_fit(push_policy(), model.arm, model.cell.task, model.cell.cameras)
    with pytest.raises(InputError, match="has no camera 'front'; it has none"):
        check_fit(push_policy(), model.arm, model.cell.task)


def test_an_adapter_stands_in_front_of_any_graph_and_a_damaged_one_is_refused():
    bundle = echo([1, 10, 12, 3], TensorProto.UINT8)
    swapping = [[[-1, 0, 1], [0, 0, 0], [1, 0, -1], [0, 0, 0]]]
    plain = ColourStatistics((0, 0, 0), (1, 1, 1))
    data = msgspec.msgpack.encode(Adaptation(1, {"front": Adapter(plain, plain, swapping)}))
    adapted = Bundle(bundle.repacked(bundle.manifest, {ADAPTATION: data}))
    answer = adapted.act(still(adapted.manifest, {"front": FRAMES[0]}), NOTHING)
    assert (answer.actions[0] == FRAMES[0, ..., ::-1].ravel()).all() and adapted.hash != bundle.hash
    misshapen = msgspec.msgpack.decode(data)
    misshapen["adapters"]["front"]["layers"][0].pop()
    for damaged in data[:-9], msgspec.msgpack.encode(misshapen):
        with pytest.raises(InputError, match="not a policy bundle"):
            Bundle(bundle.repacked(bundle.manifest, {ADAPTATION: damaged}))


@pytest.mark.parametrize("keys", [{"range": [-1, 1]}, {"centre": 0.45, "scale": 0.22}, {"range": [0, 1]}])
def test_a_normalisation_that_bytes_cannot_hold_is_refused(keys):
    with pytest.raises(InputError, match="takes whole numbers"):
        echo([1, 10, 12, 3], TensorProto.UINT8, **keys)


def test_a_mistake_under_a_quoted_name_is_found_on_its_own_line(tmp_path):
    lines = ["rate = 5", '[pictures."images.front"]', 'camera = "front"', '[pictures."images.wrist"]', 'camera = "top"']
    (manifest := tmp_path / "policy.toml").write_text("\n".join(lines))
    with pytest.raises(InputError, match="line 4, "), naming_lines(manifest):
        raise WrongValue("there is no such camera", "pictures.images.wrist")
