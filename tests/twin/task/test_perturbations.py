import msgspec
import numpy as np
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from twindeck.twin.errors import WrongValue
from twindeck.twin.physics.look import CameraChange
from twindeck.twin.task.perturbations import TARGETS, Perturbation, parsed, spelled
from twindeck.twin.world.conditions import Conditions, perturbed

NUMBERS = st.floats(0.1, 1) | st.floats() | st.integers()
VALUES = NUMBERS | st.lists(NUMBERS, max_size=3) | st.booleans() | st.text("ab", max_size=2)
TABLES = st.fixed_dictionaries({"value": VALUES}, optional=dict.fromkeys(["on", "direction", "at"], VALUES))


@seed(1)
@given(st.dictionaries(st.sampled_from([*TARGETS, "lag"]), VALUES | TABLES, max_size=2))
def test_any_table_is_refused_by_name_or_comes_back_from_its_file(changes):
    try:
        found = parsed(changes)
    except WrongValue as error:
        assert error.key.split(".")[0] in changes
    else:
        assert set(parsed(msgspec.toml.decode(msgspec.toml.encode(spelled(found))))) == set(found)
        assert all(each.kind.low <= each.ends[0] <= each.ends[1] <= each.kind.high for each in found)


def differs(new, old):
    return new != old if old == () else np.any(np.not_equal(new, old))


@pytest.mark.parametrize("target", [name for name, kind in TARGETS.items() if not kind.of_base])
def test_a_perturbation_changes_its_own_conditions_alone_and_a_neutral_one_nothing(demo, target):
    random = np.random.default_rng(1)
    base = Conditions(encoder_noise=1.0, velocity_noise=1.0, perception_noise=1.0)
    kind = TARGETS[target]

    def changed(each):
        now = perturbed(base, [each], demo.arm, ["a", "b"], random)
        assert now.command_delay >= 0 and now.perception_delay >= 0
        cameras = [(camera, CameraChange(seed=camera.seed)) for camera in now.look.cameras]
        pairs = (now, base), (now.look, base.look), *cameras
        names = {name for new, old in pairs for name, value in vars(new).items() if differs(value, getattr(old, name))}
        return names - {"look", "cameras"}

    for ends in np.sort(random.uniform(kind.low, kind.high, (20, 2))).tolist():
        each = Perturbation(target, tuple(ends))
        assert changed(each) == set(kind.fields) or (kind.unit == "ms" and ends[0] < 0)
        assert changed(each.scaled(0)) == set()
        assert each.scaled(1).ends == pytest.approx(ends) and each.scaled(1e3).ends[1] <= kind.high
