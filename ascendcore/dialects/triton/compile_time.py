"""Triton's helpers for compile-time values. Libraries of kernels import its private ones too."""

from builtins import slice, tuple

from ascendcore.dialects.triton import types

__all__ = ["CONSTEXPR_0", "_log2", "_unwrap_if_constexpr", "condition", "slice", "tuple"]

CONSTEXPR_0 = types.constexpr(0)
_unwrap_if_constexpr = types.unwrap


def _log2(i: int) -> int:
    return max(int(i).bit_length() - 1, 0)


def condition(arg1: object, disable_licm: bool = False) -> object:
    """The condition of a `while`, with advice for the device's compiler."""
    return arg1
