import os
import re
import shlex
import subprocess

import numpy as np
import pytest

import ascendcore
from ascendcore_codegen.cpp.includes import RUNTIME, headers, includes
from support import FILL_SCRIPT, command, load_module, same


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
