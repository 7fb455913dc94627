import hashlib
import json
import math
import shutil
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_cells import BALLS, ROLLING, made_up_cell

from twindeck.resources import DEMO_CELL
from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.result_files import damaged_results, gate_results
from twindeck.twin.gate.rollout import Trials, run_trials
from twindeck.twin.gate.scenario_check import check_runnable
from twindeck.twin.world.default_scenarios import default_scenarios, gate_scenarios
from twindeck.twin.world.scenario import Scenario, Start
from twindeck.twin.world.scenario_files import add_scenario, library, stored
from twindeck.twin.world.scenario_migration import upgraded_file

FORMATS = Path(__file__).parents[2] / "formats/1"


def changes_in(model):
    return {one.name: {each.target: each.value for each in one.perturbations} for one in default_scenarios(model)}


def read(folder, text):
    (folder / "a.toml").write_text(text)
    return stored(folder)


def test_the_demos_scenarios_fit_its_arm_part_and_camera(demo):
    assert changes_in(demo) == {
        "nominal": {},
        "warm gears": {"friction": 0.85},
        **{f"part at {end} {axis}": {} for axis in "xy" for end in ("low", "high")},
        "large part": {"object_size": 1.06},
        "heavy part": {"object_mass": 8},
        "extra payload": {"payload": 1},
        "stiff joints": {"friction": 2},
        "knocked camera": {"camera_offset": 4},
        "noisy camera": {"camera_noise": 2},
        "slow camera": {"camera_delay": 60},
        "camera dropout": {"camera_dropout": 0.25},
        "late commands": {"latency": 50},
        "slow policy": {"policy_rate": 0.625},
    }


def test_another_cell_gets_only_what_makes_sense_there_at_its_own_scale(tmp_path):
    model = made_up_cell(tmp_path, task=ROLLING, scene=BALLS)
    found = changes_in(model)
    assert [name for name in found if " at " in name] == ["ball at low x", "ball at high x"]
    assert not [name for name in found if "camera" in name or "mark" in name]
    assert (found["extra payload"], found["heavy big box"]) == ({"payload": 0.06}, {"object_mass": 1.5})
    check_runnable(default_scenarios(model), model)
    seen = made_up_cell(tmp_path, task=ROLLING.replace("1.0\n", "1.0\ncamera_period = 0.1\n"), scene=BALLS)
    assert changes_in(seen)["knocked camera"] == {"camera_offset": 10}
    assert changes_in(seen)["slow camera"] == {"camera_delay": 200}


def test_a_mesh_is_not_resized(tmp_path):
    mesh = '<asset><mesh name="m" vertex="0 0 0 .1 0 0 0 .1 0 0 0 .1"/></asset>'
    scene = BALLS.replace('size="0.05"', 'type="mesh" mesh="m"')
    found = changes_in(made_up_cell(tmp_path, task=ROLLING, scene=scene, extra=mesh))
    assert "heavy ball" in found and "large big box" in found and "large ball" not in found


def test_an_added_scenario_may_not_take_a_defaults_name(demo):
    with pytest.raises(InputError, match="two scenarios are named 'heavy part'"):
        gate_scenarios(demo, [Scenario("heavy part", "nominal")])


@pytest.mark.parametrize(
    ("scenario", "why"),
    [
        ({"changes": {"object_mass": {"value": 2, "on": "cube"}}}, "no object 'cube', only part"),
        ({"area_of": "cube"}, "no object 'cube'"),
        ({"start": Start((0,) * 7, objects={"cube": (0, 0, 0, 1, 0, 0, 0)})}, "no object 'cube'"),
    ],
)
def test_a_scenario_for_an_object_that_is_gone_stops_the_gate(demo, scenario, why):
    with pytest.raises(InputError, match=why):
        check_runnable([Scenario("a", "boundary", **scenario)], demo)


def test_a_whole_state_comes_back_from_its_file():
    start = Start((1, 2), (3, 4), (5, 6), ((7, 8),), {"big box": tuple(range(13))}, (9,), 1.5, ("lifted",))
    scenario = Scenario(
        "mine", "incident", {"push": {"value": 5, "direction": (0, 1, 0)}, "payload": (0, 1)}, start=start
    )
    assert add_scenario(scenario).read_text().startswith("format = 2")
    assert library("any", "any") == [scenario]


def test_a_released_scenario_means_what_it_did_and_runs(demo):
    (scenario,) = stored(FORMATS / "home/scenarios")
    start = scenario.start
    assert start.command == (*start.position[:6], 0.032) and not start.velocity
    pose = 0.504, -0.27895, 0.02116, math.cos(0.1047), 0, 0, -math.sin(0.1047)
    assert start.objects_among(["part"]) == {"part": pytest.approx(pose)}
    without_its_cause = msgspec.structs.replace(scenario, changes={})
    bundle = DEMO_CELL.with_name("v2.bundle").read_bytes()
    assert run_trials(Trials(PackedTwin.of(demo), bundle, without_its_cause, [0]))[0].success


def test_the_released_keys_migrate_and_are_no_longer_written(tmp_path):
    text = 'scenario = [{ name = "a", kind = "boundary", area = [[0, 0.1], [0, 1]], changes = { %s } }]'
    old = text % "part_size = 1.1, part_mass = 2, part_offset = 3"
    (scenario,) = read(tmp_path, f"format = 1\n{old}")
    assert (scenario.changes, scenario.area[0]) == (
        {"object_size": 1.1, "object_mass": 2, "camera_offset": 3},
        (0, 0.1),
    )
    joints = text % 'friction = 2, friction_joint = "a", encoder_offset = 0.1, encoder_joint = "b"'
    (scenario,) = read(tmp_path, f"format = 1\n{joints}")
    assert scenario.changes == {"friction": {"value": 2, "on": "a"}, "encoder_offset": {"value": 0.1, "on": "b"}}
    with pytest.raises(InputError, match=r"line 2.*part_size: there is no such target; the targets are .*object_size"):
        read(tmp_path, f"format = 2\n{old}")


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ("start = { position = [0, 0], velocity = [0] }", "as many velocities and commands as positions"),
        ("start = { position = [0], objects.a = [0, 0, 0, 0, 0, 0, 0] }", "a quaternion"),
        ("changes.push = { value = 1, direction = [0, 0, 0] }", "a direction cannot be zero"),
        ("changes.payload = 101", "changes.payload: it must be from 0 to 100 kg"),
        ("changes.payload = [2, 1]", "lower end"),
        ("changes.payload = { value = 1, at = 2 }", "it takes value, on, and not at"),
        ("changes = { payload = 1, push = { value = 1, on = 'left' } }", "the same group"),
    ],
)
def test_a_wrong_scenario_is_explained(tmp_path, keys, why):
    with pytest.raises(InputError, match=why):
        read(tmp_path, f'format = 2\n[[scenario]]\nname = "a"\nkind = "nominal"\n{keys}')


KEYS = st.sampled_from(["changes", "start", "position", "grip", "part", "yaw", "part_size"])


@given(
    st.recursive(
        st.floats() | st.text(max_size=2), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=8
    )
)
def test_any_old_content_migrates_or_is_refused_in_words(scenarios):
    try:
        assert upgraded_file({"format": 1, "scenario": scenarios})["format"] == 2
    except InputError as error:
        assert error.key.startswith("scenario.")


def test_a_pass_of_the_first_format_opens_and_counts_for_nothing_even_with_its_settings(home):
    (path,) = shutil.copytree(FORMATS / "gates", home / "policies/gates").iterdir()
    content = json.loads(path.read_text()) | {"settings": {"task": "any"}, "checksum": ""}
    content["scenarios"][1]["scenario"]["changes"] = {"part_mass": 8}
    checksum = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    path.write_text(json.dumps(content | {"checksum": checksum}))
    (result,) = gate_results()
    assert (result.judgement.verdict, result.as_pass, damaged_results()) == ("pass", None, [])
    assert result.scenarios[1].scenario.changes == {"object_mass": 8}
