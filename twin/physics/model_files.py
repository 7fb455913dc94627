"""An ``MjSpec`` from MJCF, URDF or xacro."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mujoco

from twindeck.twin.errors import InputError
from twindeck.twin.physics.decimation import welded
from twindeck.twin.physics.meshes import UnreadableMesh, joined, read_mesh
from twindeck.twin.physics.model_notes import Lack, note
from twindeck.twin.physics.urdf_bodies import urdf_spec
from twindeck.twin.spec.ros_packages import Packages
from twindeck.twin.spec.urdf import MAX_MODEL_FILE_BYTES, Urdf, UrdfFault, decoded, needs_xacro, repaired, xml_root
from twindeck.twin.spec.xacro_files import expanded

_FIRST_TAG = re.compile(r"<(\w+)")


def open_model(path: Path, arguments: Mapping[str, str] = {}) -> Any:
    """``arguments`` are a xacro file's."""
    if not path.is_file():
        raise InputError(f"the model file {path} does not exist")
    if path.stat().st_size > MAX_MODEL_FILE_BYTES:
        raise InputError(f"{path} is larger than the 64 MiB that a model file may be")
    text = decoded(path.read_bytes())
    first = _FIRST_TAG.search(repaired(text))
    is_urdf = first[1] == "robot" if first and first[1] in ("robot", "mujoco") else path.suffix.lower() != ".xml"
    try:
        root = xml_root(text) if is_urdf else None
        if root is not None and (path.suffix.lower() == ".xacro" or needs_xacro(root)):
            root = xml_root(expanded(path, arguments))
        elif arguments:
            raise InputError(f"{path} is not a xacro file, and takes no arguments")
        return _open_mjcf(path) if root is None else urdf_spec(Urdf(root), Packages(path.parent))
    except UrdfFault as fault:
        raise InputError(f"{path} cannot be loaded: {fault}") from fault


def described_spec(text: str, folder: Path) -> Any:
    if len(text) > MAX_MODEL_FILE_BYTES:
        raise UrdfFault("it is larger than the 64 MiB that a model may be")
    root = xml_root(text)
    if any(element.tag.startswith("xacro:") for element in root.iter()):
        raise UrdfFault("it is xacro that was never expanded")
    return urdf_spec(Urdf(root), Packages(folder, confined=True))


def _open_mjcf(path: Path) -> Any:
    spec = mujoco.MjSpec.from_file(str(path))
    for key in list(spec.keys):
        spec.delete(key)
    files = {mesh: path.parent / spec.meshdir / mesh.file for mesh in spec.meshes if mesh.file}
    missing = [mesh for mesh, file in files.items() if not file.is_file()]
    unreadable = [mesh for mesh, file in files.items() if mesh not in missing and not _supply(mesh, file)]
    note(spec, Lack.MESH_FILES, (files[mesh].name for mesh in missing))
    note(spec, Lack.READABLE_SHAPES, (files[mesh].name for mesh in unreadable))
    if missing or unreadable:
        _leave_out(spec, [*missing, *unreadable])
    return spec


def _supply(mesh: Any, file: Path) -> bool:
    """Reads what MuJoCo itself does not. Returns whether there is a mesh."""
    if file.suffix.lower() in (".obj", ".msh") or _is_binary_stl(file):
        return True
    try:
        whole = joined(read_mesh(file))
    except UnreadableMesh:
        return False
    vertices, faces = welded(whole.vertices, whole.faces)
    mesh.name = mesh.name or file.stem
    mesh.file = mesh.content_type = ""
    mesh.uservert = vertices.ravel().tolist()
    mesh.userface = faces.ravel().tolist()
    return True


def _is_binary_stl(file: Path) -> bool:
    with file.open("rb") as opened:
        faces = int.from_bytes(opened.read(84)[80:], "little")
    return file.suffix.lower() == ".stl" and 0 < faces <= 200_000 and file.stat().st_size == 84 + 50 * faces


def _leave_out(spec: Any, meshes: list[Any]) -> None:
    names = {mesh.name or Path(mesh.file).stem for mesh in meshes}
    geoms = [each for each in spec.geoms if each.meshname in names]
    weighed = (each.parent for each in geoms if each.mass > 0 or (each.mass != 0 and each.density > 0))
    note(spec, Lack.MASSES, (body.name or "a body" for body in weighed if body.joints and not body.explicitinertial))
    for each in (*geoms, *meshes):
        spec.delete(each)
    spec.compiler.boundmass = 1e-6
    spec.compiler.boundinertia = 1e-9
