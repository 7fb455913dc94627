import math

import pytest
from urdf_text import joint, link, loaded, one_joint, robot, written

from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.spec import xacro_files
from twindeck.twin.spec.loading import to_json
from twindeck.twin.spec.xacro_expressions import Forbidden, evaluate


def xacro(*parts):
    return robot(*parts).replace("<robot ", '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" ')


@pytest.fixture
def package(tmp_path):
    """Laid out as the makers' are: a macro in one package, with its figures in a table for each type."""
    maker = tmp_path / "src" / "maker_description"
    written(maker / "package.xml", "<package><name>maker_description</name></package>")
    written(maker / "config/big/limits.yaml", "arm: {mass: 7, reach: !degrees 90, xyz: 0 0 0.5}")
    turn = joint("${prefix}turn", "base", "arm", origin="xyz=\"0 0 ${table.arm.xyz.split(' ')[2]}\"")
    macro = f"""<xacro:macro name="arm" params="table prefix:=''">
<xacro:if value="${{'arm' in table and len(prefix) &lt; 9}}">
{link("arm", "${table['arm']['mass'] * sqrt(4)}")}</xacro:if>
{turn.replace('upper="2"', 'upper="${table.arm.reach + radians(0)}"')}</xacro:macro>"""
    written(maker / "urdf/macro.xacro", xacro(macro))
    main = xacro(
        '<xacro:arg name="prefix" default="left_"/>',
        '<xacro:include filename="$(find maker_description)/urdf/macro.xacro"/>',
        '<xacro:include filename="$(find absent)/urdf/extras.xacro" optional="true"/>',
        '<xacro:property name="file" value="$(find maker_description)/config/$(arg size)/limits.yaml"/>',
        link("base", "$(eval 1 + 1)", '<mesh filename="file://$(find absent)/meshes/$(optenv NO_SUCH_NAME a).stl"/>'),
        '<xacro:arm table="${xacro.load_yaml(file)}" prefix="$(arg prefix)"/>',
    )
    return written(tmp_path / "src/mine/urdf/cell.urdf.xacro", main)


def test_a_makers_description_expands_with_its_arguments(twindeck, package, tmp_path):
    model = Model.load(f"{package} size:=big")
    arm = model.arm
    assert (model.cell.name, arm.joints, arm.high[0]) == ("cell", ("left_turn",), pytest.approx(math.pi / 2, abs=1e-5))
    assert arm.model.body_mass.tolist() == [0, 2, 14] and arm.model.body("arm").pos[2] == 0.5
    assert str(arm.warnings[0]) == "missing meshes of sample: a.stl" and "big" not in to_json(model.cell)
    assert twindeck("init", f"{package} size:=big prefix:=", tmp_path / "cell.toml").status == 0
    assert Model.load(tmp_path / "cell.toml").arm.joints == ("turn",)
    with pytest.raises(InputError, match="add size:=VALUE"):
        Model.load(package)


@pytest.mark.parametrize(("name", "defined_first"), [("a.urdf", True), ("a.xacro", False)])
def test_a_macro_gives_the_same_model_as_its_text(tmp_path, name, defined_first):
    load = link("load", 3) + joint("mount", "arm", "load", kind="fixed")
    plain = one_joint().replace("</robot>", f"{load}</robot>")
    definitions = f'<xacro:macro name="tool">{load}</xacro:macro><xacro:property name="m" value="1"/>'
    uses = link("base", shape="") + link("arm", "${m}") + joint("turn", "base", "arm") + "<xacro:tool/>"
    text = xacro(definitions, uses) if defined_first else xacro(uses, definitions)
    assert loaded(tmp_path, text, name).stock.mjcf == loaded(tmp_path, plain).stock.mjcf


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("-pi / 2 if 'y' in 'xy' else 0", -math.pi / 2),
        ("[each * 2 for each in table.sizes[1:]].pop(0)", 4),
        ("'{:.1f} {name}'.format(pi, name=table.get('name', 'a').upper())", "3.1 A"),
        ("' '.join(f'{each}' for each in table['sizes'])", "1 2"),
    ],
)
def test_arithmetic_and_look_ups_are_allowed(expression, value):
    assert evaluate(expression, {"pi": math.pi, "table": {"sizes": [1, 2]}}) == value


@pytest.mark.parametrize(
    "expression",
    [
        "().__class__",
        "[each.__class__ for each in [1]]",
        "__builtins__",
        "(each for each in []).gi_frame",
        "(lambda: 1)()",
        "(name := 1)",
        "'{0.__name__}'.format(function)",
        "'{0:{1.__name__}}'.format(1, function)",
        "'{a.__name__}'.format_map(dict(a=function))",
        "str.format('{0.__name__}', function)",
        "f'{function.__name__}'",
        "[1 for function.name in [1]]",
    ],
)
def test_nothing_else_of_python_is(expression):
    with pytest.raises(Forbidden):
        evaluate(expression, {"function": xacro, "str": str, "dict": dict})


RECURSION = '<xacro:macro name="again"><xacro:again/></xacro:macro><xacro:again/>'


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ("${open('a', 'w')}", "'open' is not defined"),
        ("${python.type(1)}", ".type is no key"),
        ("$(eval [].append.__self__)", ".__self__ is no key"),
        ("$(env TEST_WORD)", "may not read the environment: give TEST_WORD as an argument"),
        ("$(optenv TEST_WORD other)", "may not read the environment"),
        ("${xacro.load_yaml('../../private.yaml')}", "may read only"),
        ("${load_yaml('../.hidden/private.yaml')}", "may read only"),
        ("${xacro.load_yaml('linked.yaml')}", "may read only"),
        ("${xacro.load_yaml('notes.txt')}", "may read only"),
        ("${xacro.load_yaml('tagged.yaml')}", ".__class__ is no key"),
        ('<xacro:include filename="../../private.xml"/>', "may read only"),
        ('<xacro:include filename="$(find absent)/b.xacro"/>', "the package absent is not beside the model"),
        ("${'a' * 2**31}", "it grows too large"),
        (RECURSION, "never end"),
        ("${9**9**9}", "takes more than 1 s"),
    ],
)
def test_a_description_reaches_no_code_no_secret_and_no_end_of_resources(tmp_path, monkeypatch, part, cause):
    monkeypatch.setattr(xacro_files, "CPU_SECONDS", 1)
    monkeypatch.setenv("TEST_WORD", "swordfish")
    for name in ("private.yaml", "arm/.hidden/private.yaml", "arm/urdf/notes.txt", "private.xml"):
        written(tmp_path / name, "<a>swordfish</a>")
    (tmp_path / "arm/urdf/linked.yaml").symlink_to(tmp_path / "private.yaml")
    written(tmp_path / "arm/urdf/tagged.yaml", "a: !degrees (1).__class__")
    with pytest.raises(InputError) as refusal:
        loaded(tmp_path / "arm/urdf", xacro(part), "a.xacro")
    assert cause in str(refusal.value) and "swordfish" not in str(refusal.value)
