"""Pieces of URDF for tests."""

from twindeck.twin.physics.model import Model

BOX = '<box size="0.1 0.1 0.1"/>'


def inertial(mass):
    moments = 'ixx="0.02" iyy="0.03" izz="0.015" ixy="0.002" ixz="-0.001" iyz="0.003"'
    return f'<inertial><origin xyz="0.03 -0.02 0.12" rpy="0.3 0.2 -0.4"/><mass value="{mass}"/><inertia {moments}/></inertial>'  # noqa: E501


def link(name, mass=1.0, shape=BOX, more=""):
    visual = f"<visual><geometry>{shape}</geometry></visual>" if shape else ""
    return f'<link name="{name}">{"" if mass is None else inertial(mass)}{visual}{more}</link>'


def joint(name, parent, child, more="", kind="revolute", axis="0 1 0", origin='xyz="0 0 0.2"'):
    limit = f'<origin {origin}/><axis xyz="{axis}"/><limit lower="-2" upper="2" effort="50" velocity="2"/>'
    return f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>{limit}{more}</joint>'


def robot(*parts):
    return '<robot name="sample">\n{}\n</robot>'.format("\n".join(parts))


def one_joint(shape=BOX, more=""):
    return robot(link("base", shape=""), link("arm", shape=shape, more=more), joint("turn", "base", "arm"))


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def loaded(folder, text, name="robot.urdf"):
    return Model.load(written(folder / name, text))
