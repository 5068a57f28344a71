import json
import pathlib
import random

import numpy as np
import pypto
import pytest

from ascendcore import AscendcoreError, cli, scalars
from ascendcore_symbolic.evaluator import Environment, evaluate, fold

PRINTED = json.loads((pathlib.Path(__file__).parent / "symbolic-cases.json").read_text(encoding="utf-8"))


def built(tree):
    if not isinstance(tree, list):
        return scalars.symbol(tree) if isinstance(tree, str) else scalars.immediate(tree)
    if tree[0] == "call":
        return scalars.call(tree[1], *map(built, tree[2:]))
    return scalars.build(tree[0], *map(built, tree[1:]))


@pytest.fixture
def command(capsys):
    def run(*args):
        status = cli.main(["eval", *map(str, args)])
        out, err = capsys.readouterr()
        assert status == bool(err)
        return (out or err).removesuffix("\n")

    return run


@pytest.mark.parametrize("group", ["cases", "call_cases", "edge_cases"])
def test_what_the_wheel_printed(group):
    for case in PRINTED[group]:
        environment = Environment(bindings=case["bindings"], coa=case.get("coa", ()))
        for term in (built(case["tree"]), scalars.parse(case["dump"])):
            assert (scalars.dump(term), scalars.cpp(term)) == (case["dump"], case["cpp"])
            assert evaluate(term, environment) == case["value"]


def test_binding_symbols_in_two_steps_gives_the_same_value():
    shuffle = random.Random(0)
    for case in PRINTED["cases"]:
        first = {name: value for name, value in case["bindings"].items() if shuffle.random() < 0.5}
        rest = scalars.dump(fold(case["dump"], Environment(bindings=first)))
        assert evaluate(rest, Environment(bindings=case["bindings"])) == case["value"]


@pytest.mark.parametrize(
    ("args", "printed"),
    [
        (["(a/b)", "a=-7", "b=2"], "-3"),
        (["a%b", "a=-7", "b=2"], "-1"),
        (["1+2*3<8&&!0"], "1"),
        (["((a+b)+2)", "b=1"], "(a+3)"),
        (["((a+b)+2)", "--cpp", "b=1"], "(VALUE_a + 3)"),
        (["--cpp", "(a+0)"], "(VALUE_a + 0)"),
        (["RUNTIME_GetViewValidShapeDim(v,(o*4),16)", "o=2"], "RUNTIME_GetViewValidShapeDim(v,8,16)"),
        (["RUNTIME_uint8_t+RUNTIME_bool_t"], "26"),
        (["RUNTIME_GetHcclRankId(1)", "--rank-id", 5, "--rank-id", 7], "7"),
        (["RUNTIME_COA_GET_PARAM(1)", "--coa", "4,RUNTIME_Min(n, 9)", "n=6"], "6"),
        (["RUNTIME_COA_GET_PARAM_RAW_SHAPE(1,1,0)", "--coa", "0,1,2,3,4,5"], "4"),
    ],
)
def test_eval(command, args, printed):
    assert command(*args) == printed


def test_eval_reads_tensors(command, tmp_path):
    np.save(table := tmp_path / "a table.npy", np.asfortranarray(np.arange(-3, 3).reshape(2, 3)))
    np.save(other := tmp_path / "other.npy", np.array([8, 9], np.int32))
    inputs = ["--input", other, "--input", f"t={table}"]
    assert command("RUNTIME_GetInputShapeDimSize(ARG_t)*10+RUNTIME_GetInputShapeDim(ARG_other,0)", *inputs) == "22"
    assert command("RUNTIME_GetInputData(ARG_t,RUNTIME_int64_t,0,2)", *inputs) == "-1"
    assert "offset 3 is out of range" in command("RUNTIME_GetInputData(1,4,0,3)", *inputs)
    assert "axis 2 is out of range" in command("RUNTIME_GetInputShapeDim(1,2)", *inputs)
    for rank in range(1, 5):
        call = f"RUNTIME_GetTensorDataInt32Dim{rank}(0,io,0,0{',1' * rank})"
        assert [command(call, f"io={io}", "--incast", other, "--outcast", table) for io in (0, 1)] == ["8", "-3"]


@pytest.mark.parametrize(
    ("args", "fragment"),
    [
        (["(a/(b-1))", "b=1"], "division by zero in (a/(b-1))"),
        (["RUNTIME_IsLoopEnd(i)"], "takes the arguments (index, last), but it has 1"),
        (["RUNTIME_GetHcclRank(a)"], "did you mean 'RUNTIME_GetHcclRankId'"),
        (["RUNTIME_GetInputShapeDim(0,0)"], "input 0 is out of range"),
        (["RUNTIME_COA_GET_PARAM(2)", "--coa", "1,2"], "COA slot 2 is out of range"),
        (["RUNTIME_COA_GET_PARAM(0)", "--coa", "RUNTIME_COA_GET_PARAM(0)"], "COA slot 0 is out of range"),
        (["(RUNTIME_IsLoopBegin(0,0)+1)"], "only be the whole of an expression"),
        (["(a+*b)"], "column 4"),
        (["(a+b"], "column 5: expected `)`"),
        (["9223372036854775808"], "64-bit"),
        (["a", "a=x"], "such as a=1"),
        (["a", "--input", "missing.npy"], "cannot be read"),
        (["(" * (scalars.MAX_DEPTH + 1)], f"more than {scalars.MAX_DEPTH} deep"),
    ],
)
def test_bad_input(command, args, fragment):
    assert fragment in command(*args)


def test_coa_entries_are_expressions(command):
    assert command("(RUNTIME_COA_GET_PARAM(1)+1)", "--coa=-1,RUNTIME_Min(n, m)", "m=2") == "(RUNTIME_Min(n, 2)+1)"
    assert "COA slot 1, column 2" in command("1", "--coa", "0,1)+(2")


def test_deep_expressions():
    chain = "(" * 10_000 + "a" + "*b)" * 10_000
    minimum = "".join(f"RUNTIME_Min(s{k}, " for k in range(10_000)) + "a" + ")" * 10_000
    for text in (chain, minimum):
        assert scalars.dump(scalars.parse(text)) == scalars.dump(fold(text)) == text
    assert evaluate(chain, Environment(bindings={"a": 3, "b": -1})) == 3


def test_symbolic_scalar():
    x, ten = pypto.SymbolicScalar("x"), pypto.SymbolicScalar("y", 10)
    assert str((2 + x + 3).min(7) // -x) == "(RUNTIME_Min((x+5), 7)/(-x))"
    assert str(~(x == ten)) == "(!RUNTIME_Eq(x, y))"
    assert (x.is_symbol(), (x + 1).is_expression(), (ten + 1).is_immediate(), int(ten * 2)) == (True, True, True, 20)
    assert [int(each) for each in (pypto.SymbolicScalar(-7) // 2, pypto.SymbolicScalar(-7) % 2)] == [-4, 1]
    assert int(((x + 1) * 4 - 4 * x).simplify()) == 4
    with pytest.raises(ValueError, match="not a concrete value"):
        x.concrete()
    with pytest.raises(AscendcoreError, match="division by zero"):
        x % 0
