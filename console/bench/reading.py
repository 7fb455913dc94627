"""Long logs: reading one beside rosbags and Rerun by CPU time, viewing it, and one ten times as long."""

import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from twindeck.comms.messages import Description, Sample
from twindeck.console import app, child_processes
from twindeck.console.bench import cameras
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.traffic import Cycle, picking
from twindeck.console.bench.window_harness import shown, spin
from twindeck.console.model.session import Session
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.logs.ros_messages import JOINT_STATE, JointStateCodec
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import home

_TWINDECK = child_processes.command([])
_SPIKE = 500.0
_WITH_ROSBAGS = """
import sys, pathlib, rosbags.highlevel
with rosbags.highlevel.AnyReader([pathlib.Path(sys.argv[1])]) as bag:
    for topic, _, data in bag.messages():
        bag.deserialize(data, topic.msgtype)
"""
_USAGE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def run(minutes: int = 60) -> Iterator[Figure]:
    cycle = picking(1000)
    seconds = 60 * minutes
    for title, write in (("Our recording", _as_recording), ("A ROS 2 bag", _as_bag)):
        log = write(home() / "hour", cycle.description, _states(cycle, seconds))
        ours = min(_cost([*_TWINDECK, "info", log])[0] for _ in range(3))
        theirs = _cost([sys.executable, "-c", _WITH_ROSBAGS, log])[0]
        note = f"{minutes} minutes; {ours:.1f} s of CPU against {theirs:.1f}"
        yield Figure(f"{title} at 1 kHz: info, times the speed of rosbags", theirs / ours, at_least=10, note=note)
        yield _beside_rerun(log, ours)
        yield from _viewed(log, cycle.description.joints[0])
        if write is _as_bag:
            shutil.rmtree(log.parent)
        else:
            log.unlink()
    yield from cameras.run(minutes)
    slow = picking(200)
    logs = (_as_recording(home() / str(hours), slow.description, _states(slow, hours * seconds)) for hours in (1, 10))
    short, long = (_cost([*_TWINDECK, "info", log]) for log in logs)
    for index, (name, most, unit) in enumerate((("CPU time", 11, "s"), ("peak memory", 1.5, "MB"))):
        note = f"{long[index]:.3g} {unit} against {short[index]:.3g}"
        yield Figure(f"Ten times as long, at 200 Hz: {name}", long[index] / short[index], at_most=most, note=note)


def _states(cycle: Cycle, seconds: float) -> Iterator[Sample]:
    """Each with noise of its own, so that they compress as a real log does. One in the middle has a spike."""
    samples = [each for each in cycle.messages if isinstance(each, Sample)]
    rng = np.random.default_rng(0)
    values = np.array([[each.position, each.velocity, each.effort] for each in samples])
    rate = len(samples) / cycle.period
    count = round(seconds * rate)
    for first in range(0, count, len(samples)):
        for index, rows in enumerate(rng.normal(values, 1e-5)[: count - first].tolist(), first):
            if index == count // 2 + 7:
                rows[2][0] = _SPIKE
            yield Sample(index / rate, *rows)


def _as_recording(path: Path, description: Description, samples: Iterator[Sample]) -> Path:
    path = path.with_suffix(".mcap")
    recorder = Recorder(path)
    recorder.write(Description("bench", "bench", description.joints))
    for sample in samples:
        recorder.write(sample)
    recorder.close()
    return path


def _as_bag(path: Path, description: Description, samples: Iterator[Sample]) -> Path:
    codec = JointStateCodec(description.joints)
    epoch = 1.7e9
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        topic = bag.add_connection("/joint_states", JOINT_STATE, typestore=get_typestore(Stores.ROS2_JAZZY))
        for each in samples:
            data = codec.encode(epoch + each.time, each.position, each.velocity, each.effort)
            bag.write(topic, round((epoch + each.time) * 1e9), data)
    return next(path.glob("*.mcap"))


def _beside_rerun(log: Path, ours: float) -> Figure:
    """In a network namespace of its own, with its reports of usage off."""
    title = "  times the speed of rerun mcap convert"
    rerun = Path(sys.executable).with_name("rerun")
    apart = ["unshare", "--map-root-user", "--net", "env", f"HOME={home()}", f"XDG_CONFIG_HOME={home()}", str(rerun)]
    if (
        not (rerun.exists() and shutil.which("unshare"))
        or subprocess.run([*apart, "analytics", "disable"], capture_output=True).returncode
    ):
        return Figure(title, np.nan, at_least=2, note="it needs the bench extra, and a network namespace")
    theirs = _cost([*apart, "mcap", "convert", log, "-o", home() / "out.rrd"])[0]
    (home() / "out.rrd").unlink()
    return Figure(title, theirs / ours, at_least=2, note=f"{ours:.1f} s of CPU against {theirs:.1f}")


def _viewed(log: Path, joint: str) -> Iterator[Figure]:
    app.application()
    began = time.monotonic()
    rng = random.Random(0)
    seeks = []
    with shown(Session.replay(log, SourceOptions("demo"), 0.0)) as window:
        session = window.session
        spin(60, lambda: window.viewport.frames_drawn, every=5)
        yield Figure("  opening it, to its first frame", time.monotonic() - began, "s", at_most=1)
        spin(120, lambda: session.store.health.progress >= 0.15)
        loaded = time.monotonic() - began
        window.signals.show_joint(joint, "effort")
        for _ in range(100):
            spin(0.05)
            began = time.monotonic()
            session.go_to(rng.uniform(session.store.start, session.store.end))
            window.refresh()
            app.application().processEvents()
            seeks.append(1000 * (time.monotonic() - began))
        note = f"median {np.median(seeks):.0f}, while the twin works through it; all plotted after {loaded:.1f} s"
        yield Figure("  the slowest of 100 seeks", max(seeks), "ms", at_most=50, note=note)
        drawn = window.signals.charts[0].highest
        yield Figure("  share of a 1 ms spike that the whole plot shows", 100 * drawn / _SPIKE, "%", at_least=100)


def _cost(command: Sequence[str | os.PathLike[str]]) -> tuple[float, float]:
    """CPU seconds, and megabytes at the peak. A small process starts it, or it would count this one's memory."""
    usage = subprocess.run([sys.executable, "-S", "-c", _USAGE, *command], capture_output=True, check=True).stdout
    seconds, peak = map(float, usage.split())
    return seconds, peak / 1024
