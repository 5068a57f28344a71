"""What the author of a plugin builds on, and what they are told of their mistakes."""

import types

import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from ascendcore import AscendcoreError, cli, hookimpl, ops, plugins
from ascendcore.backend import Backend, collecting, implements
from ascendcore.diagnostics import Diagnostic, Level
from ascendcore.ir import Trait, dtypes
from authoring import declare, giving, installed, run
from support import fails


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            {"default": lambda tile: ops.cast(tile, dtypes.int8)},
            "returns (int8[2]), and the type rule gives (int32[2])",
        ),
        ({"default": lambda tile: 3}, "returns (int), and"),
        ({"default": lambda tile: None}, "returns (), and"),
        ({"default": lambda tile: ops.binary("add", tile, ops.iota(3))}, "in the default of"),
        ({"default": declare(name="iota")}, None),
        ({"rule": lambda tile: tile}, "must return a TileType"),
        ({"rule": lambda tile: (tile.dtype,)}, "must return a TileType"),
        ({"rule": lambda tile: (tile.type,), "traits": Trait.VIEW}, "as its trait VIEW says"),
        ({"name": "iota"}, None),
    ],
)
def test_a_bad_op_is_named_at_the_kernels_line(parts, message):
    words = ("'twice'", message) if message else ("already an op named 'iota'",)
    with fails("compile", *words, at="spec("):
        run(declare(**parts))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: declare(default=lambda x: x), r"default of the op 'twice' must take its parameters: \(tile\)"),
        (lambda: declare(writes=("tyle",)), "did you mean 'tile'"),
        (lambda: declare(traits=Trait.LOOP), "has the trait LOOP, so it needs `carried`"),
        (lambda: declare(traits="view"), "takes a Trait"),
        (lambda: declare(reads="tile"), "a tuple of names"),
        (lambda: implements(lambda tile: tile), "takes the name of a backend"),
        (lambda: implements("cpp")(implements("numpy")(lambda tile: tile)), "marked twice"),
    ],
)
def test_a_bad_declaration_is_refused_at_once(mistake, message):
    with pytest.raises(AscendcoreError, match=message):
        mistake()


@pytest.mark.parametrize(
    ("hook", "result", "message"),
    [
        ("ascendcore_ops", declare(), "not one OpSpec"),
        ("ascendcore_ops", [print], "is not one"),
        ("ascendcore_ops", [declare(), declare()], "already an op named 'twice'"),
        ("ascendcore_backends", Backend(name="thin", summary=""), "not one Backend"),
        ("ascendcore_op_modules", ["mine.hooks"], "imported modules"),
        ("ascendcore_op_modules", [types.SimpleNamespace(iota=implements("nunpy")(lambda: 0))], "unknown backend"),
        ("ascendcore_codes", ["mine"], "must return a dict"),
        ("ascendcore_codes", {"mine": "fatal"}, "must return a dict"),
        ("ascendcore_codes", {"race": Level.WARNING}, "already a code 'race'"),
        ("ascendcore_codes", {"my code": Level.WARNING}, "letters, digits and hyphens"),
        ("access", None, "@implements"),
    ],
)
def test_a_bad_result_is_named_and_breaks_nothing(hook, result, message, capsys):
    with installed(**{hook: giving(result)}):
        assert run() == [2, -4]
    (warning,) = capsys.readouterr().err.splitlines()
    assert "'mine'" in warning
    assert message in warning


@implements("numpy", "access")
def report_stores(access):
    if access.kind == "store":
        access.report(Diagnostic("any-store", "a store", access.location))


@pytest.mark.parametrize(
    ("usual", "settings", "found"),
    [
        (Level.ERROR, {}, [Level.ERROR]),
        (Level.ERROR, {"warn": ["any-store"]}, [Level.WARNING]),
        (Level.WARNING, {"error": ["any-store"]}, [Level.ERROR]),
        (Level.WARNING, {"ignore": ["any-store"]}, []),
    ],
)
def test_a_plugins_code_has_a_level_that_users_may_change(usual, settings, found):
    with installed(ascendcore_codes=giving({"any-store": usual}), listener=report_stores):
        with ascendcore.use(**settings), collecting() as findings:
            run()
        with pytest.raises(AscendcoreError, match="did you mean 'any-store'"), ascendcore.use(warn=["any-stor"]):
            pass
    assert [finding.level for finding in findings] == found


def test_a_default_checks_with_its_plugins_code(backend):
    def positive(tile):
        ops.check(ops.compare("gt", tile, ops.full(0, tile.dtype, tile.shape)), "not-positive", "a bad lane")
        return tile

    with installed(ascendcore_codes=giving({"not-positive": Level.ERROR})), fails("not-positive", at="spec("):
        run(declare(positive, observable=True))


def extending(**bases):
    return giving([Backend(name=name, summary="", extends=base) for name, base in bases.items()])


def test_a_backend_takes_all_that_it_lacks_from_those_that_it_extends():
    seen = []
    listener = implements("thin", "access")(lambda access: seen.append(access.kind))
    with installed(ascendcore_backends=extending(thin="check"), listener=listener), ascendcore.use("thin"):
        assert run() == [2, -4]
        assert plugins.registry().errors("thin") == plugins.registry().errors("check") != []
    assert seen == ["load", "store"]


def test_a_backend_that_extends_check_judges_on_chip_memory():
    @triton.jit
    def kernel(x):
        lane = tl.arange(0, 2**16)
        tl.store(x + lane, tl.load(x + lane) * 2)

    with installed(ascendcore_backends=extending(thin="check")), ascendcore.use("thin"), collecting() as findings:
        kernel[(1,)](np.ones(2**16, np.float32))
    assert [finding.diagnostic.code for finding in findings] == ["ub-overflow"]


def test_compile_must_return_what_runs_a_launch():
    backend = Backend(name="thin", summary="", extends="numpy", compile=lambda walker: None)
    refusal = pytest.raises(AscendcoreError, match="`compile` of backend 'thin' must return a function")
    with installed(ascendcore_backends=giving([backend])), ascendcore.use("thin"), refusal:
        run()


def test_its_own_hook_takes_the_place_of_the_one_that_it_extends():
    spec = declare()
    hooks = {
        "base": implements("numpy", "twice")(lambda tile: tile * 3),
        "own": implements("thin", "twice")(lambda tile: tile * 5),
    }
    with installed(ascendcore_backends=extending(thin="numpy", thinner="thin"), ascendcore_ops=giving([spec]), **hooks):
        assert run(spec) == [3, -6]
        with ascendcore.use("thinner"):
            assert run(spec) == [5, -10]


@pytest.mark.parametrize(
    ("bases", "message"),
    [({"a": "nunpy"}, "'a' extends 'nunpy'.*did you mean 'numpy'"), ({"a": "b", "b": "a"}, "leads back to itself")],
)
def test_a_bad_base(bases, message):
    with installed(ascendcore_backends=extending(**bases)), pytest.raises(AscendcoreError, match=message):
        plugins.registry().binding("a")


def watcher(name, seen, **options):
    @implements("numpy", name, wrapper=True, **options)
    def watch(ctx):
        seen.append(ctx.op.name)
        return (yield)

    return watch


def test_no_fast_path_hides_an_access_from_a_wrapper():
    seen = []
    with installed(watch=watcher("load", seen)):
        assert run() == [2, -4]
    assert seen == ["load"]


def test_a_verb_need_not_return_a_status():
    with installed(ascendcore_commands=hookimpl(lambda add_command: add_command("quiet", "", lambda _: None))):
        assert cli.main(["quiet"]) == 0
