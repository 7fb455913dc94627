"""Brings Qt Linguist catalogues up to date with the source, and compiles them: ``update_translations.py FILE.ts...``.

lupdate takes a call's second argument for a comment and its third for a plural, and cannot read Jinja. So it is given
the template of every ``phrase(...)`` as a file of its own kind of calls.
"""

import ast
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jinja2
from jinja2 import nodes

ROOT = Path(__file__).parents[1]
_PACKAGES = ("comms", "console", "twin")
_LUPDATE = ("-silent", "-no-obsolete", "-sort-messages", "-locations", "none")


def python_templates(path: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        match node:
            case ast.Call(func=ast.Name(id="phrase"), args=[ast.Constant(value=str(template)), *_]):
                yield template
            case ast.Call(func=ast.Name(id="phrase")):
                sys.exit(f"{path}, line {node.lineno}: a phrase's template must be a literal")


def jinja_templates(path: Path) -> Iterator[str]:
    for call in jinja2.Environment().parse(path.read_text(encoding="utf-8")).find_all(nodes.Call):
        if isinstance(call.node, nodes.Name) and call.node.name == "phrase":
            yield call.args[0].as_const()


def templates() -> set[str]:
    found: set[str] = set()
    for package in _PACKAGES:
        for path in (ROOT / package).rglob("*.py"):
            found.update(python_templates(path))
    for path in (ROOT / "resources" / "report").glob("*.html"):
        found.update(jinja_templates(path))
    return found


def update(catalogue: Path, source: Path) -> None:
    """lupdate drops comments, so the one that says who wrote the translations is put back."""
    tools = Path(sys.executable).parent
    before = catalogue.read_text(encoding="utf-8") if catalogue.exists() else ""
    comments = "".join(re.findall(r"<!--.*?-->\n", before, re.DOTALL))
    subprocess.run([tools / "pyside6-lupdate", *_LUPDATE, source, "-ts", catalogue], check=True)
    updated = catalogue.read_text(encoding="utf-8")
    catalogue.write_text(updated.replace("<TS ", f"{comments}<TS ", 1), encoding="utf-8")
    subprocess.run([tools / "pyside6-lrelease", "-nounfinished", catalogue], check=True)


def main(catalogues: list[str]) -> None:
    calls = (f'translate("twindeck", {json.dumps(each, ensure_ascii=False)})\n' for each in sorted(templates()))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "templates.py"
        source.write_text("".join(calls), encoding="utf-8")
        for catalogue in catalogues:
            update(Path(catalogue), source)


if __name__ == "__main__":
    main(sys.argv[1:])
