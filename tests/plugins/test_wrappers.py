"""Wrappers around ops that run by their default, and the checks on what hooks return."""

import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from ascendcore import ops, plugins
from ascendcore.backend import implements
from ascendcore.conformance import Case
from ascendcore.conformance.survey import survey
from ascendcore.diagnostics import AscendcoreError
from ascendcore.ir import Runs, TileType, dtypes, region
from ascendcore_codegen.cpp import Expr, lanewise
from authoring import declare, giving, installed, run
from support import fails


def problems(backend, *names):
    return [each.problem for outcomes in survey(backend, names).values() for each in outcomes if each.problem]


def test_a_wrapper_gets_the_operands_and_the_result_of_a_default():
    spec, seen = declare(), []

    @implements("numpy", "twice", wrapper=True)
    def watch(ctx, tile):
        result = yield
        seen.append((ctx.op.name, str(ctx.op.result.type), tile.tolist(), result.tolist()))
        return result + 1

    with installed(ascendcore_ops=giving([spec]), watch=watch):
        assert run(spec) == [3, -3]
    assert seen == [("twice", "int32[2]", [[1, -2]], [[2, -4]])]


@pytest.mark.parametrize("name", ["numpy", "cpp"])
def test_a_wrapper_changes_only_its_own_ops_result(name):
    """The default gives its operand back, and other code still reads that."""
    spec = declare(default=lambda tile: tile)

    @implements(name, "twice", wrapper=True)
    def negate(ctx):
        result = yield
        return -result if name == "numpy" else lanewise(ctx, lambda lane: Expr(f"(-{lane})"), result)

    @triton.jit
    def kernel(x):
        lane = x + tl.arange(0, 2)
        before = tl.load(lane) + 1
        tl.store(lane, spec(before) * 10 + before)

    x = np.int32([1, 2])
    with installed(ascendcore_ops=giving([spec]), negate=negate), ascendcore.use(name):
        kernel[(1,)](x)
    assert x.tolist() == [-18, -27]


def test_wrappers_nest_as_the_defaults_do():
    inner, events = declare(name="inner"), []
    outer = declare(default=lambda tile: inner(inner(tile)), name="outer")

    def watcher(name):
        @implements("numpy", name, wrapper=True)
        def watch():
            events.append(f"<{name}>")
            result = yield
            events.append(f"</{name}>")
            return result

        return watch

    with installed(ascendcore_ops=giving([inner, outer]), a=watcher("inner"), b=watcher("outer")):
        assert run(outer) == [4, -8]
    assert "".join(events) == "<outer><inner></inner><inner></inner></outer>"


def test_a_wrapper_hears_of_a_fault_in_the_default():
    def fail(tile):
        ops.check(ops.apply("gt", tile, 0), "assertion", "not positive")
        return tile

    spec, caught = declare(default=fail, observable=True), []

    @implements("numpy", "twice", wrapper=True)
    def watch():
        try:
            return (yield)
        except AscendcoreError as error:
            caught.append(error)
            raise

    with installed(ascendcore_ops=giving([spec]), watch=watch), fails("assertion", "not positive", at="spec("):
        run(spec)
    assert len(caught) == 1


def test_a_wrapped_op_in_code_for_one_element():
    """`each_element` makes code for tiles of its region, and the wrapper sees those."""
    spec, shapes = declare(), []

    @implements("numpy", "twice", wrapper=True)
    def watch(ctx):
        shapes.append(ctx.op.result.shape)
        return (yield)

    def each_of_four(tile):
        buffer, _ = tile

        def element(position):
            ops.store(buffer, position, spec(ops.load(buffer, position)))
            return ()

        body = region(element, TileType(dtypes.int64), runs=Runs.REPEATEDLY)
        ops.each_element((ops.constant(4, dtypes.int64),), (4,), body)

    double_all = declare(each_of_four, lambda tile: None, "double_all", writes=("tile",))

    @triton.jit
    def kernel(x):
        double_all(x)

    x = np.int32([1, 2, 3, 4])
    with installed(ascendcore_ops=giving([spec]), watch=watch):
        kernel[(1,)](x)
    assert (x.tolist(), shapes) == ([2, 4, 6, 8], [(4,)])


def test_every_op_may_be_wrapped_at_once():
    """The cases of the ops with regions, events and on-chip memory still give their answers."""
    names = ["for_loop", "reduce", "scan", "each_element", "to_buffer", "sync_block_set", "scope", "dot", "load_window"]
    seen = set()

    def watcher(name):
        @implements("primitive", name, wrapper=True)
        def watch(ctx):
            seen.add(ctx.op.name)
            return (yield)

        return watch

    with installed(**{name: watcher(name) for name in plugins.registry().ops}):
        assert problems("primitive", *names) == []
    assert seen >= set(names) - {"scope"}


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (lambda tile: tile * 2.0, "returned an array of float64"),
        (lambda tile: tile[0], "returned an array of shape [2]"),
        (lambda tile: np.tile(tile, 2), "returned an array of shape [1, 4]"),
        (lambda tile: np.tile(tile, (3, 1)), "returned an array of shape [3, 2]"),
        (lambda tile: tile.tolist(), "returned a list"),
        (lambda tile: None, "returned None"),
    ],
)
def test_check_names_the_plugin_whose_hook_gives_the_wrong_type(wrong, words):
    spec = declare()
    with (
        installed(ascendcore_ops=giving([spec]), hook=implements("numpy", "twice")(wrong)),
        ascendcore.use("check"),
        fails("compile", "the hook of plugin 'mine' for 'twice'", words, "gives int32[2]", at="spec("),
    ):
        run(spec)


def test_of_two_plugins_the_one_at_fault_is_named():
    spec = declare()

    class Widening:
        @implements("numpy", wrapper=True)
        def twice(self):
            return (yield).astype(np.int64)

    with (
        installed(ascendcore_ops=giving([spec]), hook=implements("numpy", "twice")(lambda tile: tile * 2)),
        plugins.registered(Widening(), "other"),
        ascendcore.use("check"),
        fails("compile", "the wrapper of plugin 'other'", "int64", at="spec("),
    ):
        run(spec)


@pytest.mark.parametrize(
    ("name", "wrong"), [("numpy", lambda tile: tile * np.int64([2])), ("cpp", lambda tile: tile.at)]
)
def test_conformance_checks_results_even_if_the_values_are_right(name, wrong):
    spec = declare()
    spec.cases(lambda: [Case("small", spec, [np.int32([1, 2])], np.int32([2, 4]))])
    with installed(ascendcore_ops=giving([spec]), hook=implements(name, "twice")(wrong)):
        (problem,) = problems(name, "twice")
    assert "the hook of plugin 'mine' for 'twice'" in problem
