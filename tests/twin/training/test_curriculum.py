import numpy as np
import small_walker

from twindeck.twin.physics.model import Model
from twindeck.twin.training.curriculum import Curriculum, other_scenarios
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.world.scenario import Scenario, Start


def test_a_fault_grows_to_a_little_beyond_its_size_and_takes_the_place_of_its_range():
    model = Model.load("push")
    case = Scenario("late", "incident", {"latency": 200}, start=Start(model.cell.task.home))
    curriculum = Curriculum(Randomisation.read(None), [case], other_scenarios(model, steered=False))
    for progress in (0.5, 1):
        random = np.random.default_rng(0)
        drawn = [curriculum.drawn(model, random, progress) for _ in range(150)]
        late = [(each, conditions) for each, conditions in drawn if each.changes.get("latency", 0) > 55 * progress]
        assert 75 < len(late) < 115
        assert 220 * progress < max(each.changes["latency"] for each, _ in late) <= 250 * progress
        assert {conditions.command_delay for _, conditions in late} == {progress * model.drive.delay}
        assert 0 < sum(each.start is not None for each, _ in drawn) < 20
        assert len({each.name for each, _ in drawn}) > 10


def test_a_payload_on_one_limb_is_never_joined_by_a_push_on_another(tmp_path):
    model = small_walker.small_walker(tmp_path)
    others = other_scenarios(model, steered=True)
    assert not any(each.stop for each in others) and "steered" in {each.name for each in others}
    case = Scenario("load", "incident", {"payload": {"value": 1, "on": "fl_knee"}})
    random = np.random.default_rng(0)
    scenarios = [Curriculum(Randomisation([]), [case], others).drawn(model, random, 1)[0] for _ in range(150)]
    assert {tuple(each.changes) for each in scenarios if each.name == "pushed"} == {("payload",), ("push",)}
