"""Each op on each element type, and each construct with a twin that is taken."""

import itertools
import textwrap

from labelled.launches import call_of

PRELUDE = """\
import collections
import numpy as np, triton, triton.language as tl
PLAIN = 16
MARKED = tl.constexpr(16)
ANNOTATED: tl.constexpr = 16
Pair = collections.namedtuple("Pair", "a b")
def plain(x): return x + 1
@triton.jit
def added(a, b): return a + b
"""

BITS = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()
FLOATS = "float16 bfloat16 float32".split()
INTEGERS, NUMBERS, EVERY = BITS[1:], BITS[1:] + FLOATS, BITS + FLOATS

ON_TILES = {
    **dict.fromkeys([f"a {symbol} b" for symbol in "+ - * / % < >= ==".split()], EVERY),
    **dict.fromkeys([f"a {symbol} b" for symbol in "// & ^ << >>".split()], BITS),
    **dict.fromkeys(["a // 4", "a % 3", "a >> 3", "a > 0"], INTEGERS),
    **dict.fromkeys(["-a", "tl.abs(a)", "tl.maximum(a, b)", "tl.where(i < n, a, b)", "tl.gather(a, i, 0)"], EVERY),
    **dict.fromkeys(["tl.sort(a)", "tl.flip(a, 0)", "tl.cumsum(a, 0)", "tl.cumprod(a, 0)"], EVERY),
    **dict.fromkeys([f"a.to(tl.{target})" for target in "int8 int64 uint16 uint32 uint64".split() + FLOATS], EVERY),
    **dict.fromkeys(["tl.exp(a)", "tl.sin(a)", "tl.erf(a)", "tl.fma(a, b, a)"], FLOATS),
    **dict.fromkeys(["tl.umulhi(a, b)", "tl.randint(n, a)"], "int32 int64 uint32 uint64".split()),
    "tl.associative_scan(a, 0, added)": EVERY,
    "tl.histogram(a, B)": BITS,
}
TO_SCALARS = {
    **dict.fromkeys(["tl.sum(a, 0)"], NUMBERS),
    **dict.fromkeys(["tl.max(a, 0)", "tl.argmin(a, 0)"], EVERY),
    **dict.fromkeys(["tl.load(p) / tl.load(q)", "tl.load(p) < tl.load(q)"], "uint16 uint32 uint64".split()),
    "tl.xor_sum(a, 0)": INTEGERS,
}
ACTIONS = {
    **dict.fromkeys([f"tl.atomic_{fn}(p + i, b)" for fn in "add max min xchg".split()], NUMBERS),
    **dict.fromkeys(["tl.atomic_cas(p + i, a, b)", "tl.atomic_max(p, tl.load(q))"], NUMBERS),
    "tl.atomic_or(p + i, b)": INTEGERS,
    "tl.store(q + i, a)": ["float64", "float8_e4m3fn", "float8_e5m2"],
}

SQUARE = "square = i[:, None] * B + i[None, :]\nm = tl.load(p + square)\n"
BLOCK = "block = tl.make_block_ptr(p, (n,), (1,), ({},), (B,), (0,))\ntl.store(q + i, tl.load({}))"
CONSTRUCTS = [
    *(f"tl.store(q + i, a.to(tl.{wide}).to(tl.float32) * 2)" for wide in ("float8e4nv", "float8e5")),
    "tl.store(q + i, a.to(tl.float64) * 3.1)",
    "tl.store(q, tl.load(p).to(tl.float64) * 3.1)",
    "tl.store(q, n.to(tl.float64) / 3)",
    *(f"tl.store(q + i, {value})" for value in ("a < 1e-50", "a + 1e-40", "tl.maximum(a, 1e-40)", "tl.randn(n, i)")),
    "unused = i.to(tl.uint32) // n.to(tl.uint32)\ntl.store(q + i, a)",
    *(f"tl.store(q + i, tl.load(p + i.to(tl.uint32) {symbol} n.to(tl.uint32)))" for symbol in ("%", "//", "+")),
    "tl.store(q + a.to(tl.int32), a, i.to(tl.uint32) < n)",
    "tl.store(q + a.to(tl.uint32), a)",
    "tl.store(q + i, i.to(tl.uint32) >= 0)",
    "tl.store(q + i, tl.load(p + i, i.to(tl.uint32) < n, 0))",
    "tl.store(q + i, (tl.zeros((B,), tl.int32) + n).to(tl.uint32).to(tl.float32))",
    "tl.store(q + i, (n < 3) + (n < 9))",
    *(
        f"{SQUARE}tl.store(q + square, tl.dot({operands}))"
        for operands in (
            "m, m, allow_tf32=True",
            "m, m, allow_tf32=False",
            "m, m, input_precision='tf32'",
            "m, m, input_precision='hf32'",
            "m, m, input_precision='ieee', allow_tf32=False",
            "m.to(tl.float16), m.to(tl.float16), input_precision='hf32'",
        )
    ),
    *(
        f"tl.store(q + i, tl.load(r + {offsets}, {mask}, {other}))"
        for offsets, mask in (("i", "i < n"), ("i", "a > 0"), ("i % n", "i < n"))
        for other in ("a", "n")
    ),
    *(f"tl.store(q + i, tl.load((r + i).to(tl.pointer_type(tl.{name}))))" for name in ("int8", "int32", "int64")),
    "tl.store(q + i, tl.load(r.to(tl.pointer_type(tl.int8)) + i))",
    *(BLOCK.format(offset, "block") for offset in ("n", "n.to(tl.int64)", "n.to(tl.uint32)", "n.to(tl.int16)")),
    *(BLOCK.format("n", f"tl.advance(block, ({step},))") for step in ("n", "n.to(tl.int64)")),
    *(f"tl.store(q + i, tl.load(p + i, cache_modifier='.{name}'))" for name in ("cv", "wb")),
    *(f"tl.store(q + i, a, cache_modifier='.{name}')" for name in ("wt", "ca")),
    *(f"tl.store(q + i, a, eviction_policy='evict_{name}')" for name in ("last", "normal")),
    *(f"tl.store(q + i, a, tl.load(r.to(tl.pointer_type(tl.int1)) + i){test})" for test in ("", " != 0")),
    *(f"tl.store(q, tl.sum(a, 0{keyword}))" for keyword in ("", ", dtype=tl.float32")),
    "tl.store(q + i, tl.cumsum(a, 0, dtype=tl.float32))",
    *(
        f"tl.store(q + i, tl.load({pointer}))"
        for pointer in (
            "tl.where(i < 3, p + i, r + i)",
            "tl.where(n < 3, p, r) + i",
            "(p if n < 3 else r) + i",
            "(p if B < 3 else r) + i",
            "tl.where(i < 3, p + i, p + 2 * i)",
            "p + tl.where(i < 3, i, 2 * i)",
        )
    ),
    "x = p + i\nif n < 3:\n    x = r + i\ntl.store(q + i, tl.load(x))",
    "x = p\nif n < 3:\n    tl.store(q, 1.0)\n    x = r + n\ntl.store(x + i, 1.0)",
    "x = p\nif n < 3:\n    x = r\ntl.store(q + i, a)",
    "x, y = p, q\nfor _ in range(n):\n    tl.store(y + i, tl.load(x + i))\n    x, y = y, x",
    *(
        f"tl.store(q, {value})"
        for value in (
            *"PLAIN MARKED ANNOTATED plain(3) abs(-3) min(n,3) float(B) len((1,2)) np.pi".split(),
            "1 if hasattr(tl, 'load') else 2",
            "n == 1 or n == 2 or n == 3",
            "(n == 1 or n == 2) or n == 3",
            "[k for k in (1, 2)][0]",
            "1 if B in (1, 2) else 2",
        )
    ),
    "if B < 0:\n    tl.store(q, PLAIN)",
]


def _stored_as(expression, dtype):
    """So that the store adds no conversion of its own."""
    if expression.startswith("a.to"):
        return expression.removeprefix("a.to(tl.").removesuffix(")")
    if " / " in expression and dtype not in FLOATS:
        return "float32"
    return "int32" if dtype == "bool" or any(word in expression for word in ("arg", "histogram", "rand")) else dtype


def cases():
    """Each as its name, the body of its kernel, and the element types of `p`, `q` and `r`."""
    for template, table in (("tl.store(r + i, {})", ON_TILES), ("tl.store(r, {})", TO_SCALARS), ("{}", ACTIONS)):
        for expression, dtype in itertools.chain(*([(key, each) for each in table[key]] for key in table)):
            test, held = (" > 0", "int32") if dtype == "bool" else ("", dtype)
            body = f"a, b = tl.load(p + i){test}, tl.load(q + i){test}\n{template.format(expression)}"
            yield f"{expression} on {dtype}", body, (held, held, _stored_as(expression, dtype))
    for body in CONSTRUCTS:
        yield body.removeprefix(SQUARE).replace("\n", "; "), f"a = tl.load(p + i)\n{body}", ("float32",) * 3


def source(name, body):
    lines = textwrap.indent(f"i = tl.arange(0, B)\n{body}", "    ")
    return f"@triton.jit\ndef {name}(p, q, r, n, B: tl.constexpr):\n{lines}\n"


def calls():
    return ((name, call_of(PRELUDE + source("kernel", body), types, 100, 16)) for name, body, types in cases())
