"""The type of each expression, by Triton's rules."""

import numpy as np
import pytest
import triton

from support import load_module, mapped, same

TYPES = "int1 int8 uint8 int32 uint32 int64 float16 bfloat16 float32 float64 float8e4nv float8e5".split()

CASES = {
    "int8 + int32": "int32",
    "int8 + uint8": "uint8",
    "int64 + uint32": "int64",
    "int32 + uint32": "uint32",
    "int1 + int1": "int1",
    "int1 + 1": "int32",
    "int8 + 1": "int8",
    "int8 + 1.0": "float32",
    "int8 + one": "int32",
    "float16 * 0.5": "float16",
    "float16 * half": "float32",
    "float16 + int64": "float16",
    "bfloat16 + int8": "float32",
    "bfloat16 + float16": "float16",
    "bfloat16 * 2": "bfloat16",
    "float16 / float16": "float32",
    "bfloat16 % 2": "float32",
    "tl.fdiv(float16, float16)": "float16",
    "float8e5 + float8e5": "float8e5",
    "float8e5 * float8e4nv": "float16",
    "tl.dot(float8e5[:, None], float8e4nv[None, :])": "float32",
    "tl.cumsum(uint8)": "uint32",
    "int8 / int8": "float32",
    "float32 + float64": "float64",
    "uint8 < 300": "int1",
    "tl.where(int1, float16, 0.0)": "float16",
    "tl.where(int1, 1, 0.5)": "float32",
    "tl.maximum(float16, 0.0)": "float32",
    "tl.maximum(bfloat16, bfloat16)": "float32",
    "tl.max(float16)": "float32",
    "tl.max(int8)": "int8",
    "tl.sum(bfloat16)": "bfloat16",
    "tl.argmax(float16, 0)": "int32",
    "tl.dot(int8[:, None], int8[None, :])": "int32",
    "tl.dot(float16[:, None], float16[None, :])": "float32",
    "tl.dot(float16[:, None], float16[None, :], out_dtype=tl.float16)": "float16",
    "tl.load(flags)": "int8",
    "~tl.load(flags)": "int1",
    "int8 and float32": "int1",
    "small": "int32",
    "large": "int64",
    "real": "float32",
    "declared": "int64",
}


@pytest.mark.parametrize(("expression", "expected"), CASES.items())
def test_type_of(expression, expected, tmp_path, capsys):
    module = load_module(
        tmp_path,
        f"""
        @triton.jit
        def kernel(flags, small, large, real, declared: tl.int64):
            {", ".join(TYPES)} = {", ".join(f"tl.zeros((2,), tl.{name})" for name in TYPES)}
            one, half = 1, 0.5
            tl.static_print(({expression}).dtype is tl.{expected})
        """,
    )
    module.kernel[(1,)](np.zeros(1, bool), 5, 2**31, 0.1, 5)
    assert capsys.readouterr().out == "True\n"


@triton.jit
def scramble(byte, word):
    return byte | 0x80, word * 0x9E3779B9 >> 1


def test_a_literal_that_fits_only_unsigned_gives_its_bits(capsys):
    byte, word = np.array([1, -2], np.int8), np.array([3, -7], np.int32)
    got = mapped(scramble, (byte, word), (np.int64, np.int64))
    same(got, [[-127, -2], (word.view(np.uint32) * np.uint32(0x9E3779B9)).view(np.int32) >> 1])
    assert "warning[device-differs]: 128 is out of range for int8" in capsys.readouterr().err
