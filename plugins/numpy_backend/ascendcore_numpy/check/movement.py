"""Ops that only move lanes move every shadow the same way, so a check needs rules only for those that compute."""

import numpy as np

from ascendcore.ir import Shape
from ascendcore_numpy import indexing
from ascendcore_numpy import shape as shapes
from ascendcore_numpy.batch import Array, Arrays, Ctx, Wrapping
from ascendcore_numpy.check import wrapper
from ascendcore_numpy.shadows import moved


@wrapper
def broadcast(tile: Array, shape: Shape) -> Wrapping[Array]:
    return moved((yield), lambda marks: shapes.broadcast(marks, shape), tile)


@wrapper
def reshape(ctx: Ctx, tile: Array, shape: Shape) -> Wrapping[Array]:
    return moved((yield), lambda marks: shapes.reshape(ctx, marks, shape), tile)


@wrapper
def permute(tile: Array, order: tuple[int, ...]) -> Wrapping[Array]:
    return moved((yield), lambda marks: shapes.permute(marks, order), tile)


@wrapper
def flip(tile: Array, axis: int) -> Wrapping[Array]:
    return moved((yield), lambda marks: indexing.flip(marks, axis), tile)


@wrapper
def select(condition: Array, if_true: Array, if_false: Array) -> Wrapping[Array]:
    return moved((yield), lambda *marks: np.where(condition, *marks), if_true, if_false)


@wrapper
def take(ctx: Ctx, vector: Array, indices: Array) -> Wrapping[Array]:
    return moved((yield), lambda marks: indexing.take(ctx, marks, indices), vector)


@wrapper
def extract_slice(ctx: Ctx, tile: Array, offsets: Arrays, sizes: Shape, strides: Shape) -> Wrapping[Array]:
    return moved((yield), lambda marks: indexing.sliced(ctx, marks, offsets, sizes, strides)[0], tile)


@wrapper
def extract_scalar(ctx: Ctx, tile: Array, offsets: Arrays) -> Wrapping[Array]:
    return moved((yield), lambda marks: indexing.extract_scalar(ctx, marks, offsets), tile)


@wrapper
def insert_slice(ctx: Ctx, tile: Array, part: Array, offsets: Arrays, strides: Shape) -> Wrapping[Array]:
    def insert(marks: Array, new: Array) -> Array:
        # A copy, since values share their shadows even where they do not share their arrays.
        return indexing.insert_slice(ctx, marks.copy(), new, offsets, strides)

    return moved((yield), insert, tile, part)
