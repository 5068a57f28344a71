"""A pytest plugin that runs a few cases of each test function, within limits, and gives a verdict on each file.

Each file runs in a fork of this process, so the project is imported once, and a case that is killed costs only itself.
"""

import collections
import gc
import importlib
import json
import os
import random
import resource
import runpy
import signal
import sys
import tempfile

import numpy
import pytest

import ascendcore
from ascendcore import plugins

PASSED, FAILED, SKIPPED, TOO_SLOW, TOO_LARGE = "passed", "failed", "skipped", "too slow", "too large"
NO_KERNEL = "launched no kernel"
OUT_OF_MEMORY = ("MemoryError", "can't allocate memory", "Unable to allocate", "std::bad_alloc")


def pytest_addoption(parser):
    group = parser.getgroup("sampling")
    group.addoption("--sample-cases", type=int, default=3, help="for each function, spread evenly; 0 is all")
    group.addoption("--sample-functions", type=int, default=0, help="for each file, spread evenly; 0 is all")
    group.addoption("--sample-seconds", type=float, default=60, help="the CPU time that a case may take")
    group.addoption("--sample-gigabytes", type=float, default=7, help="the memory that a case may take")
    group.addoption("--sample-log", default=os.devnull, help="the file for pytest's own output")
    group.addoption("--sample-script", action="append", default=[], help="a file to run as a script, in one case")
    group.addoption("--sample-preload", action="append", default=[], help="a module to import before the forks")


def pytest_configure(config):
    config.pluginmanager.register(Sampler(config.option))


class Sampler:
    def __init__(self, options):
        self.options = options
        self.verdicts, self.kernels = {}, collections.Counter()
        self.file = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session):
        for module in self.options.sample_preload:
            importlib.import_module(module)
        gc.freeze()  # or each fork's collector would copy all these objects
        terminal = session.config.pluginmanager.get_plugin("terminalreporter")
        for path in list(session.config.args):
            run = FileRun(self.options)
            while not run.is_finished:
                sys.stdout.flush()
                if not (child := os.fork()):
                    self.file = run
                    run.begin(session, path)
                    return None  # pytest goes on, with this file alone
                run.note_end(os.waitpid(child, 0)[1])
            self.verdicts[path] = run.verdict()
            self.kernels += run.kernels()
            terminal.write_line(f"{os.path.basename(path)}: {run}")
            terminal.flush()
        session.items = []
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self):
        if self.file:
            self.file.finish()

    def pytest_sessionfinish(self, session):
        if not self.file and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = int(FAILED in self.verdicts.values())

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter):
        if self.file:
            return
        files = collections.Counter(self.verdicts.values())
        others = "".join(f"; {count} {verdict}" for verdict, count in files.items() if verdict not in (PASSED, FAILED))
        terminalreporter.write_line(
            f"{files[PASSED]} of {files[PASSED] + files[FAILED]} files pass{others}. "
            f"{len(self.kernels)} kernels, {self.kernels.total()} launches"
        )


class FileRun:
    """A plugin in the fork, which writes down each case's outcome. The parent reads them."""

    def __init__(self, options):
        self.options = options
        self.record = tempfile.TemporaryFile("a+", buffering=1)  # noqa: SIM115 - it lives as long as this object
        self.launches = tempfile.TemporaryFile("a+", buffering=1)  # noqa: SIM115
        self.cases, self.is_finished = {}, False

    def begin(self, session, path):
        session.config.args = [path]
        session.config.pluginmanager.register(self)
        capture = session.config.pluginmanager.get_plugin("capturemanager")
        capture.stop_global_capturing()
        log = os.open(self.options.sample_log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        for stream in (1, 2):
            os.dup2(log, stream)
        capture.start_global_capturing()
        capture.suspend_global_capture()
        resource.setrlimit(resource.RLIMIT_DATA, (int(self.options.sample_gigabytes * 2**30),) * 2)
        self.listening = plugins.registered(Launches(self.launches), "sampling")
        self.listening.__enter__()
        self.start("collection")

    def finish(self):
        self.write("end", None)
        sys.stdout.flush()
        os._exit(0)

    def write(self, case, outcome, reason=""):
        print(json.dumps([case, outcome, reason]), file=self.record)
        self.note(case, outcome, reason)

    def note(self, case, outcome, reason):
        if outcome and self.cases.get(case, [None])[0] != FAILED:
            self.cases[case] = outcome, reason

    def start(self, case):
        """The timer's signal kills the process, which also stops a long call into torch."""
        signal.setitimer(signal.ITIMER_PROF, self.options.sample_seconds)
        self.write(case, None)
        random.seed(0)
        numpy.random.seed(0)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(0)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path, parent):
        is_script = module_path.name in self.options.sample_script
        return ScriptFile.from_parent(parent, path=module_path) if is_script else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        functions = collections.defaultdict(list)
        for item in session.items:
            functions[item.nodeid.partition("[")[0]].append(item)
        sample(list(functions.values()), self.options.sample_functions, self.run_function)
        return True

    def run_function(self, cases):
        return sample(cases, self.options.sample_cases, self.run_case)

    def run_case(self, item):
        if item.nodeid not in self.cases:  # the file's fixtures stay for the next case
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=item.getparent(pytest.File))
        return self.cases.get(item.nodeid, [None])[0] != SKIPPED

    def pytest_collectreport(self, report):
        if report.failed:
            self.write(report.nodeid, FAILED, str(report.longrepr).strip().splitlines()[-1].removeprefix("E").strip())

    def pytest_internalerror(self, excinfo):
        self.write("pytest", FAILED, excinfo.exconly())

    def pytest_keyboard_interrupt(self, excinfo):
        """Also for `pytest.exit`."""
        self.write("pytest", FAILED, excinfo.exconly())

    def pytest_runtest_logstart(self, nodeid):
        self.start(nodeid)

    def pytest_runtest_logreport(self, report):
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            reason = crash.message if crash else getattr(report.longrepr, "errorstring", str(report.longrepr))
            is_too_large = any(each in report.longreprtext for each in OUT_OF_MEMORY)  # perhaps as the error's cause
            self.write(report.nodeid, TOO_LARGE if is_too_large else FAILED, reason)
        elif report.skipped or report.when == "call":
            self.write(report.nodeid, "xfailed" if hasattr(report, "wasxfail") and report.skipped else report.outcome)

    def entries(self):
        self.record.seek(0)
        return [json.loads(line) for line in self.record]

    def note_end(self, status):
        last = self.entries()[-1][0]
        if last != "end":
            code = os.waitstatus_to_exitcode(status)
            self.write(last, TOO_SLOW if code == -signal.SIGPROF else FAILED, f"the process ended with status {code}")
        self.is_finished = last in ("end", "collection")
        for case, outcome, reason in self.entries():
            self.note(case, outcome, reason)

    def kernels(self):
        self.launches.seek(0)
        return collections.Counter(self.launches)

    def verdict(self):
        """A file passes when a kernel was launched, some case passes, and none fails."""
        outcomes = {outcome for outcome, _ in self.cases.values()}
        verdict = next((each for each in (FAILED, PASSED, TOO_SLOW, TOO_LARGE) if each in outcomes), SKIPPED)
        return NO_KERNEL if verdict == PASSED and not self.kernels() else verdict

    def __str__(self):
        outcomes = collections.Counter(outcome for outcome, _ in self.cases.values())
        counts = [f"{count} {outcome}" for outcome, count in sorted(outcomes.items())]
        reasons = {" ".join(reason.split())[:300] for outcome, reason in self.cases.values() if outcome == FAILED}
        head = f"{self.verdict()} ({', '.join([*counts, f'{len(self.kernels())} kernels'])})"
        return "\n    ".join([head, *sorted(reasons)[:3]])


class Launches:
    def __init__(self, file):
        self.file = file

    @ascendcore.hookimpl
    def ascendcore_launching(self, kernel):
        print(kernel.location.file, kernel.name, file=self.file)


class ScriptFile(pytest.File):
    def collect(self):
        yield Script.from_parent(self, name="__main__")


class Script(pytest.Item):
    def runtest(self):
        sys.argv = [str(self.path)]
        runpy.run_path(str(self.path), run_name="__main__")


def sample(things, count, run):
    """Runs `count` of them. `run` says whether one ran, and one that is skipped gives its place to the next."""
    ran = [any(map(run, things[first:])) for first in spread(len(things), count)]
    return any(ran)


def spread(total, count):
    """The places of `count` things. With 3, the first, the middle and the last."""
    if not 0 < count < total:
        return range(total)
    return [min(k * total // max(count - 1, 1), total - 1) for k in range(count)]
