"""Kernels whose need for on-chip memory grows with the block size `B`."""

import textwrap

from labelled.launches import call_of

PRELUDE = """\
import triton, triton.language as tl
import triton.language.extra.cann.extension as al
from triton.language.extra.cann import libdevice
@triton.jit
def decay(a, x, b, y): return a * b, x * b + y
"""

_LANES = "i = tl.program_id(0) * B + tl.arange(0, B)\nm = i < n\n"
_ONE = _LANES + "a = tl.load(p + i, m, 0)\n"
_TWO = _ONE + "b = tl.load(q + i, m, 0)\n"
_ROW = "i = tl.arange(0, B)\nm = i < n\nrow = tl.program_id(0) * s\n"
_LOOP = "for k in range(0, n, B):\n    j = k + i\n    m = j < n\n"


def _tile(rows, columns):
    return (
        f"u = tl.program_id(0) * {rows} + tl.arange(0, {rows})\nv = tl.arange(0, {columns})\n"
        "x, y = u[:, None], v[None, :]\nm = (x < n) & (y < n)\n"
    )


def _loaded(rows, columns):
    return _tile(rows, columns) + "a = tl.load(p + x * s + y, m, 0)\n"


def _map(start, value):
    return f"{start}tl.store(r + i, {value}, m)"


def _map_tile(start, value):
    return f"{start}tl.store(r + x * s + y, {value}, m)"


def _product(rows, columns, depth, after):
    return (
        f"{_tile(rows, columns)}d = tl.arange(0, {depth})\nacc = tl.zeros(({rows}, {columns}), tl.float32)\n"
        f"for k in range(0, n, {depth}):\n"
        "    a = tl.load(p + x * s + (k + d)[None, :], x < n, 0)\n"
        "    b = tl.load(q + (k + d)[:, None] * s + y, y < n, 0)\n"
        f"    acc += tl.dot(a, b)\ntl.store(r + x * s + y, {after}, m)"
    )


def _attention(rows, keys, width, mask=""):
    return f"""{_loaded(rows, width)}t = tl.arange(0, {keys})
acc, total = tl.zeros(({rows}, {width}), tl.float32), tl.zeros(({rows},), tl.float32)
top = total - float("inf")
for k in range(0, n, {keys}):
    score = tl.dot(a, tl.trans(tl.load(q + (k + t)[:, None] * s + y))) * 0.125
    {mask}
    best = tl.maximum(top, tl.max(score, 1))
    e, fade = tl.exp(score - best[:, None]), tl.exp(top - best)
    total = total * fade + tl.sum(e, 1)
    acc = acc * fade[:, None] + tl.dot(e.to(a.dtype), tl.load(q + n + (k + t)[:, None] * s + y))
    top = best
tl.store(r + x * s + y, acc / total[:, None], m)"""


def _block(base, shape, strides="(s, 1)", order="(1, 0)", at="(0, 0)"):
    return f"tl.make_block_ptr({base}, (n, n), {strides}, {at}, {shape}, {order})"


F32, F16, BF16, I32, I64 = "float32", "float16", "bfloat16", "int32", "int64"

FITTED = {  # name: (the element types of p, q and r, or one for all; the body)
    # Lane by lane.
    "copy": (F16, _map(_ONE, "a")),
    "add": (F32, _map(_TWO, "a + b")),
    "axpy in bfloat16": (BF16, _map(_TWO, "a * 2 + b")),
    "polynomial": (F32, _map(_TWO, "(a + b) * (a - b) + a * b")),
    "quotient": (F16, _map(_TWO, "a / b")),
    "relu": (F32, _map(_ONE, "tl.maximum(a, 0.0)")),
    "leaky relu": (F16, _map(_ONE, "tl.where(a >= 0, a, a * 0.01)")),
    "clamp": (F32, _map(_ONE, "tl.clamp(a, -1.0, 1.0)")),
    "minimum": (F16, _map(_TWO, "tl.minimum(a, b)")),
    "maximum that passes NaN": (F32, _map(_TWO, "tl.maximum(a, b, tl.PropagateNan.ALL) * a")),
    "silu": (F32, _map(_ONE, "a * tl.sigmoid(a)")),
    "swiglu": (BF16, _map(_TWO + "f = a.to(tl.float32)\n", "(f * tl.sigmoid(f)).to(b.dtype) * b")),
    "swiglu backward": (F16, _map(
        _TWO + "g = tl.load(r + i, m, 0)\nf = a.to(tl.float32)\nw = tl.sigmoid(f)\ntl.store(q + i, g * f * w, m)\n",
        "g * (f * w * (1 - w) + w) * b",
    )),
    "gelu": (F32, _map(_ONE, "0.5 * a * (1 + tl.erf(a * 0.7071))")),
    "gelu by tanh": (F16, _map(
        _ONE + "f = a.to(tl.float32)\n", "0.5 * f * (1 + libdevice.tanh(0.7978 * (f + 0.0447 * f * f * f)))"
    )),
    "softplus": (F32, _map(_ONE, "tl.where(a > 20, a, tl.log(1 + tl.exp(a)))")),
    "elu": (BF16, _map(_ONE + "f = a.to(tl.float32)\n", "tl.where(f > 0, f, tl.exp(f) - 1)")),
    "sin": (F32, _map(_ONE, "tl.sin(a)")),
    "rotation": (F32, _map(_TWO, "b * tl.cos(a) + tl.sin(a)")),
    "log2 and exp2": (F32, _map(_TWO, "tl.exp2(a) + tl.log2(b)")),
    "power": (F32, _map(_TWO, "libdevice.pow(a, b)")),
    "atan": (F32, _map(_ONE, "libdevice.atan(a)")),
    "floor": (F32, _map(_TWO, "a - tl.floor(a / b) * b")),
    "float remainder": (F32, _map(_TWO, "a % b")),
    "rsqrt": (F32, _map(_TWO, "b * tl.rsqrt(tl.abs(a) + 1e-6)")),
    "nan to number": (F32, _map(_ONE, "tl.where(a != a, 0.0, a)")),
    "huber": (F32, _map(_TWO + "d = tl.abs(a - b)\n", "tl.where(d < 1, 0.5 * d * d, d - 0.5)")),
    "adam": (F32, _map(
        _TWO + "c = tl.load(r + i, m, 0)\nb = 0.9 * b + 0.1 * a\nw = 0.99 * tl.load(p + n + i, m, 0) + 0.01 * a * a\n"
        "tl.store(q + i, b, m)\ntl.store(p + n + i, w, m)\n", "c - 0.01 * b / (tl.sqrt(w) + 1e-8)",
    )),
    "less than": ((F32, F32, "bool"), _map(_TWO, "a < b")),
    "equal integers": ((I32, I32, "bool"), _map(_TWO, "a == b")),
    "in a range of int64": ((I64, I64, I32), _map(_TWO, "(a >= 0) & (a < b)")),
    "masked fill": ((F32, "bool", F32), _map(_TWO, "tl.where(b, -1e9, a)")),
    "integer division": (I32, _map(_TWO, "a // b")),
    "integer remainder": (I32, _map(_ONE, "a % s")),
    "int64 arithmetic": (I64, _map(_TWO, "a * b + a")),
    "hash": (I32, _map(_ONE + "h = (a ^ (a >> 16)) * 73244475\n", "h ^ (h >> 13)")),
    "int8 sum": ("int8", _map(_TWO, "a + b")),
    "quantise": ((F16, F32, "int8"), _map(_ONE, "tl.minimum(tl.maximum(a * tl.load(q), -128.0), 127.0)")),
    "dequantise": (("int8", F32, BF16), _map(_TWO, "a.to(tl.float32) * b")),
    "unpack nibbles": ((I32, F16, F16), _map(_TWO, "((a >> 4) & 15).to(tl.float16) * b")),
    "narrow int64": ((I64, I64, "int16"), _map(_ONE, "a")),
    "dropout": (F32, _map(_ONE, "tl.where(tl.rand(s, i) > 0.1, a / 0.9, 0.0)")),
    "normal numbers": (F32, _map(_LANES, "tl.randn(s, i)")),
    "linspace": (F32, _map(_LANES, "i * 0.5 + tl.load(p)")),
    "fill": (F32, _map(_LANES, "1.0")),
    "one hot": ((I64, F32, F32), _map(_ROW, "tl.where(i == tl.load(p), 1.0, 0.0)")),
    # Rows.
    "sum": (F32, _ONE + "tl.atomic_add(r, tl.sum(a))"),
    "sum of halves": (F16, _ONE + "tl.store(r, tl.sum(a))"),
    "sum of integers": (I32, _TWO + "tl.store(r, tl.sum(a * b) + tl.max(a))"),
    "count": ((F32, F32, I32), _ONE + "tl.store(r, tl.sum((a != 0).to(tl.int32)))"),
    "argmax": ((F32, F32, I32), _ONE + "tl.store(r, tl.argmax(a, 0))"),
    "least and its place": ((F16, F16, I64), _ONE + "v, k = tl.min(a, 0, True)\ntl.store(q, v)\ntl.store(r, k)"),
    "cosine": (F32, _TWO + "tl.store(r, tl.sum(a * b) / tl.sqrt(tl.sum(a * a) * tl.sum(b * b)))"),
    "softmax": (F16, _map(_ONE + "e = tl.exp(a.to(tl.float32) - tl.max(a))\n", "e / tl.sum(e)")),
    "log softmax": (F32, _map(_ONE + "z = a - tl.max(a)\n", "z - tl.log(tl.sum(tl.exp(z)))")),
    "softmax backward": (F32, _map(_TWO, "b * (a - tl.sum(a * b))")),
    "rms norm": (BF16, _map(_TWO + "f = a.to(tl.float32)\n", "(f * tl.rsqrt(tl.sum(f * f) / n)).to(b.dtype) * b")),
    "layer norm": (F32, _map(
        _TWO + "z = tl.where(m, a - tl.sum(a) / n, 0.0)\n", "z / tl.sqrt(tl.sum(z * z) / n) * b + tl.load(q + n + i, m)"
    )),
    "norm with a residual": (F16, _map(
        _TWO + "f = a.to(tl.float32) + b\ntl.store(q + i, f, m)\n",
        "f * tl.rsqrt(tl.sum(f * f) / n) * tl.load(p + n + i, m)",
    )),
    "absmax scale": ((BF16, F32, "int8"), _map(
        _ONE + "top = tl.max(tl.abs(a))\ntl.store(q, top)\n", "a.to(tl.float32) * (127 / top)"
    )),
    "cumsum": (F32, _map(_ONE, "tl.cumsum(a, 0)")),
    "exclusive cumsum": (I32, _map(_ONE, "tl.cumsum(a, 0) - a")),
    "cumprod of halves": (F16, _map(_ONE, "tl.cumprod(a, 0)")),
    "linear recurrence": (F32, _map(_TWO, "tl.associative_scan((a, b), 0, decay)[1]")),
    "sort": (F32, _map(_ONE, "tl.sort(a)")),
    "top p": (F32, _map(_ONE + "w = tl.sort(a, descending=True)\n", "tl.where(tl.cumsum(w, 0) < 0.9, w, 0.0)")),
    "flip": (F32, _map(_TWO, "tl.flip(a, 0) + b")),
    "gather in a tile": ((F32, I32, F32), _map(_TWO, "tl.gather(a, b, 0)")),
    "interleave": (F32, _TWO + "tl.store(r + tl.arange(0, 2 * B), tl.interleave(a, b))"),
    "split": (F16, _map(_LANES + "a, b = tl.split(tl.load(p + tl.arange(0, 2 * B)).reshape(B, 2))\n", "a * b")),
    # Loops and branches.
    "scale in a loop": (F32, _ROW + _LOOP + "    tl.store(r + j, tl.load(p + j, m) * 2, m)"),
    "add in a loop": (F16, _ROW + _LOOP + "    tl.store(r + j, tl.load(p + j, m) + tl.load(q + j, m), m)"),
    "gate in a loop": (BF16, _ROW + _LOOP + """\
    f = tl.load(p + j, m, 0).to(tl.float32)
    tl.store(r + j, f * tl.sigmoid(f) * tl.load(q + j, m, 0), m)"""),
    "accumulate": (F16, _ROW + "acc = tl.zeros((B,), tl.float32)\n" + _LOOP + """\
    acc += tl.load(p + row + j, m, 0)
tl.store(r, tl.sum(acc))"""),
    "two moments": (F32, _ROW + "one, two = tl.zeros((B,), tl.float32), tl.zeros((B,), tl.float32)\n" + _LOOP + """\
    a = tl.load(p + row + j, m, 0)
    one += a
    two += a * a
tl.store(r, tl.sum(two) - tl.sum(one))"""),
    "running maximum": (F32, _ROW + 'top = tl.full((B,), float("-inf"), tl.float32)\n' + _LOOP + """\
    top = tl.maximum(top, tl.load(p + j, m, float("-inf")))
tl.store(r, tl.max(top))"""),
    "cross entropy": (BF16, _ROW + 'top, total = float("-inf"), 0.0\n' + _LOOP + """\
    a = tl.load(p + row + j, m, float("-inf")).to(tl.float32)
    best = tl.maximum(top, tl.max(a))
    total = total * tl.exp(top - best) + tl.sum(tl.exp(a - best))
    top = best
""" + _LOOP + """\
    e = tl.exp(tl.load(p + row + j, m, 0).to(tl.float32) - top) / total
    tl.store(r + row + j, tl.where(j == s, e - 1, e), m)"""),
    "divergence": (F32, _ROW + "loss = 0.0\n" + _LOOP + """\
    a, b = tl.load(p + j, m, 0), tl.load(q + j, m, 0)
    loss += tl.sum(tl.where(m, b * (tl.log(tl.maximum(b, 1e-10)) - a), 0.0))
tl.store(r, loss)"""),
    "norm backward": (F16, _ROW + """w, dw = tl.load(q + i, m, 0), tl.zeros((B,), tl.float32)
for k in range(n):
    a, g = tl.load(p + k * s + i, m, 0).to(tl.float32), tl.load(r + k * s + i, m, 0).to(tl.float32)
    h = g * w
    tl.store(r + k * s + i, h - a * (tl.sum(h * a) / n), m)
    dw += g * a
tl.store(q + row + i, dw, m)"""),
    "recurrent state": (F32, _ROW + """h = tl.load(r + i, m, 0)
for k in range(n):
    h = h * tl.exp(tl.load(q + k * s + i, m, 0)) + tl.load(p + k * s + i, m, 0)
    tl.store(r + k * s + i, h, m)"""),
    "while": (F32, _ROW + """acc, k = tl.zeros((B,), tl.float32), 0
while k < n:
    acc += tl.load(p + k + i) * tl.load(q + k + i)
    k += B
tl.store(r + i, acc)"""),
    "nested loops": (F32, _ROW + """for t in range(s):
    acc = tl.load(q + t * n + i, m, 0)
    for k in range(n):
        acc += tl.load(p + k * n + i, m, 0) * tl.load(q + k)
    tl.store(r + t * n + i, acc, m)"""),
    "unrolled taps": (F16, _map(
        _LANES + "acc = tl.zeros((B,), tl.float32)\nfor k in tl.static_range(4):\n"
        "    acc += tl.load(p + i + k, m, 0).to(tl.float32) * tl.load(q + k * n + i, m, 0)\n", "acc",
    )),
    "optional bias": (F32, _map(_ONE + "if s > 4:\n    a += tl.load(q + i, m, 0)\n", "a")),
    "two arms": (F32, _map(_TWO + "if s > 4:\n    c = a * b\nelse:\n    c = tl.exp(a) - b\n", "c + a")),
    "early return": (F16, _map(
        _LANES + "if tl.load(q) < 0:\n    tl.store(r + i, 0.0, m)\n    return\n", "tl.load(p + i, m) * 2"
    )),
    # Addresses and masks.
    "strided load": (F32, _map(_LANES, "tl.load(p + i * s, m, 0) + 1")),
    "strided store": (F16, _TWO + "tl.store(r + i * s, a * b, m)"),
    "column sum": (F32, _LANES + "tl.store(r, tl.sum(tl.load(p + i * s, m, 0)))"),
    "even and odd": (F32, _map(_LANES, "tl.load(p + 2 * i) * tl.load(p + 2 * i + 1)")),
    "every third": (F16, _map(_LANES, "tl.load(p + 3 * i, m, 0)")),
    "reversed": (F32, _map(_LANES, "tl.load(p + n - 1 - i, m, 0)")),
    "look up": ((F32, I64, F32), _map(_LANES, "tl.load(p + tl.load(q + i, m, 0), m, 0)")),
    "scatter": ((F32, I32, F32), _TWO + "tl.store(r + b, a * 2, m)"),
    "scatter add": ((F32, I64, F32), _TWO + "tl.atomic_add(r + b, a, m)"),
    "bias by remainder": (F32, _map(_ONE, "a + tl.load(q + i % s, m, 0)")),
    "unflatten": (F16, _map(_LANES, "tl.load(p + i // s * n + i % s, m, 0)")),
    "pad": (F32, _map(_LANES, "tl.load(p + i - 3, (i - 3 >= 0) & (i - 3 < n), 0)")),
    "store where positive": (F32, _ONE + "tl.store(r + i, a, m & (a > 0))"),
    "atomic tile": (F32, _TWO + "tl.atomic_add(r + i, a * b, m)"),
    # Tiles of two and three axes.
    "row sums": (F32, _loaded("B", 128) + "tl.store(r + u, tl.sum(a, 1), u < n)"),
    "long row sums": (F16, _loaded(4, "B") + "tl.store(r + u, tl.sum(a.to(tl.float32), 1), u < n)"),
    "column sums": (F32, _loaded("B", 64) + "tl.store(r + v, tl.sum(a, 0), v < n)"),
    "row argmax": ((F32, F32, I32), _loaded("B", 256) + "tl.store(r + u, tl.argmax(a, 1), u < n)"),
    "column maxima": (F16, _loaded(32, "B") + "tl.store(r + v, tl.max(a, 0), v < n)"),
    "tile sum": (F32, _loaded("B", 64) + "tl.store(r, tl.sum(a))"),
    "softmax of rows": (F32, _map_tile(
        _loaded("B", 512) + "e = tl.exp(a - tl.max(a, 1)[:, None])\n", "e / tl.sum(e, 1)[:, None]"
    )),
    "norm of rows": (BF16, _map_tile(
        _loaded("B", 256) + "f = a.to(tl.float32)\nz = tl.where(m, f - tl.sum(f, 1)[:, None] / n, 0.0)\n",
        "z * tl.rsqrt(tl.sum(z * z, 1) / n)[:, None] * tl.load(q + y)",
    )),
    "outer product": (F32, _map_tile(_tile("B", 128), "tl.load(p + x) * tl.load(q + y)")),
    "lower triangle": (F32, _map_tile(_loaded("B", "B"), "tl.where(x >= y, a, 0.0)")),
    "band": (F16, _map_tile(_loaded("B", 64), "tl.where((x - y < s) & (y <= x), a, 0.0)")),
    "cumsum of columns": (F32, _map_tile(_loaded(64, "B"), "tl.cumsum(a, 0) * 2")),
    "transpose": (F32, _loaded("B", "B") + "tl.store(r + v[:, None] * s + u[None, :], tl.trans(a))"),
    "transpose of halves": (F16, _loaded("B", 8) + "tl.store(r + v[:, None] * s + u[None, :], tl.trans(a))"),
    "store by columns": (F32, _loaded("B", 32) + "tl.store(r + x + y * s, a, m)"),
    "two strides": (F16, _map_tile(_tile("B", 16), "tl.load(p + x * n + y * s, m, 0) * 2")),
    "narrow rows": (F32, _map_tile(_loaded("B", 2), "a * 2 + tl.load(q + x * s + y, m, 0)")),
    "narrow halves": (F16, _map_tile(_loaded("B", 4), "tl.where(a > 0, a, 0.0)")),
    "dense narrow rows": (F32, _tile("B", 4) + "tl.store(r + u, tl.sum(tl.load(p + x * 4 + y), 1))"),
    "scaled narrow rows": (F32, _tile("B", 4) + "tl.store(r + x * 4 + y, tl.load(p + x * 4 + y) * tl.load(q + x))"),
    "embedding": ((F16, I32, F16), _map_tile(_tile("B", 128), "tl.load(p + tl.load(q + x) * s + y, m, 0)")),
    "cache rows": ((BF16, I64, BF16), _loaded("B", 128) + "tl.store(r + tl.load(q + x) * s + y, a, m)"),
    "rotary": (BF16, _loaded("B", 64) + """b = tl.load(p + x * s + y + 64, m, 0)
cos, sin = tl.load(q + y).to(tl.float32), tl.load(q + y + 64).to(tl.float32)
tl.store(r + x * s + y, a * cos - b * sin, m)
tl.store(r + x * s + y + 64, b * cos + a * sin, m)"""),
    "delta rule": (F32, _loaded(64, "B") + """for k in range(n):
    key, value = tl.load(q + k * s + u), tl.load(q + k * n + v)
    a *= tl.exp(tl.load(q + k))
    a += key[:, None] * (value - tl.sum(a * key[:, None], 0))[None, :]
    tl.store(r + k * s + v, tl.sum(a * key[:, None], 0))"""),
    "pairwise distances": (F32, _map_tile(
        _tile("B", 16) + "d = tl.arange(0, 32)\n"
        "z = tl.load(p + x * s + d[None, :])[:, None, :] - tl.load(q + v[:, None] * s + d[None, :])[None, :, :]\n",
        "tl.sum(z * z, 2)",
    )),
    "slices": (F32, _map(_ONE + """for k in range(0, B, 64):
    a = al.insert_slice(a, al.extract_slice(a, (k,), (64,), (1,)) * tl.load(q + k), (k,), (64,), (1,))
""", "a")),
    "block pointers": (F16, f"""a = tl.load({_block("p", "(B, 64)")}, boundary_check=(0, 1)).to(tl.float32)
tl.store({_block("r", "(B, 64)")}, tl.exp(a).to(tl.float16), boundary_check=(0, 1))"""),
    "transposed block pointer": (F32, f"""a = tl.load({_block("p", "(64, B)", "(1, s)", "(0, 1)")}, boundary_check=(1,))
tl.store({_block("r", "(64, B)")}, a * 2, boundary_check=(0, 1))"""),
    # The cube.
    "matmul": (F16, _product("B", "B", 64, "acc")),
    "deep matmul": (F16, _product(128, 128, "B", "acc")),
    "tall matmul": (F32, _product("B", 64, 32, "acc")),
    "matmul with a bias": (BF16, _product("B", 128, 64, "acc + tl.load(p + y)")),
    "matmul with gelu": (F16, _product("B", 128, 64, "acc * (1 + tl.erf(acc))")),
    "matmul with a residual": (F32, _product("B", 128, 32, "tl.maximum(acc + tl.load(r + x * s + y, m, 0), 0.0)")),
    "attention": (F16, _attention("B", 64, 64)),
    "attention on long keys": (BF16, _attention(64, "B", 128)),
    "causal attention": (F16, _attention("B", "B", 64, "score = tl.where(x >= k + t[None, :], score, -1e6)")),
    "gated product": (F16, _loaded("B", 128) + """g = tl.load(q + x * s + y, m, 0).to(tl.float32)
w = tl.load(q + v[:, None] * s + y)
tl.store(r + x * s + y, tl.dot((a * tl.exp(g)).to(w.dtype), w), m)"""),
    "chunk of linear attention": (BF16, _loaded("B", 64) + """b = tl.load(q + x * s + y, m, 0)
g = tl.load(q + u).to(tl.float32)
score = tl.where(x >= u[None, :], tl.dot(a, tl.trans(b)) * tl.exp(g[:, None] - g[None, :]), 0.0)
tl.store(r + x * s + y, tl.dot(score.to(b.dtype), b), m)"""),
    "chunked state": (F16, _tile("B", 128) + """h, t = tl.zeros((B, 128), tl.float32), tl.arange(0, 64)
for k in range(0, n, 64):
    tl.store(r + (k + x) * s + y, h, m)
    h *= tl.exp(tl.load(q + k).to(tl.float32))
    h += tl.dot(tl.load(p + x * s + (k + t)[None, :]), tl.load(q + (k + t)[:, None] * s + y))"""),
}  # fmt: skip

HELD_OUT = {  # written after the fit
    "mish": (F32, _map(_ONE, "a * libdevice.tanh(tl.log(1 + tl.exp(a)))")),
    "hard swish": (F16, _map(_ONE, "a * tl.minimum(tl.maximum(a + 3, 0), 6) / 6")),
    "gelu backward": (BF16, _map(
        _TWO + "f = a.to(tl.float32)\n", "b * (0.5 * (1 + tl.erf(f * 0.7071)) + f * tl.exp(-0.5 * f * f) * 0.3989)"
    )),
    "squared relu backward": (F16, _map(_TWO, "tl.where(a > 0, 2 * a * b, 0.0)")),
    "soft cap": (F32, _map(_ONE, "30 * (2 * tl.sigmoid(a / 15) - 1)")),
    "lerp": (BF16, _map(_TWO, "a + tl.load(r + i, m, 0) * (b - a)")),
    "log add exp": (F32, _map(_TWO, "tl.maximum(a, b) + tl.log(1 + tl.exp(-tl.abs(a - b)))")),
    "binary cross entropy": (F32, _map(_TWO, "-b * tl.log(a) - (1 - b) * tl.log(1 - a)")),
    "sign": (F16, _map(_ONE, "(a > 0).to(tl.float16) - (a < 0).to(tl.float16)")),
    "is close": ((F32, F32, "bool"), _map(_TWO, "(a == b) | (tl.abs(a - b) <= 1e-8 + 1e-5 * tl.abs(b))")),
    "polar": (F32, _TWO + "tl.store(r + i, a * tl.cos(b), m)\ntl.store(r + n + i, a * tl.sin(b), m)"),
    "timestep embedding": (F32, _map(_LANES, "tl.sin(tl.load(p) * tl.exp(i.to(tl.float32) * -0.01))")),
    "floor division": (I32, _map(_TWO + "d = a // b\n", "tl.where((a % b != 0) & ((a < 0) ^ (b < 0)), d - 1, d)")),
    "clamp of int64": (I64, _map(_ONE, "tl.minimum(tl.maximum(a, 0), n)")),
    "pack bytes": (I32, _map(_TWO, "(a & 255) | (b << 8)")),
    "round to int8": ((F32, F32, "int8"), _map(_TWO, "tl.floor(a / b + 0.5)")),
    "gumbel noise": (F32, _ONE + "tl.store(r, tl.argmax(a - tl.log(-tl.log(tl.rand(s, i))), 0))"),
    "random integers": (I32, _map(_LANES, "tl.randint(s, i).to(tl.int32) & 1023")),
    "momentum": (F32, _map(_TWO + "w = 0.9 * tl.load(r + n + i, m) + b\ntl.store(r + n + i, w, m)\n", "a - 0.1 * w")),
    "variance": (F16, _ONE + "f = a.to(tl.float32)\nz = f - tl.sum(f) / n\ntl.store(r, tl.sum(z * z) / n)"),
    "entropy": (F32, _ONE + "e = tl.exp(a - tl.max(a))\nw = e / tl.sum(e)\ntl.store(r, -tl.sum(w * tl.log(w)))"),
    "min max scaling": (BF16, _map(_ONE, "(a - tl.min(a)) / (tl.max(a) - tl.min(a))")),
    "any": ((F16, F16, I32), _TWO + "tl.store(r, tl.max((a != b).to(tl.int32)))"),
    "first match": (I32, _ONE + "tl.store(r, tl.min(tl.where(a == s, i, n)))"),
    "top two": (F32, _ONE + "best = tl.max(a)\ntl.store(r, best + tl.max(tl.where(a == best, -1e30, a)))"),
    "compact": (F32, _ONE + "tl.store(r + tl.cumsum((a > 0).to(tl.int32), 0) - 1, a, a > 0)"),
    "suffix sums": (BF16, _map(_TWO, "tl.cumsum(a.to(tl.float32), 0, reverse=True) * b")),
    "sorted halves": (F16, _map(_ONE, "tl.sort(a) - a")),
    "stencil": (F32, _map(_ONE, "tl.load(p + i + 1, m, 0) - 2 * a + tl.load(p + i + 2, m, 0)")),
    "welford": (F32, _ROW + "mean, m2 = tl.zeros((B,), tl.float32), tl.zeros((B,), tl.float32)\n" + _LOOP + """\
    a = tl.load(p + j, m, 0)
    d = a - mean
    mean += d / (k + 1)
    m2 += d * (a - mean)
tl.store(r, tl.sum(m2) + tl.sum(mean))"""),
    "two pass norm": (BF16, _ROW + "total = 0.0\n" + _LOOP + """\
    f = tl.load(p + row + j, m, 0).to(tl.float32)
    total += tl.sum(f * f)
""" + _LOOP + """\
    f = tl.load(p + row + j, m, 0).to(tl.float32)
    tl.store(r + row + j, f * tl.rsqrt(total / n) * tl.load(q + j, m, 0), m)"""),
    "argmax in a loop": ((F32, F32, I32), _ROW + 'best, place = float("-inf"), 0\n' + _LOOP + """\
    v, at = tl.max(tl.load(p + j, m, float("-inf")), 0, return_indices=True)
    place = tl.where(v > best, k + at, place)
    best = tl.maximum(best, v)
tl.store(r, place)"""),
    "relu in a loop": (F16, _ROW + _LOOP + "    a = tl.load(p + j, m)\n    tl.store(r + j, tl.where(a > 0, a, 0), m)"),
    "three inputs in a loop": (F32, _ROW + _LOOP + """\
    tl.store(r + j, tl.load(p + j, m) * tl.load(q + j, m) + tl.load(r + j, m), m)"""),
    "bag of embeddings": ((F16, I32, F16), _ROW + """acc = tl.zeros((B,), tl.float32)
for k in range(n):
    row = tl.load(q + k)
    if row >= 0:
        acc += tl.load(p + row * s + i, m, 0)
tl.store(r + i, acc / n, m)"""),
    "merge of two softmaxes": (F32, _map(
        _TWO + "u, v = tl.exp(tl.load(p + n + i, m, 0)), tl.exp(tl.load(q + n + i, m, 0))\n",
        "(a * u + b * v) / (u + v)",
    )),
    "strided softmax": (F32, _LANES + """e = tl.exp(tl.load(p + i * s, m, -1e30))
tl.store(r + i * s, e / tl.sum(e), m)"""),
    "diagonal": (BF16, _map(_LANES, "tl.load(p + i * (s + 1), m)")),
    "roll": (F16, _map(_LANES, "tl.load(p + (i + s) % n, m)")),
    "penalty by token": ((F32, I32, F32), _LANES + """t = tl.load(q + i, m, 0)
a = tl.load(p + t, m & (t >= 0), 0)
tl.store(p + t, tl.where(a > 0, a / 1.1, a * 1.1), m)"""),
    "matrix by vector": (F16, _loaded("B", 256) + "tl.store(r + u, tl.sum(a.to(tl.float32) * tl.load(q + y), 1))"),
    "batch norm": (F32, _map_tile(
        _loaded(128, "B") + "z = a - (tl.sum(a, 0) / n)[None, :]\n", "z * tl.rsqrt(tl.sum(z * z, 0) / n)[None, :]"
    )),
    "row quantisation": ((BF16, F32, "int8"), _map_tile(
        _loaded("B", 128) + "top = tl.max(tl.abs(a), 1) / 127\ntl.store(q + u, top)\n", "a / top[:, None]"
    )),
    "gradient of a bias": (F16, _tile(32, "B") + """acc = tl.zeros((32, B), tl.float32)
for k in range(0, n, 32):
    acc += tl.load(p + (k + x) * s + y, m, 0)
tl.store(r + v, tl.sum(acc, 0), v < n)"""),
    "masked softmax of rows": (F16, _map_tile(
        _loaded("B", 128) + 'f = tl.where(y <= x, a.to(tl.float32), float("-inf"))\n'
        "e = tl.exp(f - tl.max(f, 1)[:, None])\n", "e / tl.sum(e, 1)[:, None]",
    )),
    "identity matrix": (F32, _map_tile(_tile("B", "B"), "(x == y).to(tl.float32)")),
    "symmetric part": (F32, _map_tile(_loaded("B", "B"), "(a + tl.trans(a)) * 0.5")),
    "boxes": (F32, _loaded("B", 4) + "tl.store(r + u, tl.max(a * tl.load(q + y), 1), u < n)"),
    "router of eight": ((F32, F32, I32), _loaded("B", 8) + "tl.store(r + u, tl.argmax(tl.sigmoid(a), 1), u < n)"),
    "load by columns": (F16, _map_tile(_tile("B", 64), "tl.load(p + x + y * s, m, 0) + 1")),
    "paged keys": ((F16, I32, F32), _tile("B", 64) + """keys = tl.load(p + tl.load(q + u)[:, None] * s + y, x < n, 0)
tl.store(r + u, tl.sum(keys.to(tl.float32) * tl.load(p + y), 1), u < n)"""),
    "advancing block pointer": (F32, f"""block, acc = {_block("p", "(B, 64)")}, tl.zeros((B, 64), tl.float32)
for k in range(n):
    acc = tl.maximum(acc, tl.load(block, boundary_check=(0,)), tl.PropagateNan.ALL)
    block = tl.advance(block, (0, 64))
tl.store({_block("r", "(B, 64)")}, acc)"""),
    "wide matmul": (BF16, _product(128, "B", 128, "acc")),
    "scaled matmul": (F16, _product("B", 128, 64, "acc * tl.load(p + x) * tl.load(q + y)")),
    "matmul with silu": (BF16, _product("B", 64, 64, "acc * tl.sigmoid(acc)")),
    "matmul with leaky relu": (F16, _product("B", "B", 32, "tl.where(acc > 0, acc, 0.01 * acc)")),
    "wide attention": (F16, _attention("B", 128, 128)),
    "windowed attention": (BF16, _attention(128, "B", 64, "score = tl.where(x - k - t[None, :] < s, score, -1e6)")),
    "product of scaled rows": (F16, _loaded("B", 64) + """f = a.to(tl.float32)
unit = (f * tl.rsqrt(tl.sum(f * f, 1))[:, None]).to(a.dtype)
tl.store(r + x * s + y, tl.exp(tl.dot(unit, tl.load(q + v[:, None] * s + y))), m)"""),
}  # fmt: skip

CASES = FITTED | HELD_OUT


def types_of(name):
    types, _ = CASES[name]
    return (types,) * 3 if isinstance(types, str) else types


def source(function, name):
    return f"@triton.jit\ndef {function}(p, q, r, n, s, B: tl.constexpr):\n{textwrap.indent(CASES[name][1], '    ')}\n"


def call(name, block):
    return call_of(PRELUDE + source("kernel", name), types_of(name), 1000, 48, block)
