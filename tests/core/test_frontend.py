import collections
import dataclasses
import math
import types

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.language import store as renamed_store

from support import fails, load_module, same

SCALE = tl.constexpr(3)
Pair = collections.namedtuple("Pair", "low high")


@triton.jit
def bounds(x, margin=1):
    return Pair(x - margin, x + margin)


@triton.jit
def python_at_compile_time(out, MODE: tl.constexpr):
    HALF: tl.constexpr = int(math.sqrt(64)) // 2
    lane = tl.arange(0, HALF)
    if MODE == "never" and undefined_name:  # noqa: F821
        this_is_never_read()  # noqa: F821
    pair = bounds(lane * SCALE.value, margin=SCALE)
    for k, part in enumerate([part + len(f"{MODE}!") for part in pair]):
        renamed_store(out + k * HALF + lane, part + (-7 // 2))


def test_compile_time_code_is_ordinary_python(capsys):
    out = np.zeros(8, np.int32)
    python_at_compile_time[(1,)](out, "abc")
    same(out, [-3, 0, 3, 6, 3, 6, 9, 12])
    assert not capsys.readouterr().err


@triton.jit
def unmarked(out, N: tl.constexpr):
    half = N // 2
    tl.store(out + tl.arange(0, half), -half // 3)


def test_a_plain_assignment_makes_a_run_time_value(capsys):
    out = np.zeros(4, np.int32)
    unmarked[(1,)](out, 8)
    same(out, [-1] * 4)
    assert "warning[device-differs]: each bound of arange must be a constexpr" in capsys.readouterr().err


@triton.jit
def count_down(out, n, LEFT: tl.constexpr, SIZE: tl.constexpr):
    for _ in range(n):
        LEFT -= 1
        if SIZE > 100:
            SIZE = 1
    tl.store(out + tl.arange(0, SIZE), LEFT)


def test_a_loop_carries_only_the_constants_that_change():
    out = np.zeros(2, np.int32)
    count_down[(1,)](out, 3, 10, 2)
    same(out, [7, 7])


def test_a_changed_global_or_closure_is_seen():
    @triton.jit
    def kernel(out):
        tl.store(out, value)

    out = np.zeros(1)
    for value in (1.0, 2.0):
        kernel[(1,)](out)
        assert out[0] == value


def test_a_changed_attribute_of_a_module_is_seen():
    settings = types.ModuleType("settings")

    @triton.jit
    def kernel(out):
        tl.store(out, settings.VALUE)

    out = np.zeros(1)
    for value in (1, 2):
        settings.VALUE = tl.constexpr(value)
        kernel[(1,)](out)
        assert out[0] == value


def test_a_change_inside_an_object_from_outside_is_seen():
    class Defaults:
        scale = 1

    @dataclasses.dataclass(slots=True, eq=False)
    class Options:
        scale: int = 1

    @triton.jit
    def negated(x):
        return -x

    @triton.jit
    def doubled(x):
        return 2 * x

    helpers, defaults, options, table = types.ModuleType("helpers"), Defaults(), Options(), {"rows": ([1],)}
    helpers.finish, terms = negated, [0]

    @triton.jit
    def kernel(out, OPTIONS: tl.constexpr):
        tl.store(out, helpers.finish(defaults.scale * OPTIONS.scale * table["rows"][0][-1]) + terms[0])

    def launched():
        out = np.zeros(1)
        kernel[(1,)](out, options)
        return out[0]

    assert launched() == -1
    Defaults.scale = 2
    assert launched() == -2
    options.scale = 3
    assert launched() == -6
    table["rows"][0].append(5)
    assert launched() == -30
    table["rows"] = ([7],)
    assert launched() == -42
    helpers.finish = doubled
    assert launched() == 84
    terms[0] = 16
    assert launched() == 100


def test_a_kernel_is_not_built_again_for_a_dict_that_it_adds_to():
    builds = {}

    @triton.jit
    def kernel(out):
        builds.setdefault(len(builds))

    for _ in range(3):
        kernel[(1,)](np.zeros(1))
    assert len(builds) == 1


@triton.jit
def optional_pointer(pair):
    if pair.low:
        tl.store(pair.high, tl.load(pair.low))


def test_a_pointer_is_true_and_a_named_tuple_keeps_its_fields():
    out = np.zeros(1)
    optional_pointer[(1,)](Pair(None, out))
    assert out[0] == 0
    optional_pointer[(1,)](Pair(np.ones(1), out))
    assert out[0] == 1


@triton.jit
def inner(x):
    return tl.load(x + 9)


@triton.jit
def outer(x):
    tl.store(x, inner(x))


def test_a_diagnostic_shows_the_chain_of_calls():
    with fails("out-of-bounds", "in outer: tl.store(x, inner(x))", at="tl.load(x + 9)"):
        outer[(1,)](np.zeros(1))


def test_a_function_without_source():
    scope = {}
    exec("def kernel(x): pass", scope)
    with fails("compile", "source of kernel cannot be found"):
        triton.jit(scope["kernel"])[(1,)](np.zeros(1))


@pytest.mark.usefixtures("backend")
def test_long_chains_do_not_recurse(tmp_path):
    source = """
        @triton.jit
        def kernel(x, out, n):
            lane = tl.arange(0, 4)
            at, live = lane, lane < 3
            for i in tl.static_range(1200):
                at = at + lane - lane
                live &= lane < n + i
            tl.store(out + lane, tl.load(x + at, mask=live))
    """
    out = np.ones(4)
    load_module(tmp_path, source).kernel[(1,)](np.arange(5.0, 9), out, 4)
    same(out, [5, 6, 7, 0])


def test_a_global_is_seen_until_a_variable_of_its_name_is_assigned():
    @triton.jit
    def kernel(out):
        if False:
            SCALE = 5
        bounds = bounds(SCALE)  # noqa: F823
        tl.store(out, bounds.high)

    kernel[(1,)](out := np.zeros(1, np.int32))
    assert out[0] == 4
