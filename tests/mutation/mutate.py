"""Mutates the agent, the interlock and the gate's verdict. Fails on a survivor that harmless.txt does not list.

The tests are run once to learn which lines each reaches. Each mutant then gets a fork of that session, and the tests
that reach its line, the likeliest to fail first. mutmut's own command would start pytest anew for each.
"""

import argparse
import gc
import importlib
import json
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from multiprocessing.connection import wait
from pathlib import Path

import coverage
import hypothesis
import pytest
from _pytest.runner import runtestprotocol
from mutants import mutants_of

ROOT = Path(__file__).parents[2]
MUTATED = ["agent/**/*.py", "drivers/interlock.py", "gate/verdict.py"]
TESTS = [
    "tests/twin/agent",
    "tests/twin/drivers/test_interlock.py",
    "tests/twin/drivers/test_efforts_in_doubt.py",
    "tests/twin/gate/test_verdict.py",
]
KILLERS = ROOT / "build" / "mutation.json"
"""The test that killed each mutant when it was last tried, or nothing for a survivor."""
_QUICK = "not (unmutated or slow or window)"
_LEAST_CPU_SECONDS, _SLOWDOWN, _HUNG_SECONDS = 1.0, 10, 10
_FORK = multiprocessing.get_context("fork")


def modules():
    paths = sorted(path for pattern in MUTATED for path in (ROOT / "twin").glob(pattern) if path.stem != "__init__")
    names = (".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths)
    return [importlib.import_module(f"twindeck.{name}") for name in names]


def harmless():
    """The reason for each survivor that is listed."""
    reasons, heading = {}, ""
    for line in filter(None, Path(__file__).with_name("harmless.txt").read_text().splitlines()):
        if line.startswith("## "):
            heading = line.removeprefix("## ").partition(":")[0]
        elif not line.startswith("#"):
            reasons[line] = heading
    return reasons


class Trials:
    """A pytest plugin. It writes the fate of each of ``mutants`` into ``killers``."""

    def __init__(self, mutants, killers, jobs):
        self._mutants, self._killers, self._jobs = mutants, killers, jobs
        self._seconds, self._kills = {}, defaultdict(Counter)
        self.overdue = 0

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            raise session.Failed("the tests cannot be collected")
        self._session, self._items = session, {item.nodeid: item for item in session.items}
        self._reach = self._run_unmutated()
        gc.freeze()
        self._check_repeatable()
        running = {}
        for mutant in self._mutants:
            while len(running) >= self._jobs:
                self._collect(running)
            tests = self._tests_for(mutant)
            process, reached = self._fork(mutant, tests)
            running[process.sentinel] = process, mutant, tests, reached
        while running:
            self._collect(running)
        return True

    def _passes(self, test):
        """With the session as the next item, its fixtures stay for the next test."""
        return not any(each.failed for each in runtestprotocol(self._items[test], log=False, nextitem=self._session))

    def _run_unmutated(self):
        files = {mutant.module.__file__ for mutant in self._mutants}
        tracer = coverage.Coverage(data_file=None, config_file=False, include=files)
        with tracer.collect():
            for test in self._items:
                tracer.switch_context(test)
                began = time.process_time()
                if not self._passes(test):
                    raise self._session.Failed(f"{test} fails without any mutation")
                self._seconds[test] = time.process_time() - began
        return {file: tracer.get_data().contexts_by_lineno(os.path.realpath(file)) for file in files}

    def _check_repeatable(self):
        """A test that fails in a fork, a second time or in another order would seem to kill every mutant."""
        tests = list(reversed(self._items))
        process, reached = self._fork(None, tests)
        process.join()
        if process.exitcode:
            raise self._session.Failed(f"{tests[reached.value]} fails when it is run again")

    def _fork(self, mutant, tests):
        """The process, and the index of the test that it has reached."""
        reached = _FORK.RawValue("i", -1)
        process = _FORK.Process(target=self._try, args=(mutant, tests, reached))
        process.start()
        return process, reached

    def _tests_for(self, mutant):
        by_line = self._reach[mutant.module.__file__]
        tests = {test for line in mutant.lines or by_line for test in by_line.get(line, ()) if test}
        last, nearby = self._killers.get(mutant.name), self._kills[mutant.module, mutant.scope]
        in_module, own_file = self._kills[mutant.module], f"test_{Path(mutant.module.__file__).name}"

        def cost(test):
            odds = 1 + 100 * nearby[test] + 10 * in_module[test] + 10 * (own_file in test)
            return test != last, self._seconds[test] / odds

        return sorted(tests, key=cost)

    def _try(self, mutant, tests, reached):
        """In the fork, which ends with a status of zero if every test passes."""
        folders = self._session.config._tmp_path_factory
        folders._basetemp = Path(tempfile.mkdtemp(dir=folders.getbasetemp()))
        if mutant is not None:
            mutant.apply()
        for reached.value, test in enumerate(tests):
            signal.setitimer(signal.ITIMER_PROF, _LEAST_CPU_SECONDS + _SLOWDOWN * self._seconds[test])
            signal.alarm(_HUNG_SECONDS)
            if not self._passes(test):
                os._exit(1)
        os._exit(0)

    def _collect(self, running):
        for sentinel in wait(running):
            process, mutant, tests, reached = running.pop(sentinel)
            process.join()
            killed = process.exitcode and reached.value >= 0  # so one that cannot be applied shows as a survivor
            killer = self._killers[mutant.name] = tests[reached.value] if killed else ""
            self.overdue += process.exitcode in (-signal.SIGPROF, -signal.SIGALRM)
            self._kills[mutant.module, mutant.scope][killer] += 1
            self._kills[mutant.module][killer] += 1
            process.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        """Only whether it failed. pytest's own report would spend longer on the traceback than the test took."""
        outcome = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, item.location, {}, outcome, None, call.when)

    def pytest_collection(self):
        """Nor does a failing example need to be made smaller."""
        phases = [hypothesis.Phase.explicit, hypothesis.Phase.generate]
        hypothesis.settings.register_profile("mutation", hypothesis.settings(), phases=phases)
        hypothesis.settings.load_profile("mutation")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""], help="of the mutants to try, such as agent.supervisor")
    parser.add_argument("--survivors", action="store_true", help="try only those that no earlier run has killed")
    parser.add_argument("--listed", action="store_true", help="also try those in harmless.txt, which is slow")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options, began = parser.parse_args(), time.monotonic()

    os.chdir(ROOT)
    os.environ.update(OPENBLAS_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")
    reasons, killers = harmless(), json.loads(KILLERS.read_text()) if KILLERS.exists() else {}
    every = [mutant for module in modules() for mutant in mutants_of(module)]
    chosen = [mutant for mutant in every if mutant.name.startswith(tuple(options.prefixes))]
    skipped = set() if options.listed else set(reasons)
    tried = [each for each in chosen if each.name not in skipped and not (options.survivors and killers.get(each.name))]
    trials = Trials(tried, killers, options.jobs)
    plugins = ["-p", "no:pytest-qt", "-p", "no:xdist", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]
    with tempfile.TemporaryDirectory() as folder:
        arguments = [*TESTS, "-m", _QUICK, "-qq", "--timeout=0", "--assert=plain", f"--basetemp={folder}/run"]
        status = pytest.main([*arguments, *plugins, "-W", "ignore::pytest.PytestConfigWarning"], plugins=[trials])
    KILLERS.parent.mkdir(exist_ok=True)
    KILLERS.write_text(json.dumps(killers, indent=0))
    if status:
        sys.exit(status)

    survivors = [each.name for each in chosen if each.name in skipped or not killers[each.name]]
    unlisted = [name for name in survivors if name not in reasons]
    gone = set(reasons) - {each.name for each in every} | set(reasons) & {each.name for each in chosen} - set(survivors)
    for name in unlisted:
        print(f"Survives: {name}")
    for name in sorted(gone):
        print(f"Listed, but killed or gone: {name}")
    print(f"{len(chosen)} mutants, of which {len(tried)} were tried in {time.monotonic() - began:.0f} s")
    print(f"{len(chosen) - len(survivors):5} killed ({trials.overdue} of those tried by taking too long)")
    for reason, count in Counter(reasons.get(name, "Not known to be harmless") for name in survivors).most_common():
        print(f"{count:5} survive: {reason}")
    sys.exit(bool(unlisted or gone))


if __name__ == "__main__":
    main()
