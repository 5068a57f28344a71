import keyword
import os
import re
import shlex
import subprocess

import numpy as np
import pytest

import ascendcore
from ascendcore_codegen.cpp.includes import RUNTIME, headers, includes
from support import FILL_SCRIPT, PRELUDE, command, load_module, same


def test_emit_writes_source_that_compiles_and_then_runs_the_script(tmp_path):
    again = "fill[(1,)](out, 1, 4)\nfill[(1,)](out, 1, 8)\n"
    (tmp_path / "fill.py").write_text(FILL_SCRIPT + again)
    done = command("emit", "--backend", "cpp", "-o", "out put", "fill.py", 10, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "90\n")
    folder = tmp_path / "out put"
    assert sorted(path.name for path in folder.glob("*.cpp")) == ["fill.2.cpp", "fill.cpp"]
    source = (folder / "fill.cpp").read_text()
    assert "const i32 position = " in source
    assert "// line 11: tl.store(out + position, position * 2, mask=position < n)" in source
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    subprocess.run([*compiler, "-std=c++17", "-fsyntax-only", "fill.cpp"], cwd=folder, check=True)


def test_names_and_comments_from_a_kernel_stay_text(tmp_path):
    source = r"""
        @triton.jit
        def main(program, ac, new):
            lane0 = tl.arange(0, 4)  # */ "quote" ??/
            __LINE__ = tl.load(program + lane0)  # ends in a backslash \
            i32, f32, AC_INLINE, 变量, _, window = __LINE__ + 1, ac + 1, ac + 2, new + 1, new + 2, new + 3
            tl.store(program + lane0, i32 + f32 + AC_INLINE + 变量 + _ + window)
    """
    x = np.arange(4, dtype=np.int32)
    with ascendcore.use("cpp"):
        load_module(tmp_path, source).main[(1,)](x, 10, 100)
    same(x, np.arange(4) + 330)


SUMMING = """
@triton.jit
def summing(x, out, n):
    i = tl.arange(0, 16)
    {before}
    total = tl.zeros((16,), tl.int32)
    for k in range(n):
        total += tl.sort(tl.load(x + (i + k) % 16), 0) + tl.sum(tl.load(x + i)) + {added}
    tl.store(out + i, total)
"""


@pytest.mark.parametrize("pattern", [r"\b[a-z]\w*", r"\b[a-z]+_\w+"], ids=["all", "without their stems"])
def test_no_name_that_the_emitter_makes_up_hides_a_variable_of_the_kernel(pattern, tmp_path):
    def with_variables(names):
        before = "; ".join(f"{name} = tl.load(x) + {k}" for k, name in enumerate(names))
        return SUMMING.format(before=before, added=" + ".join(names))

    launch = "x, out = np.ones(16, np.int32), np.zeros(16, np.int32)\nsumming[(1,)](x, out, 3)\nprint(out[0])"
    (tmp_path / "first.py").write_text(PRELUDE + with_variables(["one"]) + launch)
    command("emit", "--backend", "cpp", "-o", "out", "first.py", cwd=tmp_path)
    text = re.sub("//.*", "", (tmp_path / "out" / "summing.cpp").read_text())
    taken = {*re.findall(r"\w+", SUMMING), *keyword.kwlist}
    names = sorted(set(re.findall(pattern, text)) - taken)
    with ascendcore.use("cpp", always_optimize=True):
        out = np.zeros(16, np.int32)
        load_module(tmp_path, with_variables(names)).summing[(1,)](np.ones(16, np.int32), out, 3)
    assert len(names) > 10
    same(out, 3 * (1 + 16 + sum(range(1, len(names) + 1))))


@pytest.mark.parametrize(
    ("code", "needed"),
    [
        ("load(x)", {"program"}),
        ("ac::load(ac::exp(x))", {"program", "memory", "math"}),
        ("ac::rem(x, y)", {"program", "scalars", "math"}),  # a macro declares the overloads for floats
        ("ac::unheard_of(x)", {"program", "ascendcore"}),
    ],
)
def test_a_kernel_includes_the_headers_that_it_needs(code, needed):
    assert set(re.findall(r"(\w+)\.hpp", includes(code))) == needed


def test_each_header_stands_alone():
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    subprocess.run([*compiler, "-std=c++17", "-w", "-fsyntax-only", "-x", "c++", *headers()], cwd=RUNTIME, check=True)
