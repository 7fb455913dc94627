from types import SimpleNamespace

import pytest
from small_walker import small_walker
from two_arm_cell import monitored

from twindeck.console.model.demo_faults import demo_kinds, demo_size
from twindeck.console.model.tour import Tour
from twindeck.twin.physics.model import Model


@pytest.mark.parametrize(("cell", "toured"), [("pick", True), ("push", True), ("so101", False)])
def test_a_demo_load_is_reported_but_does_not_hold_the_robot_and_the_tour_needs_a_calibration(cell, toured):
    model = Model.load(cell)
    session = SimpleNamespace(store=monitored(model, [], simulated=True), arm=model.arm, operator=object())
    load = demo_size(session, "payload")
    assert Tour(session).is_possible == toured
    assert 3 * model.healthy.noise.payload < load < model.cell.safety.unexpected_load / 2 if toured else 0 < load < 0.1


def test_the_demo_faults_suit_the_kind_of_robot(tmp_path):
    models = Model.load("pick"), Model.load("station"), small_walker(tmp_path)
    arm, wheeled, walker = (SimpleNamespace(arm=each.arm, store=SimpleNamespace(cell=each.cell)) for each in models)
    assert demo_kinds(wheeled).keys() - demo_kinds(arm).keys() == {"floor_friction", "traction"}
    assert {"weak_motor", "slope"} <= demo_kinds(walker).keys() and "part_offset" not in demo_kinds(walker)
    assert (demo_size(walker, "payload"), demo_size(walker, "latency")) == (1.4, 20)


def test_faults_of_pictures_and_objects_are_offered_only_where_there_are_some(tmp_path):
    seeing = small_walker(tmp_path, more='cameras = [{ name = "eye", kind = "simulated", position = [1, 1, 1] }]')
    for model, offered in (Model.load("so101"), set()), (seeing, {"picture_blur"}):
        kinds = demo_kinds(SimpleNamespace(arm=model.arm, store=SimpleNamespace(cell=model.cell)))
        assert kinds.keys() & {"picture_blur", "part_offset", "chessboard"} == offered
