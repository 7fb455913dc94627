import dataclasses
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import cv2
import glcontext
import mujoco
import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from twindeck.console.bench.pictures import MujocoRenderer
from twindeck.twin.errors import InputError
from twindeck.twin.physics import textures
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.look import CameraChange, Chessboard, Look, TextureChange
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.optics import camera_pose, projected
from twindeck.twin.physics.picture_effects import resized
from twindeck.twin.physics.renderer import Renderer
from twindeck.twin.physics.scene_state import SceneState, bodies_of
from twindeck.twin.spec.loading import to_json

ROBOT = """<body name="link" pos="0 0 0.5"><joint name="lift" axis="0 1 0"/><geom size="0.02"/><site name="tool"/>
<camera name="eye" pos="0.1 0 0" euler="0 20 0" fovy="60"/></body>"""
SHAPES = """
<light pos="0.5 0 3" dir="0 0 -1" type="directional"/>
<camera name="lens" pos="1.3 0.3 0.6" mode="targetbody" target="middle" resolution="160 120" sensorsize="0.004 0.003"
  focal="0.004 0.0042" principal="0.0002 -0.0001"/>
<camera name="follower" mode="trackcom"/><camera name="plan" projection="orthographic"/>
<body name="middle" pos="0.3 0 0.1"/>
<geom type="plane" size="1 1 .1" material="repeated"/>
<geom type="mesh" mesh="ball" material="flat" pos=".3 .3 .13"/>
<geom type="box" size=".08 .1 .1" material="flat" pos=".3 0 .1"/>
<geom type="box" size=".08 .1 .1" material="cube" pos=".3 -.3 .1"/>
<geom size=".08" material="flat" pos=".6 -.1 .1"/>
<geom type="cylinder" size=".06 .08" material="flat" pos=".6 .15 .1"/>
<geom type="capsule" size=".05 .05" material="flat" pos=".7 -.3 .1"/>
<geom size=".06" rgba="1 0 0 .4" pos=".7 .35 .1"/>"""
ASSETS = """
<texture type="skybox" builtin="gradient" rgb1=".2 .4 .9" rgb2="1 .8 .5" width="128" height="128"/>
<texture name="flat" type="2d" file="colours.png"/><texture name="cube" type="cube" file="colours.png"/>
<material name="flat" texture="flat"/><material name="cube" texture="cube"/>
<material name="repeated" texture="flat" texrepeat="2 3" texuniform="true"/><mesh file="ball.obj"/>"""


def write_scene(folder, camera='model_camera = "lens"', rings=20, side=64):
    down, across = np.mgrid[:side, :side] * 255 // side
    Image.fromarray(np.dstack([across, down, 255 - across]).astype(np.uint8)).save(folder / "colours.png")
    u, v = (each.ravel() for each in np.meshgrid(np.linspace(0, 1, rings), np.linspace(0.02, 0.98, rings)))
    turn, tilt = 2 * np.pi * u, np.pi * v
    points = 0.12 * np.column_stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), -np.cos(tilt)])
    lines = [f"v {x} {y} {z}" for x, y, z in points] + [f"vt {a} {b}" for a, b in zip(u, v, strict=True)]
    for first in (row * rings + column + 1 for row in range(rings - 1) for column in range(rings - 1)):
        for face in (first, first + 1, first + rings + 1), (first, first + rings + 1, first + rings):
            lines.append("f " + " ".join(f"{corner}/{corner}" for corner in face))
    (folder / "ball.obj").write_text("\n".join(lines))
    (folder / "scene.xml").write_text(f"<mujoco><asset>{ASSETS}</asset><worldbody>{SHAPES}{ROBOT}</worldbody></mujoco>")
    cameras = f'[[cameras]]\nname = "a"\nkind = "simulated"\nsize = [160, 120]\n{camera}\n' if camera else ""
    (folder / "cell.toml").write_text(f'format = 2\nname = "Shapes"\n[robot]\nmodel = "scene.xml"\n{cameras}')
    return folder / "cell.toml"


def posed(model, **objects):
    scene = SceneState.of(model.stock.mjcf)
    home = np.array(model.cell.task.home) if model.cell.task else model.arm.rest
    scene.place(home, 0 * home, objects, {})
    return scene


@pytest.fixture(scope="module")
def push():
    model = Model.load("push")
    return Renderer.of(model.stock.mjcf), posed(model), model.camera("front")


@pytest.mark.parametrize("rings", [20, 120], ids=["whole mesh", "decimated mesh"])
def test_textures_lights_and_meshes_from_files_look_as_in_mujoco(tmp_path, rings):
    model = Model.load(write_scene(tmp_path, "position = [1.3, 0.3, 0.6]\nlook_at = [0.3, 0, 0.15]", rings))
    original = SceneState(Arm(model.stock.mjcf))
    original.arm.model = mujoco.MjModel.from_xml_path(str(tmp_path / "scene.xml"))
    original.data = mujoco.MjData(original.arm.model)
    mujoco.mj_forward(original.arm.model, original.data)
    for file in ("colours.png", "ball.obj"):
        (tmp_path / file).unlink()

    def by_mujoco():
        with closing(MujocoRenderer(original, model.camera("a"), (320, 240))) as renderer:
            return resized(renderer.picture().copy(), (160, 120))

    ours = Renderer.of(model.stock.mjcf).picture(posed(model), model.camera("a"))
    errors = np.abs(ours.astype(int) - ThreadPoolExecutor(1).submit(by_mujoco).result()).max(axis=2)
    assert errors.reshape(12, 10, 16, 10).mean(axis=(1, 3)).max() < 25 and np.median(errors) < 3


def test_under_strong_light_a_texture_is_as_bright_as_in_mujoco_and_still_shows_the_lights_changes(tmp_path):
    cell = write_scene(tmp_path, "position = [0, -0.7, 0.3]\nlook_at = [0, -0.7, 0]\nup = [1, 0, 0]")
    scene = tmp_path / "scene.xml"
    scene.write_text(scene.read_text().replace("<light ", '<light ambient="1 1 1" '))
    Image.new("RGB", (8, 8), (50, 80, 100)).save(tmp_path / "colours.png")
    model = Model.load(cell)
    looks = {(50, 80, 100): Look(), (120, 160, 160): Look(light_level=2, light_colour=0.2)}
    for colour, look in looks.items():
        picture = Renderer.of(model.stock.mjcf).picture(posed(model), model.camera("a"), look)
        assert picture[60, 80].tolist() == pytest.approx(colour, abs=1)


def test_a_camera_of_the_model_has_the_frustum_that_mujoco_gives_it(tmp_path):
    model = Model.load(write_scene(tmp_path))
    spec = mujoco.MjSpec.from_file(str(tmp_path / "scene.xml"))
    model_camera = spec.compile()
    data = mujoco.MjData(model_camera)
    mujoco.mj_forward(model_camera, data)
    options, camera, view = mujoco.MjvOption(), mujoco.MjvCamera(), mujoco.MjvScene(model_camera, 100)
    camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model_camera.camera("lens").id
    mujoco.mjv_updateScene(model_camera, data, options, None, camera, 0, view)
    eye = view.camera[0]
    middle = (eye.frustum_top + eye.frustum_bottom) / 2 * eye.up + eye.frustum_center * np.cross(eye.forward, eye.up)
    top = middle + (eye.frustum_top - eye.frustum_bottom) / 2 * eye.up
    points = data.camera("lens").xpos + (eye.frustum_near * eye.forward + np.array([middle, top])) / eye.frustum_near
    assert projected(model.camera("a"), points) == pytest.approx(np.array([[79.5, 59.5], [79.5, -0.5]]), abs=0.01)


def test_a_camera_on_a_link_moves_with_it(tmp_path):
    model = Model.load(write_scene(tmp_path, 'model_camera = "eye"'))
    scene = posed(model)
    scene.place(np.array([0.7]), np.zeros(1), {}, {})
    mujoco.mj_camlight(scene.arm.model, scene.data)
    pose, own = camera_pose(model.camera("a"), scene), scene.data.camera("eye")
    assert model.camera("a").on == "link" and pose[:3, 3] == pytest.approx(own.xpos)
    assert pose[:3, 2] == pytest.approx(-own.xmat.reshape(3, 3)[:, 2])


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (
            'model_camera = "lense"',
            r"line 9, cameras.0.model_camera: .*no camera 'lense'; it has lens, follower, plan, eye",
        ),
        ('model_camera = "follower"', "follows a body"),
        ('model_camera = "plan"', "orthographic"),
        ('model_camera = "lens"\non = "tool"', "has its own pose"),
        ('position = [1, 0, 0]\non = "hand"', "line 10, cameras.0.on: there is no body or site 'hand'"),
        ("position = [1, 0, 0]\nintrinsics = [0, 1, 2, 3]", "above zero"),
        ("rate = 5", "needs a position"),
    ],
)
def test_a_camera_that_cannot_be_placed_is_refused(tmp_path, camera, cause):
    with pytest.raises(InputError, match=cause):
        Model.load(write_scene(tmp_path, camera))


def test_textures_travel_only_for_cameras_and_within_their_limits(tmp_path, monkeypatch):
    assert "<texture" not in Model.load(write_scene(tmp_path, "")).stock.mjcf
    monkeypatch.setattr(textures, "LARGEST_SIDE", 32)
    model = Model.load(write_scene(tmp_path)).stock.model
    assert textures.texture_pixels(model, model.texture("flat").id).shape == (1, 32, 32, 3)
    monkeypatch.setattr(textures, "MOST_TEXELS", 1000)
    model = Model.load(write_scene(tmp_path)).stock.model
    sides = [textures.texture_pixels(model, model.texture(name).id).shape[1] for name in ("flat", "cube")]
    assert 0 < sum(side**2 for side in sides) < 1000


def test_a_model_that_twindeck_wrote_keeps_its_textures_and_a_damaged_one_is_told(tmp_path):
    first = Model.load(cell := write_scene(tmp_path))
    (tmp_path / "scene.xml").write_text(first.stock.mjcf)
    pictures = [
        Renderer.of(each.stock.mjcf).picture(posed(each), each.camera("a")) for each in (first, Model.load(cell))
    ]
    assert np.abs(np.subtract(*pictures, dtype=int)).mean() < 0.5
    with pytest.raises(InputError, match="a texture of the model cannot be read"):
        Renderer(first.stock.mjcf.replace('data="iVBOR', 'data="AAAAA'))


def test_a_cell_that_uses_no_new_key_is_described_as_before():
    assert '"field_of_view":34.0}' in to_json(Model.load("push").cell)


@pytest.mark.parametrize("distortion", [(), (-0.25, 0.08, 0.002, -0.003, 0.01)], ids=["pinhole", "distorted"])
def test_a_chessboard_is_rendered_where_opencv_projects_it(push, distortion):
    renderer, scene, camera = push
    camera = replace(camera, size=(480, 360), intrinsics=(500, 520, 230.0, 190.0), distortion=distortion)
    pose = camera_pose(camera) @ np.array(
        [[1, 0, 0, 0.005], [0, -0.96, 0.28, 0], [0, -0.28, -0.96, 0.15], [0, 0, 0, 1]]
    )
    picture = renderer.picture(
        scene, camera, Look(chessboard=Chessboard(0.009, pose=tuple(pose[:3].ravel()))), samples=3
    )
    corners = np.array([pose @ (0.009 * (x - 4), 0.009 * (y - 2.5), 0, 1) for x in range(9) for y in range(6)])
    local = (corners @ np.linalg.inv(camera_pose(camera)).T)[:, :3].copy()
    expected = cv2.projectPoints(local, np.zeros(3), np.zeros(3), camera.matrix, camera.coefficients)[0].reshape(-1, 2)
    assert projected(camera, corners[:, :3]) == pytest.approx(expected, abs=1e-6)
    found = cv2.findChessboardCornersSB(picture, (9, 6), flags=cv2.CALIB_CB_ACCURACY)[1].reshape(-1, 2)
    errors = np.linalg.norm(found[:, None] - expected, axis=2).min(axis=1)
    assert errors.mean() < 0.1 and errors.max() < 0.3


def test_depth_and_bodies_are_those_that_a_ray_meets(push):
    renderer, scene, camera = push
    depth, bodies = renderer.layers(scene, camera, (64, 48))
    small, pose, model = camera.resized((64, 48)), camera_pose(camera), scene.arm.model
    agree = []
    for row, column in np.ndindex(48, 64):
        ray = pose[:3, :3] @ np.linalg.solve(small.matrix, (column, row, 1))
        distance = mujoco.mj_ray(
            model, scene.data, pose[:3, 3].copy(), ray, None, True, -1, geom := np.zeros(1, np.int32)
        )
        expected = (pytest.approx(distance, abs=1e-3), model.geom_bodyid[geom[0]]) if distance > 0 else (np.inf, -1)
        agree.append((depth[row, column], bodies[row, column]) == expected)
    assert np.mean(agree) > 0.98 and bodies_of(scene.arm, "robot")[bodies[bodies >= 0]].any()
    assert np.isnan(projected(camera, (pose @ (0, 0, -1, 1))[None, :3])).all()


def test_a_small_picture_is_the_large_one_resized_whatever_its_shape(push):
    renderer, scene, camera = push
    look = Look(textures=(TextureChange(0.5, 3),), vignette=0.3, cameras=(CameraChange(blur=4, blocked=0.2),))
    small = renderer.picture(scene, camera, look, (96, 96)).astype(int)
    assert np.abs(small - resized(renderer.picture(scene, camera, look), (96, 96))).mean() < 1.5
    with pytest.raises(InputError, match="from 1 to 4096"):
        renderer.picture(scene, camera, size=(5000, 10))


def test_each_part_of_a_look_has_its_size(push):
    renderer, scene, camera = push

    def seen(seed=0, **changes):
        look = dataclasses.replace(Look(light_level=0.7), **changes)
        return renderer.picture(scene, camera, look, random=np.random.default_rng(seed)).astype(float)

    plain = seen()
    assert seen(light_level=0.35).mean() / plain.mean() == pytest.approx(0.5, abs=0.01)
    assert seen(light_colour=0.2, light_tint=-0.1).mean((0, 1)) / plain.mean((0, 1)) == pytest.approx(
        (1.2, 0.9, 0.8), abs=0.01
    )
    assert seen(light_turn=(1.0, 0, 0)).mean() < 0.9 * plain.mean()
    assert (seen(noise=5) - plain).std() == pytest.approx(5, abs=0.1)
    assert (seen(noise=5) == seen(noise=5)).all() and (seen(noise=5) != seen(1, noise=5)).mean() > 0.8
    covered = seen(cameras=(CameraChange("front", blocked=0.3),))
    assert (covered != plain).any(axis=2).mean() == pytest.approx(0.3, abs=0.03)
    assert (seen(cameras=(CameraChange("other", (0.1, 0, 0), blur=5, blocked=0.3),)) == plain).all()
    turned = seen(cameras=(CameraChange(turned=(0, 0.02, 0)),))
    shift, _ = cv2.phaseCorrelate(plain[60:180, 100:220, 0].copy(), turned[60:180, 100:220, 0].copy())
    assert shift == pytest.approx((-0.02 * camera.intrinsics[0], 0), abs=0.4)
    changed = (seen(textures=(TextureChange(0.5, 1, "block"),)) != plain).any(axis=2)
    block = renderer.layers(scene, camera)[1] == scene.arm.model.body("block").id
    assert changed[block].mean() > 0.95 and changed.sum() < 1.15 * block.sum()


def test_a_computer_without_opengl_is_told_in_one_line_and_still_simulates(monkeypatch, twindeck, tmp_path):
    def missing(**_):
        raise Exception("libEGL.so.1 not loaded")

    monkeypatch.setattr(glcontext, "get_backend_by_name", lambda name: missing)
    monkeypatch.setattr(Renderer, "of", Renderer)
    done = twindeck("sim", "--cell", "push", "--record", tmp_path / "a.mcap", "--seconds", 0.2)
    assert done.status == 0 and done.err.count("\n") == 1 and "install libegl1" in done.err
