import hashlib
import math
from pathlib import Path

import numpy as np
import pytest

from twindeck.twin.physics.learned_friction import LearnedFriction, remembered
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration

FILES = Path(__file__).parent


def test_stored_weights_keep_their_meaning():
    model = Model.load("so101").using(Calibration.read(FILES / "residual-1/calibration.json"))
    friction = LearnedFriction(model.residual.friction, model.arm.joints)
    memory = remembered(friction.blank_memory(), np.array([0.0005]))
    slow = math.exp(-0.04 / 0.2)
    expected = 0.1 + 0.2 * 0.9 + 0.3 * math.exp(-2) + 0.4 * slow + 0.5 * 0.9 * slow - 0.7 * 0.5 - 0.8 * 0.95
    assert friction.effort(np.ones(1), np.array([0.04]), np.array([-0.9]), memory) == pytest.approx([expected])
    assert [each.height for each in model.residual.surfaces[0].members] == [0.02, 0.021]


@pytest.mark.parametrize("name", ["1/calibration.json", "residual-1/calibration.json"])
def test_a_calibration_keeps_its_hash_with_or_without_one(name):
    assert Calibration.read(FILES / name).hash == hashlib.sha256((FILES / name).read_bytes()).hexdigest()
