import threading

import cv2
import numpy as np
import pytest

from twindeck.comms.messages import Picture
from twindeck.twin.cameras.simulated_camera import DELAY, SimulatedCameras
from twindeck.twin.errors import InputError
from twindeck.twin.faults import Fault
from twindeck.twin.logs.recording import Recording
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.optics import projected
from twindeck.twin.plant.plant import Plant
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.rendered_cameras import Exposure
from twindeck.twin.world.world import World


@pytest.fixture(scope="module")
def push():
    return Model.load("push")


def run(plant, seconds, after_tick=lambda: None):
    for _ in range(round(seconds / plant.period)):
        plant.read()
        plant.write(plant.home)
        after_tick()


def red(picture):
    return picture[..., 0] > 2 * picture[..., 1].astype(int) + 20


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
def test_the_block_is_seen_where_it_is_and_as_large_as_it_is(push, engine):
    areas = []
    for size in (1.0, 1.3):
        world = World(push.stock.mjcf, push.cell, Conditions(object_size=size), 3, engine=engine)
        world.prepare_episode()
        run(world, 0.01)
        block = red(world.picture("front"))
        middle = projected(push.camera("front"), world.simulation.scene.object_state("block")[None, :3])[0]
        assert np.argwhere(block).mean(axis=0)[::-1] == pytest.approx(middle, abs=2)
        areas.append(block.sum())
    assert areas[1] / areas[0] == pytest.approx(1.3**2, rel=0.06)


def test_the_plants_pictures_repeat_for_a_seed_and_have_flaws_that_the_twins_lack(push):
    first, again, other = (Plant(push, seed).picture("front").astype(int) for seed in (1, 1, 2))
    twin = World(push.stock.mjcf, push.cell, Conditions(), 1).picture("front")
    assert (first == again).all() and (first != other).mean() > 0.5 and 3 < np.abs(first - twin).mean() < 25


def test_a_frozen_picture_is_repeated_until_the_fault_ends(demo):
    plant = Plant(demo, 1, [Fault.parse("picture_frozen:wrist=0.05@0.01")])
    before = plant.picture("wrist", (64, 48))
    run(plant, 0.03)
    assert (plant.picture("wrist", (64, 48)) == before).all()
    assert (plant.picture("front") != plant.picture("front")).any()
    run(plant, 0.05)
    assert (plant.picture("wrist", (64, 48)) != before).any()


def test_a_moved_camera_keeps_its_direction_when_another_fault_begins(push):
    plant = Plant(push, 4)
    built = plant.conditions.look.placed(plant.cameras["front"]).position
    places = []
    for fault in ("camera_moved", 5, "front"), ("light_direction", 20, ""):
        plant.inject(*fault)
        run(plant, 0.004)
        places.append(plant.conditions.look.placed(plant.cameras["front"]).position)
    assert places[0] == places[1] and np.linalg.norm(np.subtract(places[0], built)) == pytest.approx(0.005)


@pytest.mark.parametrize("seed", range(4))
def test_a_new_object_is_in_view_and_stays_where_it_is(push, seed):
    plant = Plant(push, seed)
    before = plant.picture("front").astype(int)
    plant.inject("new_object", 40, "")
    masks = []
    for _ in range(2):
        run(plant, 0.01)
        masks.append(np.abs(plant.picture("front") - before).max(axis=2) > 20)
    assert masks[0].sum() > 800 and (masks[0] != masks[1]).sum() < 0.3 * masks[0].sum()


@pytest.mark.parametrize(("fault", "camera"), [("chessboard=20", "wrist"), ("chessboard:tool=35", "front")])
def test_a_chessboard_is_put_where_a_camera_can_find_it(demo, fault, camera):
    plant = Plant(demo, 0, [Fault.parse(fault)])
    run(plant, 0.004)
    assert cv2.findChessboardCornersSB(plant.picture(camera), (9, 6))[0]


@pytest.mark.parametrize(
    ("cell", "fault", "cause"),
    [
        ("push", "picture_blur:top=2", "there is no camera 'top'; the cameras are front"),
        ("push", "texture:carpet=20", "there is no body or geom 'carpet'"),
        ("push", "chessboard:foot=20", "there is no body or site 'foot'"),
        ("so101", "light_level=0.5", "this cell has no camera"),
    ],
)
def test_a_visual_fault_that_could_not_show_is_refused(cell, fault, cause):
    with pytest.raises(InputError, match=cause):
        Plant(Model.load(cell), 0, [Fault.parse(fault)])


def test_pictures_come_at_their_rate_and_late_with_the_time_that_they_show(push):
    plant = Plant(push, 0)
    cameras, arrivals = SimulatedCameras(plant), []
    run(plant, 0.3, lambda: arrivals.extend((each.time, plant.time) for each in cameras.poll()))
    taken, arrived = np.array(arrivals).T
    assert np.diff(taken) == pytest.approx([0.05] * 5, abs=0.0021) and arrived - taken == pytest.approx(DELAY)
    assert cameras.pictures["front"][0] == taken[-1]


def test_ticks_render_nothing_and_go_on_while_a_picture_hangs(push, monkeypatch):
    rendering, released, threads = threading.Event(), threading.Event(), []

    def hanging(exposure, size=None):
        threads.append(threading.current_thread())
        rendering.set()
        released.wait(30)
        return np.zeros((8, 8, 3), np.uint8)

    monkeypatch.setattr(Exposure, "picture", hanging)
    plant = Plant(push, 0)
    run(plant, 0.1, SimulatedCameras(plant).advance)
    cameras, pictures = SimulatedCameras(plant), []
    thread = threading.Thread(target=lambda: pictures.append(next(filter(None, cameras.stream("front")))))
    thread.start()
    run(plant, 0.01, cameras.expose)
    assert rendering.wait(30)
    run(plant, 0.5, cameras.expose)
    released.set()
    thread.join()
    assert threads == [thread] and pictures[0].time == pytest.approx(0.1)


def test_an_unpaced_recording_has_the_pictures_unless_told_otherwise(twindeck, tmp_path):
    counts = []
    for options in [], ["--no-pictures"]:
        twindeck(
            "sim", "--cell", "push", "--record", log := tmp_path / "a.mcap", "--seconds", 0.5, "--overwrite", *options
        )
        counts.append(sum(isinstance(each, Picture) for each in Recording(log).with_pictures()))
    assert counts == [10, 0]
