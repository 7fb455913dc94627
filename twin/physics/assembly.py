"""One self-contained MJCF text from a cell's robot, end effector and scene.

That text is what travels on the wire and in recordings, and every process builds its model from it.
"""

import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from msgspec import UNSET

from twindeck.twin.errors import InputError
from twindeck.twin.physics.arm import TIMESTEP
from twindeck.twin.physics.decimation import carried_over, traced_within_budget
from twindeck.twin.physics.default_servos import add_servos, set_gains
from twindeck.twin.physics.floating_models import add_fall_shapes, add_ground, is_floating, set_free
from twindeck.twin.physics.geometry import corner_places, visible_geoms
from twindeck.twin.physics.joint_groups import GROUP_TEXT, limb_of
from twindeck.twin.physics.textures import colour_texture, drop_textures, inline_textures
from twindeck.twin.physics.tool import find_tool
from twindeck.twin.physics.undercarriage import fit_wheels
from twindeck.twin.physics.wheels import wheel_radii
from twindeck.twin.spec.cell import Robot, Task
from twindeck.twin.spec.validation import blamed_on

_LEAST_ITERATIONS = 3
"""Of the solver. A model for training on a GPU may ask for one, with which this integrator is unstable."""


def assemble(
    robot: Robot, task: Task | None = None, opener: Callable[[], Any] | None = None, *, textured: bool = False
) -> str:
    """An ``opener`` gives the robot's own ``MjSpec``, where that is not in a file. Only cameras need textures."""
    try:
        # MuJoCo warns that the scene's options win and that attached parts keep their own names. Both are intended.
        with warnings.catch_warnings(action="ignore"):
            spec = _combine(opener() if opener else _opened(Path(robot.model), robot.arguments or {}), robot)
            spec.option.timestep = TIMESTEP
            spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
            spec.option.iterations = max(spec.option.iterations, _LEAST_ITERATIONS)
            if robot.floating or robot.wheels:
                set_free(spec)
            casters = fit_wheels(spec, None if robot.wheels is UNSET else robot.wheels) if is_floating(spec) else set()
            model = spec.compile()
            _fix_inertias(spec, model)
            _inline_meshes(spec, model, textured)
            if textured:
                inline_textures(spec, model)
            else:
                drop_textures(spec)
            loose = _loose_limbs(spec, model, task) if task else set()
            add_servos(spec, model, loose, casters, walks=is_floating(spec) and not wheel_radii(model))
            set_gains(spec, robot)
            if is_floating(spec):
                _solve_fully(spec.option)
                add_ground(spec)
                add_fall_shapes(spec)
            spec.compile()
            return str(spec.to_xml())
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"{robot.model} cannot be loaded: {error}") from error


def _solve_fully(options: Any) -> None:
    """With this integrator, a solver that is cut short makes a walker stumble."""
    usual = mujoco.MjOption()
    options.iterations = max(options.iterations, usual.iterations)
    options.ls_iterations = max(options.ls_iterations, usual.ls_iterations)


def _opened(path: Path, arguments: Mapping[str, str] = {}) -> Any:
    from twindeck.twin.physics.model_files import open_model  # slow to load, and a log without a model needs none

    return open_model(path, arguments)


def _combine(spec: Any, robot: Robot) -> Any:
    named = ""
    if (exported := spec.text("tool")) is not None:  # a model that twindeck wrote names its tool point
        named = exported.data
        spec.delete(exported)
    if robot.end_effector:
        end_effector = _opened(Path(robot.end_effector))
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
        spec = _opened(Path(robot.scene))
        arm.default.name = "twindeck_arm"
        spec.attach(arm, frame=spec.worldbody.add_frame(), prefix="")
    spec.add_text(name="tool", data=tool)
    for name, site in tools.items():
        if (exported := spec.text(GROUP_TEXT + name)) is not None:
            spec.delete(exported)
        spec.add_text(name=GROUP_TEXT + name, data=site)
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


def _inline_meshes(spec: Any, model: Any, textured: bool) -> None:
    spec.meshdir = spec.texturedir = ""
    for terrain in (each for each in spec.hfields if each.file):
        heights = model.hfield(terrain.id).data
        terrain.file = terrain.content_type = ""
        terrain.nrow, terrain.ncol = heights.shape
        terrain.userdata = heights.ravel().round(4).tolist()
    if not any(mesh.file for mesh in spec.meshes):
        return
    originals = [_mesh(model, index) for index in range(model.nmesh)]
    shown = [geom for geom in visible_geoms(model) if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH]
    uses = np.bincount(model.geom_dataid[shown], minlength=model.nmesh)
    meshes = traced_within_budget(originals, uses.tolist())
    painted = {model.geom_dataid[geom] for geom in shown if textured and colour_texture(model, geom) >= 0}
    for mesh in spec.meshes:
        vertices, faces, sources = meshes[mesh.id]
        mesh.file = ""
        mesh.content_type = ""
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        mesh.scale = [1, 1, 1]
        mesh.refpos = [0, 0, 0]
        mesh.refquat = [1, 0, 0, 0]
        mesh.uservert = vertices.ravel().round(6).tolist()
        mesh.userface = faces.ravel().tolist()
        mesh.usernormal = mesh.usertexcoord = mesh.userfacenormal = mesh.userfacetexcoord = []
        if mesh.id in painted and (places := corner_places(model, mesh.id)) is not None:
            points, corners = originals[mesh.id]
            places = carried_over(places[sources], points[corners[sources]], vertices[faces])
            _set_places(mesh, places)


def _set_places(mesh: Any, places: Any) -> None:
    """MJCF gives a vertex one place in the texture, so one on a seam is written once for each side."""
    corners = np.reshape(mesh.uservert, (-1, 3))[np.array(mesh.userface)]
    rows, faces = np.unique(np.hstack([corners, places.reshape(-1, 2).round(4)]), axis=0, return_inverse=True)
    mesh.uservert = rows[:, :3].ravel().tolist()
    mesh.usertexcoord = rows[:, 3:].ravel().tolist()
    mesh.userface = faces.ravel().tolist()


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
