import re
import types

import attrs
import numpy as np
import pytest

from ascendcore import cli, hookimpl, ops, plugins, scripts
from ascendcore.backend import implements
from ascendcore.config import Settings
from ascendcore.conformance import Case, Scenario, survey
from ascendcore.conformance.case import difference
from ascendcore.ir import op
from support import command


def table(text):
    return {
        name: tuple(map(int, cells.split())) for name, cells in re.findall(r"^(\w[\w ]*?)((?: +\d+){4})", text, re.M)
    }


@pytest.mark.parametrize("name", ["numpy", pytest.param("cpp", marks=pytest.mark.slow)])
def test_our_backends_conform_and_every_op_has_a_case(name, tmp_path):
    (tmp_path / "ascendcore.toml").write_text("always_optimize = true")
    done = command("conformance", "--backend", name, cwd=tmp_path, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = table(done.stdout)
    assert [spec.name for spec in ops.core_ops() if not rows[spec.name][0]] == [], "add them to ascendcore/conformance"
    assert rows["all ops"][1:] == (0, 0, 0)


def test_every_op_has_a_docstring_and_an_entry_in_the_reference(pytestconfig):
    reference = (pytestconfig.rootpath / "docs" / "ops.md").read_text(encoding="utf-8")
    assert [spec for spec in ops.core_ops() if not spec.doc or f"### `{spec.name}`" not in reference] == []


def test_no_cases_are_left_behind_by_an_op_that_was_renamed():
    assert survey.core_rules().keys() <= {spec.name for spec in ops.core_ops()}


@pytest.fixture
def conformance(capsys, monkeypatch):
    """Runs the verb in this process, on a backend that is `numpy` with some wrappers, and with some more ops."""
    monkeypatch.setattr(scripts, "take_over", lambda flags: Settings().updated(flags, "--backend"))

    def run(*names, gaps=None, specs=(), **hooks):
        backend = attrs.evolve(plugins.registry().backend("numpy"), name="odd", extends="numpy", gaps=gaps or {})
        plugin = types.SimpleNamespace(
            ascendcore_backends=hookimpl(lambda: [backend]),
            ascendcore_ops=hookimpl(lambda: specs),
            **{name: implements("odd", name, wrapper=True)(hook) for name, hook in hooks.items()},
        )
        with plugins.registered(plugin, "odd"):
            status = cli.main(["conformance", "--backend", "odd", *names])
        return status, "".join(capsys.readouterr())

    return run


def floors(fn, lhs, rhs):
    result = yield
    return np.where(rhs == 0, result, lhs // rhs) if fn == "div" and lhs.dtype == np.int16 else result


def test_a_wrong_lane_is_named(conformance):
    status, text = conformance("binary", "flip", binary=floors)
    assert (status, table(text)["binary"][1], table(text)["flip"][1]) == (1, 1, 0)
    assert "failed binary: div int16: at [" in text


def test_a_crash_fails_its_own_case_and_not_those_in_the_same_kernel(conformance):
    def crashes(fn):
        assert fn != "tanh", "not today"
        return (yield)

    _, text = conformance("unary", unary=crashes)
    assert table(text)["unary"][1] == 2
    assert "failed unary: tanh float32: AssertionError: not today" in text


def test_a_fault_that_goes_unreported_fails(conformance):
    def silent(condition):
        condition[...] = True
        return (yield)

    assert "failed check: fails in one lane: bad-operand was not reported" in conformance("check", check=silent)[1]


def test_a_scenario_counts_for_the_ops_in_its_kernels(conformance, monkeypatch):
    def garbled():
        return (yield) + 1

    scenarios = {"scope": survey.core_rules()["scope"]}
    monkeypatch.setattr(survey, "core_rules", lambda: scenarios)
    assert table(conformance("receive")[1])["receive"] == (1, 0, 0, 0)
    assert "failed receive: values cross (of scope): at [0]" in conformance("receive", receive=garbled)[1]


@pytest.mark.parametrize(("gap", "status"), [("binary", 0), ("binary: div int*", 0), ("binary: rem *", 1)])
def test_a_known_gap_excuses_what_it_matches(conformance, gap, status):
    got, text = conformance("binary", binary=floors, gaps={gap: "it floors"})
    assert (got, table(text)["binary"][1:]) == (status, (status, 0, 1 - status))
    assert ("it floors" in text) == (status == 0)


def test_a_gap_that_has_closed_fails(conformance):
    status, text = conformance("flip", gaps={"flip": "it was backwards", "sort": "not asked about"})
    assert (status, "the gap 'flip' matches no failing case" in text, "sort" in text) == (1, True, False)


def new_op(*cases, default=None):
    @op()
    def twice(tile):
        """`tile + tile`."""
        return tile.type

    twice.default_rule = default
    twice.cases(lambda: [case(twice) for case in cases])
    return twice


X = np.arange(3)


@pytest.mark.parametrize(
    ("case", "row", "said"),
    [
        (lambda twice: Case("a", twice, [X], 2 * X), (1, 0, 0, 0), "conforms"),
        (lambda twice: Case("a", twice, [X], 3 * X), (0, 1, 0, 0), "at [1] expected 3, got 2; 2 of 3 lanes differ"),
        (lambda twice: Case("a", twice, [X], 2.0 * X), (0, 1, 0, 0), "builds (int64[3]), but expects (float64[3])"),
        (lambda twice: Case("a", lambda x: x, [X], X), (0, 1, 0, 0), "its IR has no twice"),
        (lambda twice: Scenario("a", lambda: X, X), (0, 1, 0, 0), "its IR has no twice"),
    ],
)
def test_a_plugins_op_brings_its_cases(conformance, case, row, said):
    _, text = conformance("twice", specs=[new_op(case, default=lambda tile: ops.apply("add", tile, tile))])
    assert (table(text)["twice"], said in text) == (row, True)


def test_an_op_with_no_hook_and_no_default_is_missing(conformance):
    status, text = conformance("twice", specs=[new_op(lambda twice: Case("a", twice, [X], 2 * X))])
    assert (status, table(text)["twice"]) == (1, (0, 0, 1, 0))


def test_what_cannot_be_run_is_refused(conformance, capsys):
    assert "did you mean 'flip'" in conformance("flipp")[1]
    assert "must be a Case or a Scenario" in conformance("twice", specs=[new_op(lambda _: 3)])[1]
    assert cli.main(["conformance", "--backend", "symbolic"]) == 1
    assert "computes no values" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("got", "expected", "ulps", "agree"),
    [
        (np.nan, np.nan, None, True),
        (0.0, -0.0, None, False),
        (0.0, -0.0, 0, True),
        (np.nan, 1, 4, False),
        (3e38, np.inf, 4, False),
        (1 + 2**-23, 1, None, False),
        (1 + 2**-21, 1, 4, True),
        (1 + 2**-20, 1, 4, False),
    ],
)
def test_how_floats_are_compared(got, expected, ulps, agree):
    with np.errstate(all="ignore"):
        assert (difference(np.float32([got]), np.float32([expected]), ulps) is None) == agree
