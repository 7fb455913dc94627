"""What a command writes never costs what it reads, or what was there."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest

from twindeck.comms.messages import Description, Sample
from twindeck.resources import DEMO_CELL
from twindeck.twin.logs.recorder import Recorder

TABLE = "time,shoulder_pan.position,shoulder_pan.command\n" + "".join(f"{row / 100},0.1,0.1\n" for row in range(50))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def record(path, labels=None, **options):
    recorder = Recorder(Path(path), labels, **options)
    for message in (Description("s", "arm", ("a",)), Sample(1.0, [0.0]), Sample(1.1, [0.0])):
        recorder.write(message)
    recorder.flush()
    return recorder


@pytest.mark.parametrize(
    "command",
    [
        "export log.csv log.csv",
        "export log.csv parts/../log.csv",
        "export log.csv soft.csv",
        "export soft.csv log.csv",
        "export log.csv hard.csv",
        "predict log.csv log.csv --robot so101",
        "export parts/1.mcap parts/2.mcap",
        "export parts parts/2.mcap",
        "export log.csv plan.csv --map plan.csv",
        "export log.csv fit.csv --calibration fit.csv",
        "calibrate log.csv --out hard.csv",
        "calibrate log.csv --robot cell/cell.toml --out cell/cell.toml",
        "calibrate log.csv --robot cell/cell.toml --out new.json --mjcf cell/scene.xml",
        "calibrate log.csv --robot outer.xml --out new.json --mjcf inner.xml",
        "init cell/cell.toml cell/cell.toml",
        "sim --cell cell/cell.toml --seconds 0.1 --record cell/v2.bundle",
        "sim --motion log.csv --record log.csv",
    ],
)
def test_an_input_is_not_written_over_under_any_name(twindeck, command):
    Path("log.csv").write_text(TABLE)
    Path("soft.csv").symlink_to("log.csv")
    Path("hard.csv").hardlink_to("log.csv")
    Path("plan.csv").write_text('format = 1\nangles = "rad"\n')
    Path("outer.xml").write_text('<mujoco><include file="inner.xml"/></mujoco>')
    Path("inner.xml").write_text("<mujoco/>")
    shutil.copytree(DEMO_CELL.parent, "cell")
    shutil.copy("cell/calibration.json", "fit.csv")
    Path("parts").mkdir()
    for number in "12":
        record(f"parts/{number}.mcap", {"recording": "one", "part": number}).close()
    before = contents()
    result = twindeck(*command.split(), "--overwrite")
    assert contents() == before and result.failed_with("the input")


def test_a_file_that_is_being_recorded_is_refused_under_any_name_until_it_is_closed(twindeck):
    Path("log.csv").write_text(TABLE)
    recorder = record("live.mcap")
    Path("soft.mcap").symlink_to("live.mcap")
    Path("hard.mcap").hardlink_to("live.mcap")
    for name in ("live.mcap", "soft.mcap", "hard.mcap"):
        assert twindeck("export", "log.csv", name, "--overwrite").failed_with("A recorder is writing")
        with pytest.raises(OSError, match="A recorder is writing"):
            record(name, overwrite=True)
    recorder.close()
    assert twindeck("info", "live.mcap", "--json").json["samples"] == 2
    assert twindeck("export", "log.csv", "live.mcap", "--overwrite").status == 0


def test_of_two_recorders_that_begin_together_on_an_old_file_one_fails():
    record("old.mcap").close()
    first, second = (Recorder(Path("old.mcap"), overwrite=True) for _ in range(2))
    for recorder in (first, second):
        recorder.write(Description("s", "arm", ("a",)))
        recorder.write(Sample(1.0, [0.0]))
    first.flush()
    with pytest.raises(OSError, match="A recorder is writing"):
        second.close()
    first.close()
    assert list(contents()) == [Path("old.mcap")]


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "command",
    [
        "export LOG old.csv --overwrite",
        "export LOG old.parquet --overwrite",
        "export LOG old.mcap --overwrite",
        "excite --overwrite --robot so101 old.parquet",
        "dataset LOG --out episodes",
    ],
)
def test_a_full_disk_is_one_line_and_changes_nothing(twindeck, recording, command):
    for suffix in ("csv", "parquet", "mcap"):
        Path(f"old.{suffix}").write_text("what was there")
    before, words = contents(), [recording if word == "LOG" else word for word in command.split()]
    with room_for(4000):
        result = twindeck(*words)
    name = next(word for word in command.split() if word.startswith(("old.", "episodes")))
    assert result.failed_with(f"twindeck: {name}: File too large")
    assert contents() == before and len(os.listdir()) == 3  # noqa: PTH208


SIGNALLED = """
import os, sys
number, event, word = int(sys.argv.pop(1)), sys.argv.pop(1), sys.argv.pop(1)

class Finalised:
    def __del__(self):
        os.kill(os.getpid(), number)
        for _ in range(1000): pass

def send(name, arguments, sent=[]):
    if not sent and name == event.removesuffix(" in a finaliser") and word in str(arguments[0]):
        sent.append(True)
        Finalised() if event.endswith("finaliser") else os.kill(os.getpid(), number)

sys.addaudithook(send)
from twindeck.console.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("number", "event", "word"),
    [
        (signal.SIGINT, "import", "typer"),
        (signal.SIGINT, "import in a finaliser", "typer"),
        (signal.SIGTERM, "os.rename", "out.mcap"),
    ],
)
def test_a_signal_at_any_moment_leaves_no_traceback_and_no_draft(number, event, word):
    record("log.mcap").close()
    done = subprocess.run(
        [sys.executable, "-P", "-c", SIGNALLED, str(int(number)), event, word, "export", "log.mcap", "out.mcap"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr, list(contents())) == (128 + number, "", [Path("log.mcap")])


def test_a_thread_that_dies_in_a_command_is_one_line_and_a_failure():
    script = """
import threading
from twindeck.console.cli import main

def run(_):
    (thread := threading.Thread(target=lambda: 1 / 0, name="odd")).start()
    thread.join()
    return 0

main.run = run
main.main()
"""
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        2,
        "twindeck: the odd thread failed (ZeroDivisionError: division by zero)\n",
    )


def test_a_missing_extra_is_one_line_that_names_it(twindeck, monkeypatch, tmp_path):
    (tmp_path / "logs").mkdir()
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    for name in ("psutil", "pyarrow.parquet"):
        monkeypatch.setitem(sys.modules, name, None)
    for name in ("twindeck.console.bench.screen", "twindeck.twin.training.dataset"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    assert twindeck("bench", "screen", "--data", tmp_path).failed_with("needs psutil: in the twindeck folder, run pip")
    assert twindeck("dataset", "a.mcap", "--out", "new").failed_with("'.[train]'")


@pytest.mark.parametrize("through", ["log.csv", "copy.parquet", "copy.mcap"])
def test_an_export_keeps_the_columns_that_are_not_joints(twindeck, through):
    Path("log.csv").write_text(
        "time,a.position,force,phase,serial,stamp\n"
        "5.1,0.2,2.5,=grip,008,1800000000000000002\n"
        "5.0,0.1,1.5,reach,007,1800000000000000001\n"
        "5.2,0.3,,,009,1800000000000000003\n"
    )
    if through != "log.csv":
        assert twindeck("export", "log.csv", through).status == 0
    assert twindeck("export", through, "out.csv").status == 0
    assert Path("out.csv").read_text().splitlines() == [
        "time,a.position,force,serial,stamp,phase",
        "0.0,0.1,1.5,007,1800000000000000001,reach",
        "0.1,0.2,2.5,008,1800000000000000002,'=grip",
        "0.2,0.3,,009,1800000000000000003,",
    ]


def test_an_export_holds_signals_that_have_their_own_times(twindeck, recording):
    from twindeck.comms.messages import Percept
    from twindeck.twin.logs.recording import Recording

    assert twindeck("export", recording, "out.parquet", "--json").json["warnings"] == []
    table, seen = pl.read_parquet("out.parquet"), [each for each in Recording(recording) if isinstance(each, Percept)]
    assert set(table["camera.part_x"].drop_nulls()) >= {each.position[0] for each in seen[:-1]}
    assert "policy.action_0" in table.columns


def test_a_column_that_would_be_read_as_a_joints_is_renamed_and_a_fast_one_is_named():
    import numpy as np

    from twindeck.twin.importers.other_columns import other_columns
    from twindeck.twin.logs.joint_log import JointLog, Signals

    fast = Signals(np.arange(1, 6) / 2, {"Time": np.arange(5.0)})
    columns, warnings = other_columns(JointLog(("a",), np.arange(3.0), {}, others=(fast,)))
    np.testing.assert_equal(columns, {"Time_other": [np.nan, 1, 3]})
    assert "faster than the joints" in warnings[0] and "renamed" in warnings[1]
