"""Launches in this process, against a fake toolchain."""

import functools
import os
import runpy
import shutil
import types

import pytest

import ascendcore
from ascendcore.backend import collecting, journal
from ascendcore_npuir import launches, switch, tally, toolchain


@pytest.fixture
def run(fake, monkeypatch):
    """Runs host code as a new process of the verb would."""
    workers = []

    class Worker(toolchain._Worker):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            workers.append(self)

    monkeypatch.setattr(toolchain, "_Worker", Worker)
    monkeypatch.chdir(fake.folder)
    for name, value in fake.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(switch, "_is_on", True)

    def run(host, **keys):
        monkeypatch.setattr(toolchain, "_toolchain", functools.cache(toolchain._toolchain.__wrapped__))
        monkeypatch.setattr(tally, "_counted", set())
        with journal.keeping(collects=True) as kept, collecting() as found, ascendcore.use(**keys):
            with launches.in_background(reports_early=True):
                names = runpy.run_path(fake.write(host))
            summary = tally.summary(kept.counts())
        codes = [(each.diagnostic.code, each.level) for each in found]
        first = found[0].diagnostic if found else None
        return types.SimpleNamespace(codes=codes, first=first, summary=summary, filled=names["out"].sum() // 7)

    yield run
    for worker in workers:
        worker.close()


@pytest.mark.parametrize(
    ("mode", "code", "level", "text"),
    [
        ("crashes", "device-compile", "error", "crashes on this kernel: LLVM ERROR: out of luck"),
        ("front end crashes", "device-compile", "error", "the front end crashes on this kernel"),
        ("hangs", "not-compiled", "warning", "stopped at its limit of 2 s"),
        ("babbles", "not-compiled", "warning", "not understood: all is well"),
    ],
)
def test_a_faulty_compiler_stops_nothing_and_leaves_nothing(fake, run, mode, code, level, text):
    host = f"""
        import ascendcore
        with ascendcore.use(toolchain_timeout={2 if mode == "hangs" else 60}):
            fill[(1,)](out, 3, {mode!r}, 4)
        fill[(1,)](out, 5, "works", 8)
    """
    done = run(host, threads=1)
    assert (done.codes, done.filled) == ([(code, level)], 5)
    assert text in done.first.text
    assert done.summary.startswith("ascendcore: 1 compiled, ")
    fake.until(fake.is_idle)


def test_a_race_between_the_compilers_threads_is_not_blamed_on_the_kernel(run):
    assert run("fill[(1,)](out, 3, 'races', 4)").summary.startswith("ascendcore: 1 compiled, 0 refused")


def test_an_overflow_names_the_largest_block_that_compiles(fake, run):
    found = run("fill[(1,)](out, 3, 'works', 300)").first
    assert (found.code, found.location.function) == ("ub-overflow", "fill")
    assert "921600 bytes of UB" in found.text
    assert found.hint.startswith("BLOCK=64,")
    assert [each["block"] for each in fake.compilations()] == [300, 256, 128, 64]


def test_each_specialisation_is_compiled_once_until_something_changes(fake, run, monkeypatch):
    def compilations():
        fake.log.write_text("")
        assert "3 compiled, 0 refused" in run("for n in (1, 2, 3, 16, 32, 2): fill[(1,)](out, n, 'works', 4)").summary
        return len(fake.compilations())

    assert [compilations(), compilations()] == [3, 0]
    first, second, _ = (fake.folder / "cache" / "verdicts").iterdir()
    first.write_text("{")
    second.write_text("[]")
    assert compilations() == 2
    monkeypatch.setenv("TRITON_ALL_BLOCKS_PARALLEL", "1")
    assert compilations() == 3
    os.utime(fake.compiler, (0, 0))
    assert compilations() == 3


def test_no_verdict_is_not_cached_and_a_cache_is_not_needed(fake, run, monkeypatch):
    host = "fill[(1,)](out, 3, 'babbles', 4); fill[(1,)](out, 3, 'works', 8)"
    run(host)
    run(host)
    monkeypatch.setenv("ASCENDCORE_CACHE_DIR", str(fake.log))
    assert "1 compiled" in run(host).summary
    assert sorted(each["block"] for each in fake.compilations()) == [4, 4, 4, 8, 8]


TUNED = "triton.autotune([triton.Config(dict(BLOCK=size)) for size in {}], [])(fill)[(1,)](out, 64, 'works')"


def test_a_tuner_passes_over_the_configs_that_are_refused(run):
    done = run(TUNED.format((256, 128, 32, 16)))
    assert (done.codes, done.filled) == ([("ub-overflow", "warning")], 32)
    assert "2 of 4 configs" in done.first.details[0]
    assert "2 compiled, 2 refused, 0 not compiled (4 specialisations of 1 kernel)" in done.summary


@pytest.mark.parametrize(
    "host",
    [
        "fill.warmup(out, 3, 'works', 128, grid=(1,))",
        TUNED.format((128,)).replace("[(1,)](", ".warmup(")[:-1] + ", grid=(1,))",
    ],
)
def test_a_warmup_gets_a_verdict(run, host):
    done = run(host)
    assert (done.codes, done.filled) == ([("ub-overflow", "error")], 0)


def test_it_is_an_error_if_no_config_compiles(run):
    done = run(TUNED.format((256, 128)))
    assert (done.codes, done.first.details[0]) == ([("ub-overflow", "error")], "none of the 2 configs compiles")
    assert done.first.hint.startswith("BLOCK=64,")


def test_another_dialect_is_not_compiled(run, pytestconfig):
    example = pytestconfig.rootpath / "examples" / "pyasc_gather.py"
    done = run(f"import runpy; runpy.run_path({str(example)!r}, run_name='__main__')")
    assert (done.codes, "0 compiled" in done.summary) == ([("not-compiled", "warning")], True)


def test_a_verdict_takes_the_place_of_the_estimate(run):
    host = """
        @triton.jit
        def copy(p, MODE: tl.constexpr, BLOCK: tl.constexpr):
            tl.store(p + tl.arange(0, 2**17), tl.load(p + tl.arange(0, 2**17)) + 1)
        copy[(1,)](np.zeros(2**17, np.float32), {!r}, 4)
    """
    assert run(host.format("works"), backend="check").codes == []
    assert run(host.format("babbles"), backend="check").codes == [("not-compiled", "warning"), ("ub-overflow", "error")]


@pytest.mark.parametrize(
    ("damage", "advice"),
    [
        (lambda fake: shutil.rmtree(fake.site / "triton/backends/ascend"), "is not Triton-Ascend"),
        (lambda fake: (fake.site / "triton/runtime.py").write_text("import pybind11"), "No module named 'pybind11'"),
        (lambda fake: fake.compiler.unlink(), "Set toolchain_compiler"),
        (lambda fake: shutil.rmtree(fake.folder / "env"), "toolchain_python: cannot run"),
        (lambda fake: (fake.folder / "ascendcore.toml").write_text("toolchain_timeout = 0"), "a number of seconds"),
    ],
)
def test_a_toolchain_that_cannot_be_used(fake, run, damage, advice):
    damage(fake)
    with pytest.raises(ascendcore.AscendcoreError, match=advice):
        run("fill[(1,)](out, 3, 'works', 4)")


@pytest.mark.parametrize(
    ("platform", "version", "advice"),
    [
        ("linux", (3, 11), "Run `pip install './plugins/npuir[toolchain]'`"),
        ("linux", (3, 13), "python3.11 -m venv"),
        ("darwin", (3, 11), "are for Linux"),
    ],
)
def test_the_advice_fits_the_platform(platform, version, advice, monkeypatch):
    system = types.SimpleNamespace(executable="python", platform=platform, version_info=version)
    monkeypatch.setattr(toolchain, "sys", system)
    assert advice in toolchain._advice("python")
