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
        ((128, 256), "a + b", {"dtype": np.float16}, None),
        ((128, 256), "a + b", {"b": (1, 512)}, "ub-at-risk"),
        ((128, 192), "a * 2", {}, None),
        ((8, 1 << 20), "a + b", {}, None),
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
        ("[128, 256], [128, 512], [128, 128]", "L1"),
    ],
)
def test_cube_tiles(found, tmp_path, tiles, space):
    findings = found(launch, tmp_path, f"set_cube_tile_shapes({tiles})", "pypto.matmul(a, b, pypto.DT_FP32)")
    assert [code for code, _ in findings] == ["ub-overflow"] * bool(space)
    assert not space or f"bytes of {space};" in found.text
