"""Against the vendor's own wheels, installed beside ascendcore, torch and NumPy 2."""

import os
import runpy
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import torch

import ascendcore
from ascendcore.backend import collecting
from ascendcore_npuir import switch
from support import load_module

SQUARE = "square = p + i[:, None] * B + i[None, :]; m = tl.load(square)\n"
COPY = "tl.store(p + i, 2 * tl.load(q + i, mask=i < n, other=0), mask=i < n)"
SOFTMAX = """\
v = tl.load(p + i, mask=i < n, other=float("-inf"))
e = tl.exp(v - tl.max(v, 0))
tl.store(q + i, e / tl.sum(e, 0), mask=i < n)"""
GREATEST = """\
best = float("-inf")
for start in range(0, n, B):
    v = tl.load(p + start + i, mask=start + i < n, other=float("-inf"))
    best = tl.max(tl.maximum(v, best{}))
tl.store(q, best)"""


@pytest.fixture
def judge(tmp_path, monkeypatch):
    """Gives the findings for a kernel with this body."""
    monkeypatch.setattr(switch, "_is_on", True)

    def findings(body, dtype="f4", block=16, n=1000, before="", jit="", keys=None, folder=tmp_path, **options):
        head = f"@triton.jit({jit})\ndef kernel(p, q, n, B: tl.constexpr):\n    i = tl.arange(0, B)\n"
        module = load_module(folder, f"{textwrap.dedent(before)}\n{head}{textwrap.indent(body, '    ')}\n")
        with collecting() as found, ascendcore.use(**keys or {}):
            module.kernel[(1,)](np.ones(1 << 17, dtype), np.ones(1 << 17, dtype), n, block, **options)
        return [each.diagnostic for each in found]

    return findings


def only(findings, code):
    (found,) = (each for each in findings if each.code == code)
    return found


@pytest.mark.parametrize("chip", ["Ascend910B1", "Ascend910_9382", "Ascend910_9589"])
@pytest.mark.parametrize("body", [COPY, SQUARE + "tl.store(square, tl.exp(tl.dot(m, m)))"], ids=["copy", "dot"])
def test_a_good_kernel_is_silent(judge, body, chip):
    assert judge(body, keys={"chip": chip}) == []


@pytest.mark.parametrize(
    ("body", "dtype", "words", "at"),
    [
        ("tl.store(p + i, tl.load(p + i) // tl.load(q + i))", "u4", "don't support cast uint32", "//"),
        ("tl.store(p + i, tl.cumsum(tl.load(p + i) > 0, 0))", "i4", "'hfusion.cumsum' op", "cumsum"),
        ("tl.store(p + i, tl.gather(tl.load(p + i), i, 0))", "i4", "but got int32", "gather"),
        ("tl.store(p, (n == 1 or n == 2 or n == 3).to(tl.int32))", "i4", "chained boolean", " or "),
        ("tl.store(p + i, PLAIN)", "f4", "Cannot access global variable PLAIN", "PLAIN"),
        ("tl.store(p + i, plain(1))", "f4", "Cannot access global variable plain", "plain"),
        ("tl.store(p + i, tl.load(p + i).to(tl.float64) * 3.1)", "f4", "crashes on this kernel: LLVM ERROR", "def"),
        ("tl.store(p + i, tl.load(tl.where(i < 3, p + i, q + i)))", "f4", "triton-adapter-opt crashes", "def"),
    ],
)
def test_refusal(judge, body, dtype, words, at):
    found = only(judge(body, dtype, before="PLAIN = 16\ndef plain(x): return x + 1"), "device-compile")
    assert words in found.text
    assert at in found.location.source


@pytest.mark.parametrize("line", ["tl.cumsum(x > 0, 0)", "tl.gather(x, tl.arange(0, 16), 0)"])
def test_a_refusal_in_a_helper_has_its_line_and_its_caller(judge, line, tmp_path):
    (folder := tmp_path / 'ядро "1" \\').mkdir()
    before = f"@triton.jit\ndef helper(x):\n    return {line}"
    findings = judge("tl.store(p + i, helper(tl.load(p + i)))", "i4", before=before, folder=folder)
    where = only(findings, "device-compile").location
    assert (where.source, where.function) == (f"return {line}", "helper")
    assert [(each.function, each.source[:8]) for each in where.callers()] == [("kernel", "tl.store")]


def test_arguments_are_specialised_as_the_real_launcher_does(judge):
    body = "tl.store(p, n.to(tl.float32))"  # 1 becomes a constexpr, which has no `to`
    assert judge(body, n=2) == judge(body, n=1, jit="do_not_specialize=['n']") == []
    found = only(judge(body, n=1), "device-compile")
    assert "n=1" in found.details[-1]
    assert "tl.cast" in found.hint
    assert judge("tl.store(p, tl.cast(n, tl.float32))", n=1) == []


def test_an_overflow_has_the_planners_bytes_and_buffers(judge):
    found = only(judge(GREATEST.format(""), block=12944, multibuffer=False), "ub-overflow")
    assert "208800 bytes of UB" in found.text
    assert found.details[0].startswith(f"{12944 * 4} bytes: f32[12944], from line")
    assert any("scratch" in line for line in found.details)
    assert judge(GREATEST.format(", propagate_nan=tl.PropagateNan.ALL"), block=12944, multibuffer=False) == []


@pytest.mark.parametrize(
    ("body", "block", "chip", "space"),
    [
        (SOFTMAX, 2**17, "Ascend910B1", "UB"),
        (SOFTMAX, 2**15, "Ascend910_9589", "UB"),
        (SQUARE + "tl.store(square, tl.dot(m, m))", 256, "Ascend910B1", "L0C"),
    ],
    ids=["softmax", "softmax on A5", "dot"],
)
def test_the_hint_is_the_largest_power_of_two_that_compiles(judge, body, block, chip, space):
    found = only(judge(body, block=block, keys={"chip": chip}), "ub-overflow")
    assert f"bytes of {space}" in found.text
    size = int(found.hint.removeprefix("B=").partition(",")[0])
    overflows = [
        [each.code for each in judge(body, block=b, keys={"chip": chip})].count("ub-overflow") for b in (size, 2 * size)
    ]
    assert overflows == [0, 1]


def test_the_hint_finds_a_global_block_size(judge):
    findings = judge("i = tl.arange(0, WIDTH)\n" + SOFTMAX, before="WIDTH = tl.constexpr(32768)")
    assert only(findings, "ub-overflow").hint.startswith("WIDTH=16384,")


def test_sizes_that_a_shape_ties_are_halved_together(judge):
    body = "tl.store(q + tl.arange(0, HALF), tl.sum(tl.reshape(tl.load(p + i), [2, HALF]), 0))"
    found = only(judge(body, block=2**16, before="HALF = tl.constexpr(2**15)"), "ub-overflow")
    assert found.hint.startswith("B=16384, HALF=8192,")  # it needs 10 bytes for each lane


def test_a_kernel_that_fits_only_on_a_retry(judge):
    body = "for start in range(0, n, B):\n    tl.store(p + start + i, tl.load(q + start + i) + 1)"
    assert "double buffering" in only(judge(body, block=2**15), "ub-at-risk").text
    assert judge(body, block=2**15, multibuffer=False) == judge(body, block=2**12) == []


def test_lanes_are_a_fallback_and_rows_are_not(judge):
    for body in ("tl.store(p + i, tl.load(q + tl.load(p + i)))", "tl.store(q + tl.load(p + i), i)"):
        assert only(judge(body, "i4"), "scalar-fallback").location.source == body
    rows = "tl.store(p + i[:, None] * B + i[None, :], tl.load(q + tl.load(p + i)[:, None] * B + i[None, :]))"
    assert judge(rows, "i4") == []


def test_a_call_over_several_lines_is_reported_at_its_first(judge):
    body = "at = tl.load(p + i)\ntl.store(\n    q + at,\n    i + 1,\n    mask=i < n,\n)"
    assert only(judge(body, "i4"), "scalar-fallback").location.source == "tl.store("


def test_a_name_means_the_global_until_it_is_assigned(judge):
    before = "@triton.jit\ndef scale(x): return 2 * x"
    assert judge("scale = scale(tl.load(p + i))\ntl.store(q + i, scale)", before=before) == []


def test_annotations_may_name_anything(judge):
    before = """
        import torch, typing
        @triton.jit
        def f(x: torch.Tensor, y: typing.Optional[torch.Tensor] = None) -> torch.Tensor | None:
            z: torch.Tensor | int = x + 1
            return z
    """
    assert judge("tl.store(q + i, f(tl.load(p + i)))", before=before) == []


@pytest.mark.parametrize(
    ("before", "value"),
    [
        ("", "al.insert_slice(x, al.extract_slice(x, (0,), (8,), (1,)), (8,), (8,), (1,))"),
        ("from triton.language.extra.cann.extension import get_element as pick", "x + pick(x, (3,))"),
        ("from triton.language.extra.cann import libdevice", "libdevice.atan(x)"),
        ("", "tl.extra.cann.libdevice.atan(x)"),
        ("import math\nK: tl.constexpr = 3\nT = tl.constexpr(tl.float16)", "x.to(T) * K * math.pi"),
        ("import enum\nclass Mode(enum.IntEnum): A = 4\nM = tl.constexpr(Mode.A.value)", "x * M"),
        (
            "m = type(np)('m')\n@triton.jit\ndef f(x, K: tl.constexpr = 2): return x * K\nm.f = f",
            "m.f(x)",
        ),
        ("x = np.zeros(3)\nUSE: tl.constexpr = False", "al.sub_vec_id() if USE else x"),
    ],
)
def test_what_a_kernel_reaches_is_handed_over(judge, before, value):
    assert judge(f"x = tl.load(p + i)\ntl.store(q + i, {value})", before=before) == []


@pytest.mark.parametrize(
    ("body", "options", "reason"),
    [
        ("tl.store(p, al.sub_vec_id())", {}, "lacks triton.language.extra.cann.extension.sub_vec_id"),
        ("tl.store(p, tl.sum(tl.load(p + i), dtype=tl.float32))", {}, "lacks the parameter dtype of sum"),
        (COPY, {"enable_ubuf_saving": True}, "lacks the launch option enable_ubuf_saving"),
        (COPY, {"keys": {"chip": "Ascend310B4"}}, "Ascend310B4"),
        ("tl.store(p, (n == 1 or n == 2 or n == 3).to(tl.int32))", {"keys": {"toolchain": "latest"}}, "older version"),
    ],
)
def test_what_the_toolchain_lacks_is_neither_a_pass_nor_an_error(judge, body, options, reason):
    (found,) = judge(body, **options)
    assert found.code == "not-compiled"
    assert reason in found.text


def test_a_name_means_what_its_import_says(judge):
    body = "tl.store(q + i, f(tl.load(p + i).to(tl.bfloat16)))"
    assert judge(body, before="from triton.language import tanh as f") == []
    assert (
        "bfloat16"
        in only(judge(body, before="from triton.language.math import (exp,\n  tanh as f)"), "device-compile").text
    )


def test_parameters_that_were_renamed(judge):
    call = (
        "al.gather_out_to_ub(q, index=i, index_boundary=B, dim=0, src_stride=(1,), end_offset=(B,), start_offset=(0,))"
    )
    found = only(judge(f"tl.store(p + i, {call})"), "device-compile")  # it gets as far as the compiler: A2 lacks the op
    assert found.text.startswith("bishengir-compile refuses this: InferCoreType Fail!")


def test_a_changed_global_gets_a_new_verdict(judge, tmp_path):
    source = """
        SIZE: tl.constexpr = 1024
        @triton.jit
        def kernel(p):
            tl.store(p + tl.arange(0, SIZE), tl.load(p + tl.arange(0, SIZE)) + 1)
    """
    module, x = load_module(tmp_path, source), torch.zeros(2**17, device="npu")
    module.kernel[(1,)](x)
    module.SIZE = 2**17
    with pytest.raises(ascendcore.KernelError, match="ub-overflow"):
        module.kernel[(1,)](x)


def test_the_real_triton_disturbs_neither_ours_nor_torch(tmp_path):
    script = """
        import torch, torch._dynamo, triton
        assert torch.ones(3, device="npu").sum() == 3 and "ascendcore" in triton.JITFunction.__module__
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    subprocess.run([sys.executable, "-m", "ascendcore", "compile", "script.py"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", ["README.md", "docs/compile.md"])
def test_the_sessions_in_the_docs(page, tmp_path, monkeypatch, pytestconfig):
    """They are marked as ShellSession, which tests/test_docs.py passes over."""
    docs = runpy.run_path(os.path.join(pytestconfig.rootpath, "tests", "test_docs.py"))
    text = (pytestconfig.rootpath / page).read_text(encoding="utf-8")
    assert "```ShellSession" in text
    monkeypatch.chdir(tmp_path)
    docs["Reader"]().follow(text.replace("```console", "```text").replace("```ShellSession", "```console"))
