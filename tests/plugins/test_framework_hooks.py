"""Each hook of the framework, as a plugin uses it."""

import fractions
import json
import multiprocessing
import types

import numpy as np
import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

import ascendcore
from ascendcore import AscendcoreError, cli, hookimpl, ops, plugins, scripts
from ascendcore.backend import Backend, Setting, Store, Writers, count, implements, remember, settings
from ascendcore.diagnostics import Level, Location
from ascendcore.estimate import Allocation, MemoryPlan
from ascendcore.testing import assert_close
from ascendcore_symbolic.evaluator import Environment, evaluate
from authoring import declare, giving, installed, run
from support import fails


def test_every_hook_has_a_test_named_after_it():
    hooks = [name for name, caller in vars(plugins.registry().hook).items() if caller.spec]
    assert "ascendcore_ops" in hooks
    assert [name for name in hooks if f"test_{name}" not in globals()] == []


def test_ascendcore_ops():
    spec = declare()
    with installed(ascendcore_ops=giving([spec]), thrice=implements("numpy", "twice")(lambda tile: tile * 3)):
        assert plugins.registry().ops["twice"] is spec
        assert run(spec) == [3, -6]


def test_ascendcore_backends():
    grids = []
    idle = Backend(name="idle", summary="", extends="numpy", compile=lambda _: lambda launch: grids.append(launch.grid))
    with installed(ascendcore_backends=giving([idle])), ascendcore.use("idle"):
        assert run() == [1, -2]
    assert grids == [(1, 1, 1)]


def test_ascendcore_op_modules():
    spec, asked = declare(), []

    @hookimpl
    def modules(backend):
        asked.append(backend)
        return [types.SimpleNamespace(twice=implements("numpy", "twice")(lambda tile: tile * 3))]

    with installed(ascendcore_ops=giving([spec]), ascendcore_op_modules=modules):
        assert asked == []
        assert run(spec) == [3, -6]
    assert asked == ["numpy"]


def test_ascendcore_codes():
    def refuse_negatives(tile):
        ops.check(ops.apply("ge", tile, 0), "negative", "below zero")
        return tile

    with installed(ascendcore_codes=giving({"negative": Level.ERROR})):
        with fails("negative", "below zero"):
            run(declare(refuse_negatives, observable=True))
        with ascendcore.use(ignore=["negative"]):
            assert run(declare(refuse_negatives, observable=True)) == [1, -2]


def test_ascendcore_settings(tmp_path, monkeypatch):
    depth = Setting("depth", 3)
    (tmp_path / "ascendcore.toml").write_text("depth = 4")
    with installed(ascendcore_settings=giving([depth])):
        assert settings()[depth] == 3
        monkeypatch.chdir(tmp_path)
        assert settings()[depth] == 4
        with ascendcore.use(depth=5):
            assert settings()[depth] == 5
        with pytest.raises(AscendcoreError, match="depth: expected a whole number"), ascendcore.use(depth="5"):
            pass
    with pytest.raises(AscendcoreError, match="unknown key 'depth'"):
        settings()


def test_ascendcore_custom_op():
    @al.register_custom_op
    class negated:
        core, pipe, mode = al.CORE.VECTOR, al.PIPE.PIPE_V, al.MODE.SIMD
        symbol, bitcode = "negated", "negated.bc"

    @triton.jit
    def kernel(x):
        lanes = x + tl.arange(0, 2)
        tl.store(lanes, al.custom("negated", tl.load(lanes), out=tl.zeros((2,), tl.int32)))

    x = np.int32([1, -2])
    with installed(ascendcore_custom_op=hookimpl(lambda name: (lambda x, out: -x) if name == "negated" else None)):
        kernel[(1,)](x)
    assert x.tolist() == [-1, 2]


def test_ascendcore_runtime_calls():
    with installed(ascendcore_runtime_calls=giving({"RUNTIME_Cube": lambda environment, x: x**3})):
        assert evaluate("RUNTIME_Cube(n) + 1", Environment(bindings={"n": 3})) == 28


def test_ascendcore_commands():
    @hookimpl
    def commands(add_command):
        add_command("exit", "ends with a status", lambda args: args.status).add_argument("status", type=int)

    with installed(ascendcore_commands=commands):
        assert cli.main(["exit", "7"]) == 7


def test_ascendcore_launching():
    seen = []

    @hookimpl
    def launching(kernel, launch):
        seen.append((kernel.name, launch.call.dialect, list(launch.call.arguments)))
        return True

    with installed(ascendcore_launching=launching):
        assert run() == [1, -2]
    assert seen == [("kernel", "triton", ["x"])]


def test_ascendcore_warming():
    @triton.jit
    def kernel(x, VALUE: tl.constexpr):
        tl.store(x, VALUE)

    @hookimpl
    def warming(call):
        heard.append(call.arguments["VALUE"])

    heard = []
    with installed(ascendcore_warming=warming):
        kernel.warmup(np.int32([0]), 1, grid=(1,))
        kernel[(1,)](np.int32([0]), 2)
    assert heard == [1]


def test_ascendcore_tuning():
    @triton.autotune([triton.Config({"VALUE": value}) for value in (1, 2, 3)], key=[])
    @triton.jit
    def kernel(x, VALUE: tl.constexpr):
        tl.store(x, VALUE)

    @hookimpl
    def tuning(kernels, calls):
        assert kernels().keys() == calls().keys()
        return [text for text, call in calls().items() if call.arguments["VALUE"] == 1]

    x = np.int32([0])
    with installed(ascendcore_tuning=tuning):
        kernel[(1,)](x)
    assert x[0] == 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_ascendcore_summary(capsys):
    def count_here_and_in_a_child(_):
        count("mine", "apples")
        child = multiprocessing.get_context("fork").Process(target=lambda: count("mine", "apples", amount=2))
        child.start()
        child.join()
        return 0

    args = types.SimpleNamespace(output=None, format="text")
    with installed(ascendcore_summary=hookimpl(lambda counts: [f"{counts['mine', 'apples']} apples"])):
        assert scripts.run_and_report(args, count_here_and_in_a_child) == 0
    assert "3 apples" in capsys.readouterr().err.splitlines()


def test_ascendcore_report(capsys):
    def remember_three(_):
        for entry in (fractions.Fraction(2), fractions.Fraction(3), 7):
            remember(entry)
        return 0

    args = types.SimpleNamespace(output=None, format="json")
    with installed(ascendcore_report=hookimpl(lambda entries: {"sum": int(sum(entries(fractions.Fraction)))})):
        scripts.run_and_report(args, remember_three)
    assert json.loads(capsys.readouterr().out)["sum"] == 5


def test_ascendcore_memory_plan(capsys):
    def memory_plan(kernel):
        spans = (100, 0, 1), (20, 1, 2), (3, 2, 2)
        return MemoryPlan("my planner", tuple(Allocation("x", "UB", *span, kernel.location) for span in spans))

    with installed(ascendcore_memory_plan=hookimpl(memory_plan)), ascendcore.use("explain"):
        scripts.run_and_report(types.SimpleNamespace(output=None, format="json"), lambda _: run() and 0)
    assert "peak UB: 120 of 196,608 bytes (0%), as laid out by my planner" in capsys.readouterr().err


def test_ascendcore_writers():
    store = Store("mine", "out", Location("mine.py", 7, "mine"), (4, 1, 1))
    writers = Writers((store,), np.array([0, 0]), np.array([1, 3]))
    with installed(ascendcore_writers=hookimpl(lambda buffer: writers)), pytest.raises(AssertionError) as caught:
        assert_close(np.float32([1, 2]), np.float32([1, 5]))
    assert "[1] was written by program (3, 0, 0) of mine, at mine.py:7" in str(caught.value)
