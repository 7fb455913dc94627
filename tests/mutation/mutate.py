"""Runs mutmut over the agent, the interlock and the gate's verdict. Fails on a survivor that is not known to be harmless.

Arguments narrow it to some modules, such as ``agent.supervisor``. mutmut wants the package under its own name, so it
works on a copy in ``build/mutation``.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import tomli_w

ROOT = Path(__file__).parents[2]
COPY = ROOT / "build" / "mutation"
MUTATED = ["twindeck/twin/agent/*", "twindeck/twin/drivers/interlock.py", "twindeck/twin/gate/verdict.py"]
TESTS = ["tests/twin/agent", "tests/twin/drivers/test_interlock.py", "tests/twin/gate/test_verdict.py"]


def copy_project():
    shutil.rmtree(COPY, ignore_errors=True)
    ignored = shutil.ignore_patterns("__pycache__")
    for folder in ("comms", "console", "resources", "twin"):
        shutil.copytree(ROOT / folder, COPY / "twindeck" / folder, ignore=ignored)
    for folder in ("docs", "tests"):
        shutil.copytree(ROOT / folder, COPY / folder, ignore=ignored)
    settings = {
        "source_paths": ["twindeck"],
        "only_mutate": MUTATED,
        "also_copy": ["docs"],
        "pytest_add_cli_args_test_selection": TESTS,
        "pytest_add_cli_args": ["-m", "not unmutated", "-p", "no:pytest-qt", "-p", "no:xdist"],
        # Changing a string's case adds nothing to wrapping it, and a missing argument is an error that mypy finds.
        "disable_mutation_types": ["string.lower", "string.upper", "argument.removal"],
        "timeout_multiplier": 3.0,
        "use_git_change_detection": False,
    }
    pytest = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["pytest"]
    (COPY / "pyproject.toml").write_text(tomli_w.dumps({"tool": {"pytest": pytest, "mutmut": settings}}))


def change_of(mutant):
    """``module function: the changed line``. Unlike mutmut's numbers, this outlasts edits elsewhere."""
    from mutmut.mutation.diff_apply import get_diff_for_mutant

    lines = get_diff_for_mutant(mutant).splitlines()[2:]
    changed = " ".join(line[1:].strip() for line in lines if line.startswith("+"))
    module, _, function = mutant.removeprefix("twindeck.twin.").rpartition(".")
    return f"{module} {function.rpartition('__mutmut')[0].rpartition('ǁ')[2].removeprefix('x_')}: {changed}"


def main():
    copy_project()
    os.chdir(COPY)
    mutmut = [str(Path(sys.executable).with_name("mutmut"))]
    subprocess.run([*mutmut, "run", *(f"twindeck.twin.{name}.*" for name in sys.argv[1:])], check=True)
    listing = subprocess.run([*mutmut, "results", "--all=true"], check=True, capture_output=True, text=True).stdout
    fates = dict(line.strip().split(": ") for line in listing.splitlines() if ": " in line)
    survivors = {change_of(mutant) for mutant, fate in fates.items() if fate in ("survived", "no tests")}
    harmless = set(Path(__file__).with_name("harmless.txt").read_text().splitlines())
    print(dict(Counter(fates.values())), *sorted(survivors - harmless), sep="\n")
    sys.exit(bool(survivors - harmless))


if __name__ == "__main__":
    main()
