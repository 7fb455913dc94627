import gymnasium
import numpy as np
import pytest
import reaching_cell
import small_walker
import torch
from gymnasium.spaces import Box
from gymnasium.utils.env_checker import check_env

from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.registry import find_version
from twindeck.twin.task.checking import checked_model
from twindeck.twin.training.bundling import add_policy
from twindeck.twin.training.environment import CellEnv
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.scenario_files import add_scenario

NOTHING = np.zeros(0)


def test_pick_has_its_released_spaces_and_a_good_policy_earns_its_reward():
    environment = gymnasium.make("twindeck/Pick-v0", robot="demo", curriculum=2)
    assert environment.observation_space == Box(-100.0, 100.0, (19,), np.float32)
    assert environment.action_space == Box(-1.0, 1.0, (5,), np.float32)
    check_env(environment.unwrapped)
    policy, (seen, nominal), done, rewards = Bundle(find_version("v2").data()), environment.reset(seed=1), False, []
    while not done:
        action = policy.act({"#0": seen.astype(float)}, NOTHING).actions[0].clip(-1, 1)
        seen, reward, done, late, _ = environment.step(action.astype("f4"))
        rewards.append(reward)
        assert not late
    halfway, calibrated = (environment.reset()[1] for _ in range(2))
    assert sum(rewards) == rewards[-1] == 1
    assert [each["progress"] for each in (nominal, halfway, calibrated)] == [0, 0.5, 1]
    assert nominal["conditions"].perception_delay == 0 < calibrated["conditions"].perception_delay


@pytest.mark.parametrize(("cell", "joints"), [("pick", 7), ("push", 6)])
def test_with_no_manifest_a_cell_goes_from_its_state_to_joint_targets(cell, joints):
    environment = gymnasium.make("twindeck/Cell-v0", robot=cell)
    check_env(environment.unwrapped)
    assert environment.observation_space.shape == (3 * joints + 7,)
    assert environment.action_space == Box(-1.0, 1.0, (joints,), np.float32)


def test_a_hand_passes_the_checker_with_its_manifest_and_without(shared, tmp_path, request):
    examples = request.config.rootpath / "docs/examples/leap"
    cell = (examples / "cell.toml").read_text().replace('"scene.xml"', f'"{shared}/policies/leap/scene.xml"')
    (tmp_path / "cell.toml").write_text(cell)
    for manifest, observed in ((examples / "policy.toml", 57), (None, 62)):
        environment = gymnasium.make("twindeck/Cell-v0", robot=tmp_path / "cell.toml", manifest=manifest)
        check_env(environment.unwrapped)
        assert (environment.observation_space.shape, environment.action_space.shape) == ((observed,), (16,))


def test_standing_still_earns_the_tasks_reward_terms_until_time_is_up():
    manifest = {
        "rate": 10,
        "inputs": {"joints": {"quantities": ["joint_position"], "history": 3, "centre": 1}, "gap": "to_mark"},
        "actions": [{"type": "position_increment", "scale": 0.05}],
    }
    environment = gymnasium.make("twindeck/Cell-v0", robot="push", manifest=manifest)
    check_env(environment.unwrapped)
    seen, _ = environment.reset(seed=0, options={"progress": 0})
    assert seen["joints"].shape == (3, 6) and seen["joints"][:, -1] == pytest.approx(0.9 - 1, abs=0.01)
    steps = [environment.step(np.zeros(6, "f4")) for _ in range(60)]
    assert [each[1] for each in steps] == pytest.approx([-np.linalg.norm(seen["gap"])] * 60, abs=1e-4)
    assert [each[2:4] for each in steps] == [(False, False)] * 59 + [(False, True)]


def test_a_versions_own_graph_succeeds_on_what_the_environment_gives():
    environment = CellEnv("push", manifest="push-v2")
    policy, (seen, _), done = Bundle(find_version("push-v2").data()), environment.reset(seed=0), False
    while not done:
        raw = {name: seen[name] * each.scale + each.centre for name, each in policy.manifest.inputs.items()}
        seen, reward, done, late, about = environment.step(policy.act(raw, NOTHING).actions[0])
        assert not late
    assert about["is_success"] and reward > 0.9


@pytest.mark.slow
def test_a_module_of_the_environments_shapes_is_added_with_its_manifest():
    environment = CellEnv("push")
    module = torch.nn.Linear(*environment.observation_space.shape, *environment.action_space.shape)
    assert add_policy(module, "mine", robot="push", **environment.manifest).manifest.actions[0].clip == 1


def test_randomisation_comes_from_a_file_and_is_centred_on_the_calibration(tmp_path, demo):
    (ranges := tmp_path / "ranges.toml").write_text(
        "format = 1\ndelay = [100, 100]\nsize = [0.5, 0.5]\npart_mass = [2, 2]"
    )
    seen, about = gymnasium.make("twindeck/Pick-v0", randomisation=ranges).reset(seed=0)
    assert about["conditions"].command_delay == pytest.approx(demo.drive.delay + 0.1)
    assert about["conditions"].object_mass == (2,)
    assert seen[2] + seen[9] == pytest.approx(0.01, abs=0.006), "the part's height"
    ranges.write_text("mass = [2, 1]")
    with pytest.raises(InputError, match="lower end"):
        CellEnv(randomisation=ranges)
    ranges.write_text("format = 2\npayload = [1, 2]")
    assert 1 < CellEnv(randomisation=ranges).reset(seed=0)[1]["conditions"].payload < 2
    for text, why in (("payload = 1", "without format = 2"), ("format = 2\npush = 1", "line 2, push: only a scenario")):
        ranges.write_text(text)
        with pytest.raises(InputError, match=why):
            CellEnv(randomisation=ranges)


def test_a_mistake_in_a_manifest_is_named():
    with pytest.raises(InputError, match="there is no quantity 'part_offset'"):
        gymnasium.make(
            "twindeck/Pick-v0",
            robot="push",
            manifest={"rate": 5, "inputs": {"a": "part_offset"}, "actions": [{"type": "position"}]},
        )
    with pytest.raises(InputError, match="needs a manifest with inputs and actions"):
        CellEnv("push", manifest={"rate": 5, "inputs": {"a": "to_mark"}})


def test_a_walker_is_an_environment_in_which_its_actions_count(tmp_path):
    cell = small_walker.write_cell(tmp_path, small_walker.TASK + 'rewards.ahead = "base_velocity[0]"')
    trot = small_walker.trot()
    returns = []
    for share in (1, 0):
        env = gymnasium.make("twindeck/Cell-v0", robot=cell, manifest="trot")
        observation, _ = env.reset(seed=0, options={"progress": 0})
        returns.append(0)
        ended = False
        while not ended:
            action = share * trot.act({"obs": observation}, np.zeros(0)).actions[0]
            observation, reward, terminated, truncated, info = env.step(action.astype(np.float32))
            returns[-1] += reward
            ended = terminated or truncated
        assert (truncated, info["is_success"]) == (bool(share), bool(share))
    assert returns[0] > 15 and abs(returns[1]) < 2
    plain = gymnasium.make("twindeck/Cell-v0", robot=cell)
    assert plain.reset(seed=0)[0].shape == (48,) and plain.action_space.shape == (12,)


@pytest.mark.parametrize(
    ("more", "pays"),
    [
        ("", False),
        ('reward = "dense"', True),
        ('rewards.late = "-time"', True),
        ('rewards.late = "-time"\nreward = "sparse"', False),
    ],
)
def test_a_dense_reward_pays_at_each_step_and_a_sparse_one_does_not(tmp_path, more, pays):
    cell = reaching_cell.write_cell(tmp_path)
    cell.write_text(cell.read_text() + more)
    environment = CellEnv(cell)
    environment.reset(seed=0)
    assert [environment.step(np.zeros(2, "f4"))[1] < 0 for _ in range(3)] == [pays] * 3


def test_a_walkers_actions_take_effect_just_when_its_bundles_do(tmp_path):
    cell = small_walker.write_cell(tmp_path)
    trot = small_walker.trot()
    (ranges := tmp_path / "ranges.toml").write_text("format = 2")
    environment = CellEnv(cell, ranges, manifest="trot")
    observation, _ = environment.reset(seed=0)
    for _ in range(50):
        observation, *_ = environment.step(trot.act({"obs": observation}, NOTHING).actions[0])
    random = gymnasium.utils.seeding.np_random(0)[0]
    runner = RolloutRunner(PackedTwin.of(checked_model(cell)), "mujoco")
    trial = runner.begin(trot, Scenario("nominal", "nominal"), int(random.integers(2**62)))
    trial.advance(round(environment._runner.world.time / 0.01))
    assert runner.world.simulation.position == pytest.approx(environment._runner.world.simulation.position, abs=1e-4)


def test_the_librarys_incidents_are_in_it_if_they_are_asked_for(tmp_path):
    cell = reaching_cell.write_cell(tmp_path)
    add_scenario(Scenario("late", "incident", {"latency": 500}, required=0.8))
    for incidents in (False, True):
        environment = CellEnv(cell, incidents=incidents)
        delays = [environment.reset(seed=seed)[1]["conditions"].command_delay for seed in range(6)]
        assert (max(delays) > 0.15) == incidents
    while not any(environment.step(np.zeros(2, "f4"))[2:4]):
        pass
    with pytest.raises(InputError, match="reset the environment first"):
        environment.step(np.zeros(2, "f4"))
