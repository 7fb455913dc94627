from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from urdf_text import joint, link

from twindeck.resources import ROOT
from twindeck.twin.errors import InputError
from twindeck.twin.importers.rtde import tool_offsets
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.clearance import Clearance
from twindeck.twin.physics.decimation import decimate
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.geometry import shapes
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model


@pytest.mark.parametrize("log", ["ur-20_01_17-p1", "ur-20_01_17-ptp_10_points", "ur-20_01_22-push_pose_1"])
def test_the_ur10e_gives_the_real_controllers_torque(shared, log):
    row = np.loadtxt(shared / "logs/ur10e" / f"{log}.csv", delimiter=",", max_rows=1)
    assert Dynamics(Model.load("ur10e").arm).links(row[1:7], *np.zeros((2, 6))) == pytest.approx(row[25:31], abs=0.01)


@pytest.mark.parametrize(("log", "length"), [("ur5e_actual", 0.152), ("mapping_urinterface_with_rmqfmu", 0.032)])
def test_the_ur5e_gives_the_real_controllers_tool_position(shared, log, length):
    table = pl.read_csv(shared / "logs/ur5e" / f"{log}.csv", separator=" ", infer_schema_length=None)
    offsets = tool_offsets(
        "ur5e", *(table.select(f"^{name}$").to_numpy() for name in ("actual_q_.", "actual_TCP_pose_[012]"))
    )
    assert np.linalg.norm(offsets.mean(axis=0)) == pytest.approx(length, abs=0.002)
    assert offsets.std(axis=0).max() < 0.0015


@pytest.mark.parametrize("file", ["scene.xml", "so101_new_calib.urdf"])
def test_our_so101_has_the_makers_kinematics(shared, file):
    ours, makers = Model.load("so101").arm, Model.load(shared / "models/so101" / file).arm
    assert ours.joints == makers.joints
    assert 10_000 < sum(len(shape.faces) for shape in shapes(makers.model)) <= 24_000
    for pose in np.random.default_rng(0).uniform(ours.low, ours.high, (10, 6)):
        assert Kinematics(ours).move(pose) == pytest.approx(Kinematics(makers).move(pose), abs=2e-5)


def test_the_demo_cell_keeps_its_parts_figures_when_they_are_put_together(demo):
    bare = Model.load("ur5e").arm
    assert demo.stock.high == pytest.approx([*bare.high, 0.032])
    assert demo.stock.stiffness[:6] == pytest.approx(bare.stiffness)
    assert demo.stock.model.opt.impratio == 10


def test_the_jacobian_and_the_gap_gradients_agree_with_finite_differences(demo):
    model, pose = Clearance(demo.stock.mjcf, ()), np.array([2.9, -1.2, 1.9, -2.0, -1.3, 0.3, 0.03])
    tool, jacobian, gaps = model.move(pose), model.jacobian(), model.distances(0.15)
    gradient = model.gradients()[gaps.argmin()]
    for index, step in enumerate(1e-6 * np.eye(7)[:6]):
        assert (model.move(pose + step) - tool) / 1e-6 == pytest.approx(jacobian[:3, index], abs=1e-4)
        assert (model.distances(0.15).min() - gaps.min()) / 1e-6 == pytest.approx(gradient[index], abs=1e-3)


def test_the_efforts_of_an_overhanging_load_agree_with_mujoco():
    def load(spec):
        site = spec.site(spec.text("tool").data)
        site.parent.add_body(pos=site.pos, quat=site.quat).add_body(
            pos=offset, mass=1, inertia=[1e-9] * 3, ipos=[0] * 3
        )

    arm, offset, state = Model.load("ur10e").arm, [0.01, -0.02, 0.015], np.random.default_rng(0).normal(size=(3, 6))
    bare = Dynamics(arm)
    added = Dynamics(Arm(arm.mjcf, edit=load)).links(*state) - bare.links(*state)
    assert [1, *offset] @ bare.efforts(*state[:, None]).per_load[0] == pytest.approx(added, abs=0.005)


EVERY_SHAPE = """<mujoco><worldbody><body><joint name="j"/>
<geom type="sphere" size="0.1"/><geom type="capsule" size="0.1 0.2"/><geom type="cylinder" size="0.1 0.2"/>
<geom type="ellipsoid" size="0.1 0.2 0.3"/><geom type="box" size="0.1 0.2 0.3"/></body></worldbody></mujoco>"""


def volume(vertices, faces):
    return np.linalg.det(vertices[faces]).sum() / 6


def test_every_primitive_is_closed_faces_outwards_and_has_its_volume(tmp_path):
    (tmp_path / "shapes.xml").write_text(EVERY_SHAPE)
    ball, tube = 4 / 3 * np.pi * 1e-3, np.pi * 0.01 * 0.4
    volumes = [volume(shape.vertices, shape.faces) for shape in shapes(Model.load(tmp_path / "shapes.xml").arm.model)]
    assert volumes == pytest.approx([ball, ball + tube, tube, 6 * ball, 0.048], rel=0.05)


def test_decimation_welds_loose_triangles_and_keeps_the_shape(tmp_path):
    (tmp_path / "shapes.xml").write_text(EVERY_SHAPE)
    box = shapes(Model.load(tmp_path / "shapes.xml").arm.model)[-1]
    corners = box.vertices[box.faces]
    for _ in range(5):
        (a, b, c), (ab, bc, ca) = corners.swapaxes(0, 1), ((corners + np.roll(corners, -1, 1)) / 2).swapaxes(0, 1)
        corners = np.concatenate([np.stack(each, 1) for each in ((a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca))])
    vertices, faces, _ = decimate(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3), 0.08)
    assert len(faces) < len(corners) / 20
    assert volume(vertices, faces) == pytest.approx(0.048, rel=0.03)


@pytest.mark.parametrize(
    "reach",
    ['<include file="x.xml"/>', '<asset><mesh file="x.stl"/></asset>', '<extension><plugin plugin="x"/></extension>'],
)
def test_a_model_from_a_socket_may_not_open_files_or_plugins(demo, reach):
    with pytest.raises(InputError, match="file or plugin"):
        Arm(demo.stock.mjcf.replace("<worldbody>", reach + "<worldbody>"))


def checked(twindeck, folder, model, joints):
    """What the twin makes of a log in which every joint follows a slow wave."""
    time = np.arange(0, 2, 0.01)
    wave = {f"{name}.{kind}": 0.2 * np.sin(time) for name in joints for kind in ("position", "command")}
    pl.DataFrame({"time": time} | wave).write_csv(log := folder / "log.csv")
    out = folder / "out.csv"
    assert twindeck("predict", log, out, "--robot", model).status == 0
    return pl.read_csv(out), twindeck("check", log, "--robot", model)


def test_a_urdf_with_two_arms_a_mimic_joint_and_a_missing_mesh_is_shadowed(twindeck, tmp_path):
    (meshes := tmp_path / "cell" / "meshes").mkdir(parents=True)
    (meshes / "here.obj").write_text("v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n")
    links = [link(name) for name in ("base", "a", "b", "c", "d", "finger")]
    for index, name in ((1, "here.obj"), (2, "gone.stl")):
        links[index] = links[index].replace(
            '<box size="0.1 0.1 0.1"/>', f'<mesh filename="package://cell/meshes/{name}"/>'
        )
    pairs = {"left1": ("base", "a"), "left2": ("a", "b"), "right1": ("base", "c"), "right2": ("c", "d")}
    mimic = joint("copy", "c", "finger", '<mimic joint="right2" multiplier="-2"/>')
    text = "".join([*links, *(joint(name, *pair) for name, pair in pairs.items()), mimic])
    (urdf := tmp_path / "cell" / "two.urdf").write_text(f'<robot name="two">{text}</robot>')
    arm = Model.load(urdf).arm
    assert set(arm.joints) == set(pairs) and arm.model.nmesh == 1 and "gone.stl" in str(arm.warnings[0])
    (kinematics := Kinematics(arm)).move(np.full(4, 0.3))
    assert kinematics.data.joint("copy").qpos[0] == pytest.approx(-0.6)
    predicted, _ = checked(twindeck, tmp_path, urdf, pairs)
    assert [predicted[f"{name}.position"][150] for name in pairs] == pytest.approx([0.2] * 4, abs=0.01)


def test_a_floating_base_has_no_physical_figures_without_its_pose_or_an_imu(twindeck, tmp_path):
    leg = '<body pos="0 0 -0.2"><joint name="hip" axis="0 1 0"/><geom size="0.05" pos="0 0 -0.1"/></body>'
    (model := tmp_path / "dog.xml").write_text(
        f'<mujoco><worldbody><body pos="0 0 1"><freejoint/><geom size="0.1"/>{leg}</body></worldbody></mujoco>'
    )
    assert (
        Model.load(model).arm.floating
        and "no base pose and no IMU" in checked(twindeck, tmp_path, model, ["hip"])[1].out
    )


@pytest.mark.parametrize("file", ["so101/so101_new_calib.xml", "so101/so101_new_calib.urdf", "gen3/gen3.xml"])
def test_a_makers_arm_is_clear_of_its_own_base(shared, file):
    clearance = Clearance(Model.load(shared / "models" / file).stock.mjcf, ())
    clearance.move(clearance.arm.rest)
    assert all("base" not in clearance.obstacle(gap) for gap in range(len(clearance.distances(0.0))))


@pytest.mark.parametrize(
    ("model", "log", "metric", "most"),
    [
        ("so101/so101_new_calib.xml", "so101/pick_place", "tool_error", 40),
        ("so101/so101_new_calib.urdf", "so101/pick_place", "tool_error", 40),
        ("gen3/gen3.xml", "gen3/opti_traj_testing2.csv", "torque_residual", 8),
    ],
)
def test_a_makers_model_shadows_its_real_log(twindeck, shared, model, log, metric, most):
    mapped = ["--map", ROOT / "maps" / "gen3.toml"] * ("gen3" in log)
    found = twindeck("check", shared / "logs" / log, "--robot", shared / "models" / model, *mapped, "--json").json
    assert 0 < found["layers"]["physical"]["metrics"][metric]["mean"] < most


def test_a_menagerie_name_is_loaded_from_where_its_package_says(monkeypatch, tmp_path):
    import mujoco_menagerie

    (tmp_path / "shapes.xml").write_text(EVERY_SHAPE)
    monkeypatch.setattr(mujoco_menagerie, "get", lambda name: SimpleNamespace(xml=lambda: tmp_path / "shapes.xml"))
    assert Model.load("franka_emika_panda").arm.joints == ("j",)
    with pytest.raises(InputError, match="neither a file nor built in"):
        Model.load("franka_emika_koala")
