"""A URDF's links and joints, checked. It takes what ROS's parser takes, and ignores the tags of other tools."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

MAX_MODEL_FILE_BYTES = 64 * 1024 * 1024
MOST_LINKS = 2000
LONGEST_CHAIN = 200
ONE_AXIS = ("revolute", "continuous", "prismatic")
_KINDS = (*ONE_AXIS, "fixed", "floating", "planar", "spherical")
_LARGEST = 1e9
_NOT_CONTENT = re.compile(r"<!--.*?(?:-->|\Z)|<\?xml\s[^<>]*>|[\0\ufeff]", re.DOTALL)
_BARE_AMPERSAND = re.compile(r"&(?!#?\w{1,20};)")
Numbers = tuple[float, ...]


class UrdfFault(ValueError):
    """The text names what is wrong, and where."""


@dataclass(frozen=True)
class Origin:
    xyz: Numbers = (0.0, 0.0, 0.0)
    rpy: Numbers = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Inertial:
    origin: Origin
    mass: float
    inertia: Numbers  # ixx, iyy, izz, ixy, ixz, iyz


@dataclass(frozen=True)
class Geometry:
    name: str
    origin: Origin
    kind: str  # box, sphere, cylinder, capsule or mesh
    size: Numbers  # a box's sides; a radius, then any length; a mesh's scale
    file: str
    rgba: Numbers | None
    texture: str


@dataclass(eq=False)
class Link:
    name: str
    inertial: Inertial | None = None
    visuals: list[Geometry] = field(default_factory=list)
    collisions: list[Geometry] = field(default_factory=list)
    joints: "list[UrdfJoint]" = field(default_factory=list)  # to its children


@dataclass(frozen=True)
class UrdfJoint:
    name: str
    kind: str
    child: Link
    origin: Origin
    axis: Numbers = (1.0, 0.0, 0.0)  # of unit length
    travel: Numbers | None = None
    effort: float = 0.0
    damping: float = 0.0
    friction: float = 0.0
    mimic: tuple[str, float, float] | None = None  # the leader, the offset and the multiplier


def decoded(data: bytes) -> str:
    """By its byte-order mark, or else as its XML declaration says."""
    declared = re.match(rb"""\s*<\?xml[^>]*encoding=["'](iso-8859-1|windows-1252)""", data, re.IGNORECASE)
    return data.decode(declared[1].decode() if declared else json.detect_encoding(data), errors="replace")


def repaired(text: str) -> str:
    """ROS's parser is lax about comments, ampersands and the place of the declaration. Lines keep their numbers."""
    return _BARE_AMPERSAND.sub("&amp;", _NOT_CONTENT.sub(lambda found: "\n" * found[0].count("\n"), text))


def xml_root(text: str) -> Element:
    """A prefix is part of a tag's name, since many are never declared."""
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    try:
        parser.Parse(repaired(text).encode(errors="replace"), True)
    except expat.ExpatError as error:
        raise UrdfFault(f"it is not XML: {error}") from error
    return builder.close()


def needs_xacro(root: Element) -> bool:
    """Whether it has macros, or expressions outside the tags of other tools."""
    own = (element for part in root if part.tag in ("link", "joint") for element in part.iter())
    has_expressions = any("${" in value or "$(" in value for element in own for value in element.attrib.values())
    return has_expressions or any(element.tag.startswith("xacro:") for element in root.iter())


class Urdf:
    def __init__(self, root: Element) -> None:
        if root.tag != "robot":
            raise UrdfFault(f"it is not a URDF: it begins with <{root.tag}>, and not with <robot>")
        self.name = root.get("name") or "robot"
        self.unreadable: list[str] = []
        """The shapes that are left out, since their figures make no sense."""
        materials = (each for path in ("link/visual/material", "material") for each in root.findall(path))
        self._materials = {each.get("name"): each for each in materials if len(each)}
        self.links = {name: self._link(name, element) for name, element in _by_name(root, "link").items()}
        self.joints = {name: self._joint(name, element) for name, element in _by_name(root, "joint").items()}
        parents = Counter(joint.child.name for joint in self.joints.values())
        if twice := [name for name, count in parents.items() if count > 1]:
            raise UrdfFault(f"the link {twice[0]} is the child of two joints, and a URDF cannot close a loop")
        self.roots = [link for link in self.links.values() if link.name not in parents]
        self._check_tree()

    def _check_tree(self) -> None:
        unreached = dict(self.links)
        level = self.roots
        for _ in range(LONGEST_CHAIN):
            level = [joint.child for link in level for joint in unreached.pop(link.name).joints]
        if level:
            raise UrdfFault(f"it has a chain of more than the {LONGEST_CHAIN} links that a model may have in a row")
        if unreached:
            raise UrdfFault(f"its joints form a loop, so the link {next(iter(unreached))} hangs on no base")

    def _link(self, name: str, element: Element) -> Link:
        link = Link(name)
        try:
            link.inertial = _inertial(element.find("inertial"))
        except UrdfFault as fault:
            raise UrdfFault(f"the link {name} has {fault}") from fault
        for tag, shapes in (("visual", link.visuals), ("collision", link.collisions)):
            for shape in element.findall(tag):
                try:
                    shapes.append(self._geometry(shape))
                except UrdfFault:
                    self.unreadable.append(f"a {tag} shape of {name}")
        return link

    def _geometry(self, element: Element) -> Geometry:
        shape = next((each for each in element.findall("geometry/*") if each.tag != "material"), Element(""))
        if shape.tag == "mesh":
            size = _numbers(shape, "scale", (1.0, 1.0, 1.0))
        elif shape.tag == "box":
            size = _numbers(shape, "size", count=3)
        elif shape.tag == "sphere":
            size = _numbers(shape, "radius")
        elif shape.tag in ("cylinder", "capsule"):
            size = _numbers(shape, "radius") + _numbers(shape, "length")
        else:
            raise UrdfFault(f"no known shape, but <{shape.tag}>")
        material = element.find("material")
        if material is None or not len(material):
            material = self._materials.get("" if material is None else material.get("name"), Element("material"))
        texture = material.find("texture")
        return Geometry(
            element.get("name", ""),
            _origin(element),
            shape.tag,
            size,
            shape.get("filename", ""),
            _colour(material),
            "" if texture is None else texture.get("filename", ""),
        )

    def _joint(self, name: str, element: Element) -> UrdfJoint:
        try:
            parent = self._end(element, "parent")
            joint = _joint(name, element, self._end(element, "child"))
        except UrdfFault as fault:
            raise UrdfFault(f"the joint {name} has {fault}") from fault
        parent.joints.append(joint)
        return joint

    def _end(self, joint: Element, tag: str) -> Link:
        name = _child(joint, tag).get("link", "")
        if name == "world":
            self.links.setdefault(name, Link(name))
        if name not in self.links:
            raise UrdfFault(f"the {tag} {name!r}, which is no link" if name else f"no <{tag} link=...>")
        return self.links[name]


def _by_name(root: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in root.findall(tag):
        name = element.get("name")
        if not name or name in found:
            raise UrdfFault(f"it has two {tag}s named {name}" if name else f"a <{tag}> has no name")
        found[name] = element
    if len(found) > MOST_LINKS:
        raise UrdfFault(f"it has more than the {MOST_LINKS} {tag}s that a model may have")
    return found


def _joint(name: str, element: Element, child: Link) -> UrdfJoint:
    kind = element.get("type", "")
    if kind not in _KINDS:
        raise UrdfFault(f"the type {kind!r}; the types are {', '.join(_KINDS)}")
    if kind not in (*ONE_AXIS, "planar"):
        return UrdfJoint(name, kind, child, _origin(element))
    axis = _numbers(_child(element, "axis"), "xyz", (0.0, 0.0, 1.0) if kind == "planar" else (1.0, 0.0, 0.0))
    length = math.hypot(*axis)
    if length < 1e-9:
        raise UrdfFault("an axis of no length")
    limit = _child(element, "limit")
    lower, upper, effort = (_number(limit, key, largest=math.inf) for key in ("lower", "upper", "effort"))
    is_limited = kind in ("revolute", "prismatic") and -_LARGEST < lower < upper < _LARGEST
    dynamics = _child(element, "dynamics")
    mimic = _child(element, "mimic")
    leader = mimic.get("joint") if kind in ONE_AXIS else None
    return UrdfJoint(
        name,
        kind,
        child,
        _origin(element),
        tuple(each / length for each in axis),
        (lower, upper) if is_limited else None,
        effort if 0 < effort < _LARGEST else 0.0,
        max(_number(dynamics, "damping"), 0.0),
        max(_number(dynamics, "friction"), 0.0),
        (leader, _number(mimic, "offset"), _number(mimic, "multiplier", 1.0)) if leader else None,
    )


def _inertial(element: Element | None) -> Inertial | None:
    if element is None or (given := element.find("mass")) is None:
        return None
    (mass,) = _numbers(given, "value")
    if mass < 0:
        raise UrdfFault(f"a mass of {mass:g} kg")
    inertia = _child(element, "inertia")
    moments = tuple(_number(inertia, key) for key in ("ixx", "iyy", "izz", "ixy", "ixz", "iyz"))
    return Inertial(_origin(element), mass, moments)


def _colour(material: Element) -> Numbers | None:
    """One that makes no sense is no reason to lose the shape."""
    try:
        rgba = _numbers(_child(material, "color"), "rgba", count=4)
    except UrdfFault:
        return None
    return tuple(min(max(each, 0.0), 1.0) for each in rgba)


def _origin(element: Element) -> Origin:
    origin = _child(element, "origin")
    return Origin(_numbers(origin, "xyz", Origin.xyz), _numbers(origin, "rpy", Origin.rpy))


def _child(element: Element, tag: str) -> Element:
    """An absent one is like one without attributes."""
    found = element.find(tag)
    return Element(tag) if found is None else found


def _number(element: Element, key: str, default: float = 0.0, largest: float = _LARGEST) -> float:
    return _numbers(element, key, (default,), largest=largest)[0]


def _numbers(element: Element, key: str, default: Numbers = (), count: int = 1, largest: float = _LARGEST) -> Numbers:
    text = element.get(key, "")
    if default and not text.strip():
        return default
    count = len(default) or count
    try:
        numbers = tuple(map(float, text.split()))
    except ValueError:
        numbers = ()
    if len(numbers) != count or not all(abs(each) <= largest for each in numbers):
        wanted = "a number" if count == 1 else f"{count} numbers"
        raise UrdfFault(f'<{element.tag} {key}="{text[:60]}">, where it needs {wanted}')
    return numbers
