"""One self-contained MJCF text from a cell's robot, end effector and scene.

That text is what travels on the wire and in recordings, and every process builds its model from it.
"""

import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.arm import TIMESTEP
from twindeck.twin.physics.decimation import decimate
from twindeck.twin.physics.geometry import visible_geoms
from twindeck.twin.physics.joint_groups import GROUP_TEXT, limb_of
from twindeck.twin.physics.mimic import followers, servo_of
from twindeck.twin.physics.tool import find_tool
from twindeck.twin.spec.cell import Robot, Task
from twindeck.twin.spec.validation import blamed_on

TRIANGLE_BUDGET = 24_000
MAX_MODEL_FILE_BYTES = 64 * 1024 * 1024
_DEFAULT_SERVO_RAD_S = 60.0


def assemble(robot: Robot, task: Task | None = None) -> str:
    try:
        # MuJoCo warns that the scene's options win and that attached parts keep their own names. Both are intended.
        with warnings.catch_warnings(action="ignore"):
            spec = _combine(robot)
            spec.option.timestep = TIMESTEP
            spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
            model = spec.compile()
            _fix_inertias(spec, model)
            _inline_assets(spec, model)
            _add_servos(spec, model, _loose_limbs(spec, model, task) if task else set())
            spec.compile()
            return str(spec.to_xml())
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"{robot.model} cannot be loaded: {error}") from error


def _combine(robot: Robot) -> Any:
    spec = _open(robot.model)
    named = ""
    if (exported := spec.text("tool")) is not None:  # a model that twindeck wrote names its tool point
        named = exported.data
        spec.delete(exported)
    if robot.end_effector:
        end_effector = _open(robot.end_effector)
        end_effector.default.name = "twindeck_end_effector"  # or the two sets of defaults are saved as one
        spec.attach(end_effector, site=find_tool(spec, named), prefix="")
        named = ""
    with blamed_on("robot.groups"):
        tools = {name: find_tool(spec, place, f"twindeck_{name}").name for name, place in robot.groups.items()}
    own = [tools[name] for name, place in robot.groups.items() if robot.tool in ("", place)]
    with blamed_on("robot.tool") if robot.tool else nullcontext():
        tool = own[0] if own else find_tool(spec, robot.tool or named).name
    if robot.scene:
        arm = spec
        spec = _open(robot.scene)
        arm.default.name = "twindeck_arm"
        spec.attach(arm, frame=spec.worldbody.add_frame(), prefix="")
    spec.add_text(name="tool", data=tool)
    for name, site in tools.items():
        if (exported := spec.text(GROUP_TEXT + name)) is not None:
            spec.delete(exported)
        spec.add_text(name=GROUP_TEXT + name, data=site)
    return spec


def _open(name: str) -> Any:
    path = Path(name)
    if not path.is_file():
        raise InputError(f"the model file {path} does not exist")
    if path.stat().st_size > MAX_MODEL_FILE_BYTES:
        raise InputError(f"{path} is larger than the 64 MiB that a model file may be")
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError) as error:
        if path.suffix.lower() == ".urdf":
            raise InputError(f"{path} is not XML: {error}") from error
        # MuJoCo accepts some MJCF that is not strictly XML, and says what is wrong with the rest.
        root = ElementTree.Element("mujoco")
    spec = _open_urdf(root, path.parent) if root.tag == "robot" else mujoco.MjSpec.from_file(str(path))
    _drop_missing_meshes(spec, path.parent)
    for key in list(spec.keys):
        spec.delete(key)
    return spec


def _drop_missing_meshes(spec: Any, folder: Path) -> None:
    """The model's own text names them, so that whoever shows it can say so."""
    missing = [mesh for mesh in spec.meshes if mesh.file and not (folder / spec.meshdir / mesh.file).is_file()]
    names = {mesh.name or Path(mesh.file).stem: Path(mesh.file).name for mesh in missing}
    for geom in [each for each in spec.geoms if each.meshname in names]:
        spec.delete(geom)
    for mesh in missing:
        spec.delete(mesh)
    if missing:
        spec.compiler.boundmass = 1e-6
        spec.compiler.boundinertia = 1e-9
        spec.add_text(name=f"missing meshes of {spec.modelname}", data=listed(dict.fromkeys(names.values())))


def _open_urdf(root: ElementTree.Element, folder: Path) -> Any:
    """Keeps the visual shapes and the fixed links, one of which is usually the tool frame."""
    for mesh in root.iter("mesh"):
        name = mesh.get("filename", "").removeprefix("file://")
        if name.startswith("package://"):
            inside = name.removeprefix("package://")
            tails = (inside, inside.partition("/")[2])
            places = [parent / tail for parent in (folder, *folder.parents[:3]) for tail in tails]
            name = str(next((place for place in places if place.is_file()), inside))
        mesh.set("filename", str(folder / name))
    if (extension := root.find("mujoco")) is not None:
        root.remove(extension)
    options = {"discardvisual": "false", "fusestatic": "false", "strippath": "false", "balanceinertia": "true"}
    ElementTree.SubElement(
        ElementTree.SubElement(root, "mujoco"), "compiler", options, boundmass="1e-6", boundinertia="1e-9"
    )
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
    mimicking = {each.name1 for each in spec.equalities}
    for joint in root.iter("joint"):
        if (mimic := joint.find("mimic")) is not None and joint.get("name") not in mimicking:
            line = [float(mimic.get("offset", 0)), float(mimic.get("multiplier", 1)), *[0.0] * 9]
            spec.add_equality(
                type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.get("name"), name2=mimic.get("joint"), data=line
            )
    for body in spec.bodies:
        if any(geom.contype == 0 for geom in body.geoms):
            for geom in body.geoms:
                geom.group = 3 if geom.contype else 1
    return spec


def _fix_inertias(spec: Any, model: Any) -> None:
    """Inertias that came from shapes are written down, so that decimating the shapes does not change them."""
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO
    for body in spec.bodies[1:]:
        if not body.explicitinertial:
            compiled = model.body(body.id)
            body.mass = compiled.mass[0]
            body.inertia = compiled.inertia
            body.ipos = compiled.ipos
            body.iquat = compiled.iquat
            body.explicitinertial = True


def _inline_assets(spec: Any, model: Any) -> None:
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for texture in list(spec.textures):
        spec.delete(texture)
    spec.meshdir = spec.texturedir = ""
    if not model.nmesh:
        return
    originals = [_mesh(model, index) for index in range(model.nmesh)]
    shown = [geom for geom in visible_geoms(model) if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH]
    uses = np.bincount(model.geom_dataid[shown], minlength=model.nmesh)
    meshes = originals
    cell = max(float(np.ptp(vertices, axis=0).max()) for vertices, _ in originals) / 60
    while cell < 1e3:
        excess = float(uses @ [len(faces) for _, faces in meshes] / TRIANGLE_BUDGET)
        if excess <= 1:
            break
        if meshes is not originals:
            cell *= max(1.1, excess**0.55)
        meshes = [decimate(*mesh, cell) if len(mesh[1]) > 200 else mesh for mesh in originals]
    for mesh in spec.meshes:
        vertices, faces = meshes[mesh.id]
        mesh.file = ""
        mesh.content_type = ""
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        mesh.scale = [1, 1, 1]
        mesh.refpos = [0, 0, 0]
        mesh.refquat = [1, 0, 0, 0]
        mesh.uservert = vertices.ravel().round(6).tolist()
        mesh.userface = faces.ravel().tolist()
        mesh.usernormal = mesh.usertexcoord = mesh.userfacenormal = mesh.userfacetexcoord = []


def _mesh(model: Any, index: int) -> tuple[Any, Any]:
    """Vertices and faces in the frame of the mesh's file."""
    rotation = np.zeros(9)
    mujoco.mju_quat2Mat(rotation, model.mesh_quat[index])
    vertices = model.mesh_vert[model.mesh_vertadr[index] :][: model.mesh_vertnum[index]]
    faces = model.mesh_face[model.mesh_faceadr[index] :][: model.mesh_facenum[index]]
    return vertices @ rotation.reshape(3, 3).T + model.mesh_pos[index], faces.astype(np.intp)


def _loose_limbs(spec: Any, model: Any, task: Task) -> set[int]:
    """What is not the robot's: the task's objects and, in a model with actuators, all that has none and no tool."""
    limbs = [limb_of(model, body) for body in range(model.nbody)]
    declared = {limbs[body] for body in range(model.nbody) if model.body(body).name in task.objects}
    if not model.nu:
        return declared
    driven = model.actuator_trnid[model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT, 0]
    sites = [each.data for each in spec.texts if each.name == "tool" or each.name.startswith(GROUP_TEXT)]
    tools = [model.site(name).bodyid[0] for name in sites]
    return set(limbs) - {limbs[body] for body in (*model.jnt_bodyid[driven], *tools)}


def _add_servos(spec: Any, model: Any, loose: set[int]) -> None:
    """A joint without a position servo gets a critically damped one that carries the arm's weight.

    A servo that works through a tendon, as a gripper's often does, would pull against those. It is taken out.
    """
    for actuator in list(spec.actuators):
        if actuator.trntype == mujoco.mjtTrn.mjTRN_TENDON and actuator.biasprm[1]:
            spec.delete(actuator)
    for joint in spec.joints:
        if joint.type not in (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE):
            continue
        joint.name = joint.name or f"joint_{joint.id}"
        if joint.id in followers(model) or servo_of(model, joint.id) is not None:
            continue
        if limb_of(model, model.jnt_bodyid[joint.id]) in loose:
            continue
        inertia = float(model.dof_M0[model.jnt_dofadr[joint.id]])
        servo = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=inertia * _DEFAULT_SERVO_RAD_S**2, kv=2 * inertia * _DEFAULT_SERVO_RAD_S)
        for body in (joint.parent, *joint.parent.find_all("body")):
            body.gravcomp = 1.0
