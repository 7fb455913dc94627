from types import SimpleNamespace

import pytest
from two_arm_cell import monitored

from twindeck.console.model.demo_faults import demo_size
from twindeck.console.model.tour import Tour
from twindeck.twin.physics.model import Model


@pytest.mark.parametrize(("cell", "toured"), [("pick", True), ("push", True), ("so101", False)])
def test_a_demo_load_is_reported_but_does_not_hold_the_robot_and_the_tour_needs_a_calibration(cell, toured):
    model = Model.load(cell)
    session = SimpleNamespace(store=monitored(model, [], simulated=True), arm=model.arm, operator=object())
    load = demo_size(session, "payload")
    assert Tour(session).is_possible == toured
    assert 3 * model.healthy.noise.payload < load < model.cell.safety.unexpected_load / 2 if toured else 0 < load < 0.1
