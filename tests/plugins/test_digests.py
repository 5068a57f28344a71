"""A walker's digest tells apart all kernels that lower differently, or is None."""

import numpy as np
import pytest
import triton
import triton.language as tl

from ascendcore import hookimpl, plugins
from ascendcore.backend import implements
from authoring import declare, installed
from support import load_module


def digest(function, *args):
    kernels = []

    @hookimpl
    def keep(kernel):
        kernels.append(kernel)
        return True

    with installed(ascendcore_launching=keep):
        function[(1,)](*args)
    return plugins.registry().binding("cpp").lower(kernels[0], lazily=True).digest


def of_line(folder, line, dtype="f4"):
    return digest(load_module(folder, f"@triton.jit\ndef k(x, y):\n    {line}").k, np.zeros(4, dtype), np.zeros(4))


def test_any_change_of_meaning_changes_it(tmp_path):
    lines = [
        "tl.store(x, 0.0)",
        "tl.store(x, -0.0)",
        "tl.store(x, float('nan'))",
        "tl.store(x, -float('nan'))",
        "tl.store(y, 0.0)",
        "tl.store(x + tl.arange(0, 2), 0.0)",
        "tl.store(x + tl.arange(0, 4), 0.0)",
        "tl.store(x, tl.load(x) - tl.load(x + 1))",
        "a = tl.load(x); b = tl.load(x + 1); tl.store(x, b - a)",
        "tl.store(x, tl.load(x) + tl.load(x + 1))",
        "tl.store(x, tl.load(x, volatile=True) + tl.load(x + 1))",
    ]
    digests = {of_line(tmp_path, line) for line in lines} | {of_line(tmp_path, lines[0], "f2")}
    assert len(digests - {None}) == len(lines) + 1


def test_names_and_lines_do_not(tmp_path):
    assert of_line(tmp_path, "a = tl.load(x); tl.store(x, a)") == of_line(
        tmp_path, "b = tl.load(x)\n    tl.store(x, b)"
    )


@pytest.mark.parametrize("function", [declare(), print])
def test_code_from_elsewhere_has_none(function):
    @triton.jit
    def kernel(x):
        function(tl.load(x))

    assert digest(kernel, np.zeros(1)) is None


def test_nor_has_a_backend_with_a_strangers_hook(tmp_path):
    @implements("cpp", "store", wrapper=True)
    def watch():
        return (yield)

    with plugins.registered(type("Watcher", (), {"watch": staticmethod(watch)}), "watcher"):
        assert of_line(tmp_path, "tl.store(x, 0.0)") is None
