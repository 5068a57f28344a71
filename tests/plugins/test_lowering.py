"""What passes know of a plugin's op, and how a backend chooses its passes."""

import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from ascendcore import AscendcoreError, ops
from ascendcore.backend import Backend, collecting, implements
from ascendcore.ir import Trait, op
from ascendcore.passes import STANDARD_PASSES, Pass, rewrite
from authoring import declare, giving, installed, run


def memory_codes(spec, size):
    @triton.jit
    def kernel(x):
        lanes = x + tl.arange(0, SIZE)
        tl.store(lanes, spec(tl.load(lanes)))

    SIZE = tl.constexpr(size)
    with ascendcore.use("check"), collecting() as found:
        kernel[(1,)](np.zeros(size, np.float32))
    return [each.diagnostic.code for each in found]


def test_the_names_of_parameters_mean_nothing():
    @op()
    def same(x, tiling=(8,), carried=(), view=None, core="cube", volatile=True):
        return x.type

    same.default(lambda x, **_: x)
    assert memory_codes(same, 65536) == ["ub-overflow"]


def test_a_view_takes_no_memory():
    """128 KB fits the unified buffer once, and not twice."""
    assert "ub-overflow" in memory_codes(declare(default=lambda tile: tile), 32768)
    assert "ub-overflow" not in memory_codes(declare(default=lambda tile: tile, traits=Trait.VIEW), 32768)


def test_an_op_keeps_its_origin_through_defaults_and_passes():
    inner, seen = declare(name="inner"), []
    outer = declare(default=inner, name="outer")

    @implements("numpy", "binary", wrapper=True)
    def watch(ctx):
        seen.append((ctx.op.origin.name, ctx.op.origin in set(ctx.walker.source.body.walk())))
        return (yield)

    with installed(watch=watch):
        assert run(outer) == [2, -4]
    assert seen == [("outer", True)]


def test_the_front_ends_ops_are_their_own_origins():
    kernels = []

    @triton.jit
    def kernel(x):
        same, total = tl.load(x), 0
        for _ in range(3):  # the loop is built again, without the value that never changes
            same, total = same, total + same  # noqa: PLW0127
        tl.store(x, total)

    with installed(ascendcore_launching=ascendcore.hookimpl(lambda kernel: kernels.append(kernel))):  # noqa: PLW0108
        kernel[(1,)](np.int32([2]))
    assert [each for each in kernels[0].body.walk() if each.origin is not each] == []


def with_passes(*passes):
    mine = Backend(name="mine", summary="", extends="numpy", passes=passes)
    return installed(ascendcore_backends=giving([mine, Backend(name="heir", summary="", extends="mine")]))


def squares_for_sums(kernel, target):
    def rule(op, args):
        return ops.binary("mul", args["lhs"], args["rhs"]) if op.origin.name == "twice" else None

    return rewrite(kernel, rule)


@pytest.mark.parametrize("name", ["mine", "heir"])
def test_a_backend_adds_a_pass(name):
    with with_passes(*STANDARD_PASSES, Pass("squares", squares_for_sums)), ascendcore.use(name):
        assert run() == [1, 4]


def test_a_pass_is_skipped_without_the_hooks_that_it_needs():
    with with_passes(*STANDARD_PASSES, Pass("squares", squares_for_sums, needs=("twice",))), ascendcore.use("mine"):
        assert run() == [2, -4]


def test_defaults_are_applied_with_no_pass_at_all():
    with with_passes(), ascendcore.use("mine"):
        assert run() == [2, -4]


def test_a_pass_that_returns_nothing_is_named():
    with (
        with_passes(Pass("forgetful", lambda kernel, target: None)),
        ascendcore.use("mine"),
        pytest.raises(AscendcoreError, match="the pass 'forgetful' of backend 'mine' must return a Kernel"),
    ):
        run()
