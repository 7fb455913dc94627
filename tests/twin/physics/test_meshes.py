import subprocess
import sys

import mujoco
import numpy as np
import pytest
import trimesh
from PIL import Image
from urdf_text import joint, link, loaded, one_joint, robot, written

from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.decimation import TRIANGLE_BUDGET, hull_points
from twindeck.twin.physics.geometry import shapes
from twindeck.twin.physics.model import Model

BRICK = trimesh.creation.box(bounds=[[0, 0, 0], [0.1, 0.2, 0.4]])
STL = BRICK.export(file_type="stl")
RED = '<material name="red"><color rgba="1 0 0 1"/></material>'


def mesh(name, scale="1 1 1"):
    return f'<mesh filename="{name}" scale="{scale}"/>'


def shown(model):
    """As a console has it, which gets nothing but the text."""
    return shapes(Arm(model.stock.mjcf).model)


def bounds(found):
    points = np.concatenate([shape.vertices for shape in found])
    return np.array([points.min(axis=0), points.max(axis=0)])


def collada(second_effect="#blue"):
    """In centimetres: two tetrahedra, one of them lifted and mirrored."""
    effects = "".join(
        f'<effect id="{name}"><profile_COMMON><technique sid="t"><phong><diffuse><color>{rgb} 1</color></diffuse>'
        "</phong></technique></profile_COMMON></effect>"
        for name, rgb in (("green", "0 1 0"), ("blue", "0 0 1"))
    )
    nodes = "".join(
        f'<node id="n{paint}">{place}<instance_geometry url="#g"><bind_material><technique_common>'
        f'<instance_material symbol="s" target="#{paint}"/>'
        "</technique_common></bind_material></instance_geometry></node>"
        for paint, place in (("m1", ""), ("m2", "<translate>0 0 30</translate><scale>-1 1 1</scale>"))
    )
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.01" name="cm"/><up_axis>Y_UP</up_axis></asset><library_effects>{effects}</library_effects>
<library_materials><material id="m1"><instance_effect url="#green"/></material>
<material id="m2"><instance_effect url="{second_effect}"/></material></library_materials>
<library_geometries><geometry id="g"><mesh><source id="p">
<float_array id="a" count="12">0 0 0 10 0 0 0 20 0 0 0 10</float_array><technique_common>
<accessor source="#a" count="4" stride="3"><param name="X" type="float"/><param name="Y" type="float"/>
<param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices><triangles material="s" count="4">
<input semantic="VERTEX" source="#v" offset="0"/><p>0 2 1 0 1 3 1 2 3 0 3 2</p></triangles></mesh></geometry>
</library_geometries><library_visual_scenes><visual_scene id="w">{nodes}</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#w"/></scene></COLLADA>"""


def volume(shape):
    return np.linalg.det(shape.vertices[shape.faces]).sum() / 6


def test_collada_keeps_its_units_nodes_and_colours(tmp_path):
    written(tmp_path / "part.DAE", collada())
    found = shown(loaded(tmp_path, one_joint(mesh("part.DAE")).replace("</geometry>", f"</geometry>{RED}")))
    assert bounds(found) == pytest.approx(np.array([[-0.1, 0, 0], [0.1, 0.2, 0.4]]), abs=1e-5)
    assert {tuple(shape.colour) for shape in found} == {(0, 1, 0), (0, 0, 1)}
    assert [volume(shape) for shape in found] == pytest.approx([0.002 / 6] * 2, rel=1e-3)


def test_a_broken_material_costs_no_shape(tmp_path):
    written(tmp_path / "part.dae", collada("#gone"))
    assert sum(len(shape.faces) for shape in shown(loaded(tmp_path, one_joint(mesh("part.dae"))))) == 8


@pytest.mark.parametrize(
    ("name", "kind"), [("a.STL", "stl"), ("a.stl", "stl_ascii"), ("a.obj", "obj"), ("a.ply", "ply")]
)
def test_a_plain_mesh_takes_the_urdfs_colour_and_a_mirroring_scale(tmp_path, name, kind):
    written(tmp_path / name, BRICK.export(file_type=kind))
    text = one_joint(mesh(name, "-2 1 1")).replace("</geometry>", '</geometry><material name="red"/>')
    (shape,) = shown(loaded(tmp_path, text.replace("</robot>", RED + "</robot>")))
    assert bounds([shape]) == pytest.approx(np.array([[-0.2, 0, 0], [0, 0.2, 0.4]]), abs=1e-5)
    assert tuple(shape.colour) == (1, 0, 0) and volume(shape) == pytest.approx(0.016, rel=1e-3)


def test_an_obj_has_its_materials_and_the_mean_of_its_texture(tmp_path):
    (tmp_path / "textures").mkdir()
    Image.new("RGB", (8, 8), (255, 128, 0)).save(tmp_path / "textures" / "skin.png")
    written(tmp_path / "meshes" / "a.mtl", "newmtl one\nKd 0 0 1\nnewmtl two\nKd 1 1 1\nmap_Kd ../textures/skin.png\n")
    points = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nvt .2 .2\nvt .8 .2\nvt .2 .8\n"
    faces = "usemtl one\nf 1/1 3/2 2/3\nusemtl two\nf 1/1 2/2 4/3\nf 2/1 3/2 4/3\n"
    written(tmp_path / "meshes" / "a.obj", f"mtllib a.mtl\n{points}{faces}")
    found = shown(loaded(tmp_path, one_joint(mesh("meshes/a.obj"))))
    assert {len(shape.faces): tuple(shape.colour) for shape in found} == {1: (0, 0, 1), 2: (1, 0.5, 0)}


@pytest.mark.parametrize("name", ["a.glb", "a.gltf"])
@pytest.mark.parametrize("y_up", [True, False])
def test_gltf_stands_as_the_links_collision_mesh_does(tmp_path, name, y_up):
    brick = BRICK.copy()
    brick.visual = trimesh.visual.TextureVisuals(
        material=trimesh.visual.material.PBRMaterial(baseColorFactor=(0, 255, 0, 255))
    )
    scene = trimesh.Scene()
    scene.add_geometry(brick, transform=trimesh.transformations.rotation_matrix(-np.pi / 2 * y_up, (1, 0, 0)))
    scene.export(tmp_path / name)
    written(tmp_path / "a.stl", STL)
    (shape,) = shown(
        loaded(tmp_path, one_joint(mesh(name), f"<collision><geometry>{mesh('a.stl')}</geometry></collision>"))
    )
    assert bounds([shape]) == pytest.approx(BRICK.bounds, abs=1e-5) and tuple(shape.colour) == (0, 1, 0)


@pytest.mark.parametrize("content", [b"", b"not a mesh", STL[:200], bytes(range(256)) * 9])
@pytest.mark.parametrize("name", ["bad.stl", "bad.dae", "bad.obj", "bad.glb", "bad.step"])
def test_a_mesh_that_cannot_be_read_is_named_and_its_link_still_shows(tmp_path, name, content):
    written(tmp_path / name, content)
    model = loaded(tmp_path, one_joint(mesh(name)))
    assert [str(each).split("left out: ")[1] for each in model.arm.warnings] == [name]
    assert model.arm.model.body("arm").id in [shape.body for shape in shown(model)]


def test_commands_name_the_meshes_that_are_left_out(twindeck, tmp_path):
    written(tmp_path / "bad.dae", "<")
    urdf = written(
        tmp_path / "a.urdf",
        one_joint(mesh("bad.dae"), f"<collision><geometry>{mesh('gone.stl')}</geometry></collision>"),
    )
    rows = "".join(f"{step / 50},{step / 100},0.5,{step / 100}\n" for step in range(50))
    log = written(tmp_path / "log.csv", "time,turn.position,turn.velocity,turn.command\n" + rows)
    for command in (
        ("check", log, "--robot", urdf),
        ("predict", log, tmp_path / "out.csv", "--robot", urdf),
        ("init", urdf, tmp_path / "c.toml"),
    ):
        said = twindeck(*command).out
        assert "bad.dae" in said and "gone.stl" in said


def test_mjcf_gets_the_meshes_that_mujoco_cannot_read_and_loses_a_damaged_one(tmp_path):
    written(tmp_path / "text.stl", BRICK.export(file_type="stl_ascii"))
    written(tmp_path / "cut.stl", STL[:200])
    body = '<body name="{0}"><joint/><geom type="mesh" mesh="{0}"/>'
    text = '<asset><mesh file="text.stl"/><mesh file="cut.stl"/></asset>'
    text += f"<worldbody>{body.format('text')}{body.format('cut')}</body></body></worldbody>"
    model = loaded(tmp_path, f"<mujoco>{text}</mujoco>", "a.xml")
    assert bounds(shown(model)) == pytest.approx(BRICK.bounds, abs=1e-5)
    assert "cut.stl" in str(model.arm.warnings[0]) and not model.arm.has_masses


MANIFEST = "<package><name>{}</name></package>"


@pytest.mark.parametrize(
    ("address", "place", "manifests"),
    [
        ("package://arm/meshes/a.stl", "ws/src/arm/meshes/a.stl", {}),
        ("package:///arm/meshes/a.STL", "ws/src/arm/meshes/a.stl", {}),
        ("package://renamed/meshes/a.stl", "ws/src/arm/meshes/a.stl", {}),
        ("package://declared/meshes/a.stl", "ws/src/arm/meshes/a.stl", {"ws/src/arm": "declared"}),
        ("package://hand/meshes/a.stl", "ws/src/hand/meshes/a.stl", {"ws/src/arm": "arm"}),
        ("package://hand/meshes/a.stl", "ws/src/maker/hand/meshes/a.stl", {"ws/src/maker/hand": "hand"}),
        ("package://hand/meshes/a.stl", "ros/share/hand/meshes/a.stl", {"ros/share/hand": "hand"}),
        ("file:///home/x/install/hand/share/hand/meshes/a.stl", "ros/share/hand/meshes/a.stl", {}),
        ("file:///home/x/arm/meshes/a%20b.stl", "ws/src/arm/meshes/a b.stl", {}),
        ("..\\meshes\\a.stl", "ws/src/arm/meshes/a.stl", {}),
        ("meshes/a.stl", "ws/src/arm/meshes/a.stl", {}),
    ],
)
def test_a_mesh_is_found_as_packages_are_laid_out(tmp_path, monkeypatch, address, place, manifests):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "ros"))
    written(tmp_path / place, STL)
    for folder, name in manifests.items():
        written(tmp_path / folder / "package.xml", MANIFEST.format(name))
    arm = loaded(tmp_path / "ws/src/arm/urdf", one_joint(mesh(address))).arm
    assert (arm.warnings, arm.model.nmesh) == ((), 1)


def test_another_packages_mesh_is_not_taken_from_this_one(tmp_path):
    written(tmp_path / "arm/meshes/base.stl", STL)
    written(tmp_path / "arm/package.xml", MANIFEST.format("arm"))
    arm = loaded(tmp_path / "arm/urdf", one_joint(mesh("package://hand/meshes/base.stl"))).arm
    assert str(arm.warnings[0]) == "missing meshes of sample: base.stl"


def test_a_logs_description_opens_meshes_only_in_its_folder_and_in_ros(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "ros"))
    for place in ("bag/own.stl", "ros/hand/meshes/ros.stl", "private.stl"):
        written(tmp_path / place, STL)
    (tmp_path / "bag/linked.stl").symlink_to(tmp_path / "private.stl")
    allowed = ["own.stl", "package://hand/meshes/ros.stl"]
    outside = ["../private.stl", f"file://{tmp_path}/private.stl", "package://hand/../../private.stl", "linked.stl"]
    for address in (*allowed, *outside):
        text = robot(link("base", shape=mesh(address)), link("arm", shape=mesh(address)), joint("turn", "base", "arm"))
        model = Model.from_urdf(text, tmp_path / "bag")
        assert (model.arm.model.nmesh, len(model.arm.warnings)) == ((1, 0) if address in allowed else (0, 1))
        assert model.cell.name == "sample" and {shape.body for shape in shown(model)} == {1, 2}


def test_a_heavy_mesh_is_lightened_and_its_hull_stays_true(tmp_path):
    ball = trimesh.creation.icosphere(6, radius=0.1)
    written(tmp_path / "ball.stl", ball.export(file_type="stl"))
    (shape,) = shown(loaded(tmp_path, one_joint(mesh("ball.stl"))))
    assert TRIANGLE_BUDGET / 3 < len(shape.faces) <= TRIANGLE_BUDGET < len(ball.faces)
    assert volume(shape) == pytest.approx(ball.volume, rel=0.01)
    assert trimesh.convex.convex_hull(hull_points(ball.vertices)).volume == pytest.approx(ball.volume, rel=0.03)


@pytest.mark.parametrize("tag", ["visual", "collision"])
def test_a_single_triangle_is_a_mesh(tmp_path, tag):
    written(tmp_path / "flat.obj", "v 0 0 0\nv .1 0 0\nv 0 .1 0\nf 1 2 3\n")
    model = loaded(tmp_path, one_joint("", f"<{tag}><geometry>{mesh('flat.obj')}</geometry></{tag}>"))
    assert [len(shape.faces) for shape in shown(model)] == [1]


def test_a_model_without_mesh_files_needs_no_mesh_library(tmp_path):
    urdf = written(tmp_path / "a.urdf", one_joint())
    load = f"from twindeck.twin.physics.model import Model; Model.load('demo'); Model.load({str(urdf)!r})"
    check = "import sys; assert not {'trimesh', 'collada', 'xacro', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"{load}; {check}"], check=True)


@pytest.mark.parametrize(
    ("both", "second", "drawn"),
    [("", "", 1), ("", 'pos="0 0 0.001"', 2), ("", 'rgba="1 0 0 1"', 2), ('rgba="1 0 0 0.5"', "", 2)],
)
def test_a_shape_that_only_repeats_an_opaque_one_is_drawn_once(both, second, drawn):
    geoms = f'<geom size="0.1" {both}/><geom size="0.1" {both} {second}/>'
    assert len(shapes(mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{geoms}</worldbody></mujoco>"))) == drawn
