import numpy as np
import pytest

from twindeck.comms.messages import Decision
from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import open_cell
from twindeck.twin.logs.recording import Recording
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.training.recorded_episodes import examples_in


def own_policies(cell):
    model, versions = open_cell(cell)
    blind = [each for each in versions if not each.manifest.cameras]
    return model, *(Bundle(each.data()) for each in blind[:2])


def test_a_takeover_becomes_corrections_and_an_unaided_episode_a_success(takeover):
    model, _, policy = own_policies("demo")
    corrections, successes = examples_in([takeover], model, policy)
    assert 15 < len(corrections) < 23, "a second of jogging, without the pause before it"
    assert np.median(corrections.actions[:, 0], axis=0) == pytest.approx([0, 0.2, 0, 0, -1], abs=0.01)
    assert successes.inputs.shape[1] == 19 and 30 < len(successes) < 80


def test_a_recorded_success_gives_the_inputs_and_actions_that_the_policy_had(pushes):
    model, other, driver = own_policies("push")
    _, successes = examples_in([pushes], model, driver)
    decisions = [each for each in Recording(pushes) if isinstance(each, Decision)][:10]
    assert successes.actions.shape[1:] == (8, 5)
    for row, chunk, decision in zip(successes.inputs[::2], successes.actions[::2], decisions, strict=False):
        assert chunk[:2] == pytest.approx(np.array([decision.mean, decision.chunk[0]]))
        answer = driver.act({"joints": row[:10], "scene": row[10:]}, np.zeros(0))
        assert answer.actions[0] == pytest.approx(decision.mean, abs=0.01)
    _, from_commands = examples_in([pushes], model, other)
    assert 0 < np.abs(from_commands.actions - successes.actions).mean() < 0.02


def test_failures_teach_nothing(twindeck, tmp_path):
    twindeck("sim", "--cell", "push", "--record", log := tmp_path / "a.mcap", "--seconds", 7, "--fault", "latency=400")
    assert twindeck("info", log, "--json").json["episodes"]
    assert [*map(len, examples_in([log], *own_policies("push")[:2]))] == [0, 0]


def test_a_recording_of_another_robot_is_refused(pushes):
    with pytest.raises(InputError, match="other joints"):
        examples_in([pushes], *own_policies("demo")[:2])
