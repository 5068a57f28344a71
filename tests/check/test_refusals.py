import numpy as np
import pytest

import ascendcore
from ascendcore.backend import collecting
from labelled.refusal_cases import PRELUDE, source
from support import load_module


def levels(folder, body, backend="check", dtype="float32", **settings):
    kernel, out = load_module(folder, PRELUDE + source("kernel", body)).kernel, np.zeros(4, dtype)
    with collecting() as findings, ascendcore.use(backend, **settings):
        kernel[(1,)](out, out, out, 2, 4)
    assert out[0] == 16
    return [str(finding.level) for finding in findings]


@pytest.mark.parametrize(
    ("value", "old", "latest", "unset"),
    [
        ("PLAIN", ["error"], ["error"], ["error"]),
        ("16 * (n == 1 or n == 2 or n == 3)", ["error"], [], ["warning"]),
        ("Pair(16, 2).a", ["error"], [], ["warning"]),
        ("ANNOTATED", [], ["error"], ["warning"]),
        ("(n.to(tl.int8) | 0x80) & 0 | 16", [], ["error"], ["warning"]),
    ],
)
def test_a_fault_of_one_toolchain_is_a_warning_until_it_is_named(tmp_path, value, old, latest, unset):
    body = f"tl.store(q, {value})"
    assert [levels(tmp_path, body, toolchain=name) for name in ("3.2", "latest")] == [old, latest]
    assert levels(tmp_path, body) == unset
    assert levels(tmp_path, body, error=["device-differs"]) == ["error"]


def test_a_fault_of_some_chips_is_a_warning_until_one_is_named(tmp_path):
    body = "tl.store(q + i, (i + 32).to(tl.uint32) // n.to(tl.uint32))"
    assert levels(tmp_path, body, dtype="uint32") == ["warning"]
    assert levels(tmp_path, body, dtype="uint32", chip="Ascend910B2C") == ["error"]
    assert levels(tmp_path, body, dtype="uint32", chip="Ascend950PR_9579") == []


def test_an_array_of_float64_counts_only_on_a_named_chip(tmp_path):
    assert levels(tmp_path, "tl.store(q + i, 16)\ntl.store(q + i, tl.load(q + i))", dtype="float64") == []
    assert levels(tmp_path, "tl.store(q + i, 16 + tl.load(q + i))", dtype="float64", chip="Ascend910B4-1") == ["error"]


def test_a_plain_run_goes_on_and_warns_only_on_request(tmp_path):
    assert levels(tmp_path, "tl.store(q, PLAIN)", "numpy") == []
    assert levels(tmp_path, "tl.store(q, PLAIN)", "numpy", toolchain="3.2") == ["warning"]


def test_the_environment_may_allow_plain_globals(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_ALLOW_NON_CONSTEXPR_GLOBALS", "1")
    assert levels(tmp_path, "tl.store(q, PLAIN)") == []


def test_one_refusal_does_not_hide_another_on_its_line(tmp_path):
    assert sorted(levels(tmp_path, "tl.store(q, (n == 1 or n == 2 or n == 3) * PLAIN)")) == ["error", "warning"]


def test_no_chip_computes_in_float64(tmp_path):
    assert levels(tmp_path, "tl.store(q + i, (i + n).to(tl.float64) * 8)") == ["error"]
