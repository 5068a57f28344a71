"""Which launches are compiled, and how well."""

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.language.extra.cann import libdevice

import ascendcore
from ascendcore.backend import implements
from ascendcore.ir import op
from ascendcore_codegen.cpp import launcher, tiers
from ascendcore_codegen.cpp.toolchain import Compiler, Level
from ascendcore_codegen.work import WorkCounter
from authoring import giving, installed, run
from support import mapped, same


@pytest.fixture
def builds(monkeypatch):
    """For each launch that ran as compiled code, the level of its build."""
    seen = []

    class Library(launcher.Library):
        def __init__(self, walker, level, *, plain=False):
            super().__init__(walker, Level.SOME, plain=True)  # quicker, and the same bits
            self.level = level

        def __call__(self, launch):
            seen.append(self.level)
            super().__call__(launch)

    monkeypatch.setattr(tiers, "Library", Library)
    return seen


def counter():
    @triton.jit
    def kernel(out, limit, trips, LOADED: tl.constexpr):
        total = tl.zeros((1024,), tl.int32)
        for _ in range(tl.program_id(0), tl.load(limit) if LOADED else tl.cdiv(trips, 1), tl.num_programs(0)):
            total += 1
        tl.store(out + tl.program_id(0) * 1024 + tl.arange(0, 1024), total)

    def count(programs, trips, loaded=False):
        kernel[(programs,)](out := np.zeros((programs, 1024), np.int32), np.int32([trips]), trips, loaded)
        assert out[:, 0].sum() == trips

    return count


@pytest.mark.parametrize(
    ("programs", "trips", "loaded", "is_compiled"),
    [(4, 8, False, False), (4096, 8, False, True), (1, 10**4, False, True), (4, 8, True, False), (4096, 8, True, True)],
)
def test_auto_goes_by_counted_work(programs, trips, loaded, is_compiled, builds):
    with ascendcore.use("auto"):
        counter()(programs, trips, loaded)
    assert len(builds) == is_compiled


@pytest.mark.parametrize("tasks", [0, 1, 5, 24, 47, 48, 1000])
@pytest.mark.parametrize("is_causal", [False, True])
def test_counted_work_follows_uneven_programs(tasks, is_causal):
    @triton.jit
    def kernel(out, tasks, IS_CAUSAL: tl.constexpr):
        tile = tl.full((16, 16), 1, tl.float32)
        for task in range(tl.program_id(0), tasks, tl.num_programs(0)):
            for _ in range(task + 1 if IS_CAUSAL else 1):
                tile = tl.dot(tile, tile)
        tl.store(out, tl.sum(tile))

    counted = []

    @ascendcore.hookimpl
    def skip(kernel, launch):
        counted.append(WorkCounter(kernel)(launch).products // 16**3)
        return True

    with installed(ascendcore_launching=skip), ascendcore.use("numpy"):
        kernel[(48,)](np.zeros(1, "f4"), tasks, is_causal)
    assert counted == [pytest.approx(tasks * (tasks + 1) // 2 if is_causal else tasks, rel=0.3)]


def test_auto_does_not_go_by_what_ran_before(builds):
    count = counter()
    with ascendcore.use("auto"):
        for programs in (4, 4096, 4, 4):
            count(programs, 8)
    assert len(builds) == 1


def test_auto_interprets_with_no_compiler(builds, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with ascendcore.use("auto"):
        counter()(4096, 8)
    assert builds == []


def test_auto_interprets_for_a_plugin_that_listens(builds):
    accesses = []
    listener = implements("numpy", "access")(lambda access: accesses.append(access.kind))
    with installed(listener=listener), ascendcore.use("auto"):
        counter()(4096, 8)
    assert (builds, set(accesses)) == ([], {"store"})


@pytest.mark.parametrize(
    ("name", "backend", "is_compiled"), [("kept", "cpp", True), ("outer", "cpp", True), ("outer", "numpy", False)]
)
def test_auto_takes_the_backend_that_has_a_plugins_op(name, backend, is_compiled, builds):
    @op()
    def kept(tile):
        return tile.type

    @op()
    def outer(tile):
        return tile.type

    outer.default(kept)
    hook = implements(backend, "kept")(lambda tile: tile)
    with installed(ascendcore_ops=giving([kept, outer]), hook=hook), ascendcore.use("auto"):
        assert run({"kept": kept, "outer": outer}[name]) == [1, -2]
    assert len(builds) == is_compiled


def test_auto_counts_again_when_only_an_argument_changes(builds):
    count = counter()
    with ascendcore.use("auto"):
        for trips in (8, 10**4, 10**4, 8):
            count(1, trips)
    assert len(builds) == 2


NONE, SOME, FULL = Level


@pytest.mark.parametrize(
    ("backend", "programs", "levels"),
    [
        ("cpp", [4] * 5, [NONE] * 5),
        ("cpp", [4, 4096, 4], [NONE, SOME, FULL]),
        ("cpp", [4096] * 3, [SOME, SOME, FULL]),
        ("cpp", [50_000, 4], [FULL, FULL]),
        ("auto", [4096, 4, 4096, 4096], [SOME, SOME, FULL]),
    ],
)
def test_a_build_is_as_good_as_its_launches_deserve(backend, programs, levels, builds):
    count = counter()
    with ascendcore.use(backend, threads=1):
        for each in programs:
            count(each, 8)
    assert builds == levels


def test_cpp_optimises_once_light_launches_take_long(builds, monkeypatch):
    monkeypatch.setattr(tiers, "_HOT_SECONDS", 0)
    count = counter()
    with ascendcore.use("cpp"):
        count(4, 8), count(4, 8), count(4, 8)
    assert builds == [NONE, NONE, FULL]


def test_a_full_build_on_disk_is_taken_at_once(monkeypatch):
    def launch(**keys):
        @triton.jit
        def kernel(out):
            tl.store(out, 1234567)

        with ascendcore.use("cpp", **keys):
            kernel[(1,)](out := np.zeros(1, np.int32))
        assert out[0] == 1234567

    launch(always_optimize=True)
    monkeypatch.delattr(Compiler, "build")
    launch()


def at_each_level(compute, monkeypatch):
    results = []
    monkeypatch.setattr(tiers, "is_fully_built", lambda _: False)
    for level in Level:
        monkeypatch.setattr(tiers.Tiered, "_level_for", lambda *_, level=level: level)
        with ascendcore.use("cpp"):
            results.append(compute())
    same(results[0], results[1])
    same(results[0], results[2])
    return results[0]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_all_builds_round_a_product_alike(dtype, monkeypatch):
    @triton.jit
    def kernel(a, b, out):
        rows, depth, columns = tl.arange(0, 13)[:, None], tl.arange(0, 40), tl.arange(0, 87)[None, :]
        left, right = tl.load(a + rows * 40 + depth[None, :]), tl.load(b + depth[:, None] * 87 + columns)
        tl.store(out + rows * 87 + columns, tl.dot(left, right) + tl.exp(tl.load(out + rows * 87 + columns)))

    a, b = (np.random.default_rng(0).normal(size=shape).astype(dtype) for shape in ((13, 40), (40, 87)))

    def compute():
        kernel[(1,)](a, b, out := np.ones((13, 87), dtype))
        return out

    np.testing.assert_allclose(at_each_level(compute, monkeypatch), a @ b + np.e, atol=1e-4)


@pytest.mark.parametrize("dtype", ["f4", "f8"], ids=["inline", "from the C library"])
def test_all_builds_raise_to_a_power_alike(dtype, monkeypatch):
    @triton.jit
    def powers(x):
        return libdevice.pow(x, 2.0), libdevice.pow(x, -1.0)

    x = np.random.default_rng(0).uniform(1, 9, 16384).astype(dtype)
    results = at_each_level(lambda: np.stack(mapped(powers, [x], [dtype, dtype])), monkeypatch)
    np.testing.assert_allclose(results, [x * x, 1 / x], rtol=1e-6)


def test_counting_work_wraps_integers_as_the_kernel_does():
    @triton.jit
    def kernel(out, power):
        for _ in tl.static_range(64):
            power = power * power + 1
        if power != 0:
            tl.store(out, power)

    expected, out = 3, np.zeros(1, np.int32)
    for _ in range(64):
        expected = (expected * expected + 1) % 2**32
    with ascendcore.use("auto"):
        kernel[(1,)](out, 3)
    assert out.view(np.uint32)[0] == expected
