"""A small plugin, made of parts that each test chooses."""

import types

import numpy as np
import triton
import triton.language as tl

from ascendcore import hookimpl, ops, plugins
from ascendcore.ir import op


def installed(**members):
    return plugins.registered(types.SimpleNamespace(**members), "mine")


def giving(result):
    return hookimpl(lambda: result)


def declare(default=lambda tile: ops.apply("add", tile, tile), rule=lambda tile: tile.type, name="twice", **effects):
    def type_rule(tile):
        return rule(tile)

    type_rule.__name__ = name
    spec = op(**effects)(type_rule)
    spec.default(default)
    return spec


def run(spec=None):
    spec = spec or declare()

    @triton.jit
    def kernel(x):
        lane = x + tl.arange(0, 2)
        tl.store(lane, spec(tl.load(lane)))

    x = np.int32([1, -2])
    kernel[(1,)](x)
    return x.tolist()
