import textwrap

import numpy as np
import pytest

from support import load_module

KERNEL = """
import pypto

@pypto.frontend.jit
def kernel(a: pypto.Tensor(), b: pypto.Tensor(), out: pypto.Tensor()):
    pypto.{setting}
    out[:] = {formula}
"""


def launch(folder, setting, formula, b=(512, 512), out=(512, 512), dtype=np.float32):
    kernel = load_module(folder, KERNEL.format(setting=setting, formula=formula)).kernel
    kernel(np.ones((512, 512), dtype), np.ones(b, dtype), np.zeros(out, dtype))


@pytest.mark.parametrize(
    ("tile", "formula", "others", "expected"),
    [
        ((128, 128), "a + b", {}, None),
        ((128, 128), "pypto.exp(a * b + a) / (b - a * 2)", {}, None),
        ((128, 192), "a + b", {}, "ub-at-risk"),
        ((128, 256), "a + b", {}, "ub-overflow"),
        ((128, 256), "a + b", {"dtype": np.int16}, None),
        ((128, 256), "a + b", {"dtype": np.float16}, "ub-overflow"),  # the device adds them as float32
        ((128, 256), "a + b", {"b": (1, 512)}, "ub-at-risk"),
        ((128, 192), "a * 2", {}, None),
        ((8, 1 << 20), "a + b", {}, None),
        ((8, 512, 512), "a + b", {}, None),
        ((32, 512), "pypto.sum(a, 1, True)", {"out": (512, 1)}, None),
        ((128, 512), "pypto.sum(a, 1, True)", {"out": (512, 1)}, "ub-overflow"),
    ],
)
def test_vector_tiles(found, tmp_path, tile, formula, others, expected):
    findings = found(launch, tmp_path, f"set_vec_tile_shapes{tile}", formula, **others)
    assert findings == [(expected, f"out[:] = {formula}")] * bool(expected)


def test_the_advice_names_the_setting(found, tmp_path):
    found(launch, tmp_path, "set_vec_tile_shapes(64, 512)", "a + b")
    assert "131072 bytes: an operand of add, float32[64, 512]" in found.text
    assert "give set_vec_tile_shapes smaller extents: 256 or less in place of 512" in found.text


@pytest.mark.parametrize(
    ("tiles", "space"),
    [
        ("[128, 128], [128, 512], [128, 128]", None),
        ("[256, 256], [128, 128], [64, 64]", "L0A"),
        ("[64, 64], [128, 128], [256, 256]", "L0B"),
        ("[256, 256], [16, 16], [256, 256]", "L0C"),
        ("[128, 256], [128, 512], [128, 128]", None),
        ("[128, 128], [64, 512], [256, 256]", "L1"),
    ],
)
def test_cube_tiles(found, tmp_path, tiles, space):
    findings = found(launch, tmp_path, f"set_cube_tile_shapes({tiles})", "pypto.matmul(a, b, pypto.DT_FP32)")
    assert [code for code, _ in findings] == ["ub-overflow"] * bool(space)
    assert not space or f"bytes of {space};" in found.text


def run(folder, body):
    source = f"import pypto\n@pypto.frontend.jit\ndef kernel(x, out):\n{textwrap.indent(body, '    ')}\n"
    load_module(folder, source).kernel(*np.arange(2048, dtype=np.float32).reshape(2, 32, 32))


TILE = "pypto.set_vec_tile_shapes(8, 8)\n"
PRODUCT = "\nout[:] = pypto.matmul(x, x, pypto.DT_FP32)"
TRIPS = f"{TILE}for i in pypto.loop(4, parallel=True):\n    "


@pytest.mark.parametrize(
    ("body", "code", "fragment"),
    [
        ("out[:] = x + 1.0", "device-differs", "add has no tile shape"),
        (f"for i in pypto.loop(2):\n    {TILE}out[:] = x + 1.0", "device-differs", "add has no tile shape"),
        ("pypto.set_vec_tile_shapes(8)\nout[:] = x + 1.0", "device-differs", "works on 2 axes"),
        ("pypto.set_vec_tile_shapes(8, 7)\npypto.assemble([(x, [0, 0])], out)", "device-differs", "32-byte blocks"),
        (PRODUCT, "device-differs", "matmul has no tile shapes"),
        (f"pypto.set_cube_tile_shapes([1, 1], [8, 8], [16, 16]){PRODUCT}", "device-differs", "L0 tile of k is 8"),
        (f"pypto.set_cube_tile_shapes([2, 3], [16, 16], [16, 16]){PRODUCT}", "device-differs", "L1 tile of m is 3"),
        (f"pypto.set_cube_tile_shapes([1, 2], [16, 32, 16], [16, 16]){PRODUCT}", None, ""),
        ("pypto.set_pass_options(sg_set_scop=1)\nout[:] = x", "device-differs", "sg_set_scope"),
        (f"{TILE}out[:] = x + pypto.tensor([32, 32], x.dtype)", "undefined-value", "nothing writes"),
        (f"{TILE}out[:] = pypto.tensor([32, 32], x.dtype)", "undefined-value", "nothing writes"),
        (f"{TILE}t = x + 1.0\nt[:] = pypto.tensor([32, 32], x.dtype)\nt[:] = x\nout[:] = t", None, ""),
        (f"{TILE}out = x + 1.0", "no-output", "writes none of its arguments"),
        (f"{TRIPS}out[0:1] = x[i : i + 1]", "race", "index 1 stores to 'out' at offset 0, and the trip with index 0"),
        (f"{TRIPS}out[i : i + 1] = out[i + 1 : i + 2]", "race", "index 0 loads it"),
        (f"{TRIPS}out[0:1] = x[0:1]", None, ""),
        (f"{TRIPS}out[i * i : i * i + 1] = x[i : i + 1] - x.sum(0, True)", None, ""),
        (f"{TRIPS}pypto.atomic_add(x[i : i + 1], [0, 0], out)", None, ""),
        (f"{TILE}t = x * 2.0\n{TRIPS}t[:] = t + 1.0\nout[:] = t", "race", "loads"),
        (f"t = pypto.tensor([1, 32], x.dtype)\n{TRIPS}t[:] = x[i : i + 1]\n    out[i:] = t", None, ""),
    ],
)
def test_what_the_device_would_not_do(found, tmp_path, body, code, fragment):
    assert {each for each, _ in found(run, tmp_path, body)} == {code} - {None}
    assert fragment in found.text
