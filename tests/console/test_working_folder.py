import subprocess
import sys

SCRIPT = """
import multiprocessing
from twindeck.console.cli import main

def start_a_child(arguments):
    child = multiprocessing.get_context("spawn").Process(target=print)
    child.start()
    child.join()
    return child.exitcode

if __name__ == "__main__":
    main.run = start_a_child
    main.main()
"""


def test_a_shadow_or_a_worker_imports_nothing_from_the_working_folder(tmp_path):
    (script := tmp_path / "twindeck_command").write_text(SCRIPT)
    (folder := tmp_path / "cell").mkdir()
    (folder / "signal.py").write_text("raise SystemExit('a file of the user was run')")
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
