"""Writes the table of the buffers that each op needs, from what the vendor's compiler hands to its memory planner.

PYTHONPATH=tests ascendcore run tests/labelled/learn_recipes.py TOOLCHAIN_PYTHON
"""

import collections
import itertools
import math
import pathlib
import re
import shlex
import sys
import tempfile

import attrs

import ascendcore
from ascendcore.estimate.lowering import recipes
from ascendcore.estimate.steps import BROADCASTING, IN_PLACE
from labelled import launches, oracle

LANES = 1024
FLOATS, SIGNED = ["float32", "float16", "bfloat16"], ["int8", "int32", "int64"]
OTHERS = ["int16", "uint8", "uint32"]
MATH = "exp exp2 log log2 sqrt rsqrt erf floor ceil sin cos".split()
LIBDEVICE = "expm1 log1p log10 trunc tan asin acos atan sinh cosh tanh asinh acosh atanh erfinv lgamma".split()
RENAMED = {"rint": "nearbyint", "round_half_away": "round", "logb": "ilogb", "bessel_i0": "cyl_bessel_i0"}
BY_SYMBOL = {"add": "+", "sub": "-", "mul": "*", "rem": "%"}
ON_BITS = {"and": "&", "or": "|", "xor": "^", "shl": "<<", "shr": ">>", "div": "//"}
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


def expressions():
    """Each op with its expression, the types to try, and the kinds of its operands, as in the table."""
    for fn in (*MATH, *LIBDEVICE, *RENAMED):
        yield fn, f"{'tl' if fn in MATH else 'libdevice'}.{RENAMED.get(fn, fn)}(a)", FLOATS, "t"
    yield "abs", "tl.abs(a)", FLOATS + SIGNED, "t"
    yield "not", "~a", [*SIGNED, "bool"], "t"
    for target in (*FLOATS, *SIGNED, *OTHERS):
        yield f"to_{target}", f"a.to(tl.{target})", sorted({*FLOATS, *SIGNED, *OTHERS, "bool"} - {target}), "t"
    for fn, symbol in BY_SYMBOL.items():
        yield fn, f"a {symbol} b", FLOATS + SIGNED, "tt ts tc" + " st ct" * (fn in ("sub", "rem"))
    for fn, symbol in ON_BITS.items():
        yield fn, f"a {symbol} b", [*SIGNED, "uint32"], "tt ts tc st"
    for fn in ("and", "or", "xor"):
        yield fn, f"a {ON_BITS[fn]} b", ["bool"], "tt ts"
    for fn, symbol in COMPARISONS.items():
        yield fn, f"a {symbol} b", FLOATS + SIGNED, "tt ts tc tz"
    for fn in ("max", "min"):
        yield fn, f"tl.{fn}imum(a, b, tl.PropagateNan.ALL)", FLOATS[:2] + SIGNED, "tt ts tc"
        yield f"f{fn}", f"tl.{fn}imum(a, b)", FLOATS[:2], "tt ts tc"
    yield "div", "tl.fdiv(a, b)", FLOATS, "tt ts tc st ct"
    for fn in ("pow", "hypot", "copysign", "nextafter"):
        yield fn, f"libdevice.{fn}(a, b)", FLOATS, "tt ts"
    yield "mul_high", "tl.umulhi(a, b)", ["int32", "uint32"], "tt ts tc"
    yield "fma", "tl.fma(a, b, c)", FLOATS, "ttt"
    yield "select", "tl.where(a, b, c)", FLOATS + SIGNED, "ttt tts tst tss ttc tct tcc stt"
    yield "select", "tl.where(a, b, c)", ["bool"], "ttt"


def probe(op, expression, dtype, kinds):
    """A bool comes from a comparison and goes to a selection, which `dataflow` takes off again."""
    lines, types = ["i = tl.arange(0, B)"], [dtype] * len(kinds)
    types[0] = "bool" if op == "select" else dtype
    for k, (name, kind, own) in enumerate(zip("abc", kinds, types, strict=False)):
        place = f"{2 * k * LANES}" + " + i" * (kind == "t")
        loaded = f"tl.load(q + {place}) < tl.load(q + {LANES} + {place})"
        loaded = loaded if own == "bool" else f"tl.load(p + {place})"
        constant = f"tl.full((B,), {0 if kind == 'z' else 3 + k}, tl.{own.replace('bool', 'int1')})"
        lines.append(f"{name} = {loaded if kind in 'ts' else constant}")
    gives_bool = op in COMPARISONS or (dtype == "bool" and not op.startswith("to_"))
    lines.append(f"tl.store(r + i, {f'tl.where({expression}, 1.0, 2.0)' if gives_bool else expression})")
    source = "import triton, triton.language as tl\nfrom triton.language.extra.cann import libdevice\n"
    source += "@triton.jit\ndef kernel(p, q, r, B: tl.constexpr):\n" + "".join(f"    {line}\n" for line in lines)
    stored = "float32" if gives_bool else op.removeprefix("to_") if op.startswith("to_") else dtype
    text = oracle.output(launches.call_of(source, (dtype.replace("bool", "float32"), "float32", stored), LANES))
    if "External hivmc run fails" not in text:
        return None
    return dataflow(instructions(text.rpartition("// -----// IR Dump")[2]), kinds, types, gives_bool)


@attrs.define(eq=False)
class Instruction:
    name: str
    bits: int
    reads: list
    scratch: int = 0
    scalars: tuple = ()
    """The values of those that are constants, and None for the others."""


VIEWS = r"memref\.(?:subview|collapse_shape|expand_shape|\w*cast|view|extract_strided_metadata)|hivm\.hir\.bitcast"


def instructions(ir):
    """Those on whole tiles, in order. A loop over lanes counts as one."""
    sizes, views, constants, writers, found, lanes_read = {}, {}, {}, {}, [], []

    def operands(line, group):
        names = re.search(rf"\b{group}\((.*?) :", line)
        return [views.get(name, name) for name in re.findall(r"%[\w-]+", names[1])] if names else []

    def is_tile(name):
        return name in sizes and sizes[name][0] >= LANES

    for line in map(str.strip, ir.splitlines()):
        if match := re.match(r"(%[\w-]+) = memref.alloc\(.*memref<((?:\d+x)*)[a-z]+(\d+)", line):
            sizes[match[1]] = math.prod(map(int, match[2].split("x")[:-1])), int(match[3])
        elif match := re.match(rf"(%[\w-]+).* = (?:{VIEWS}) (%[\w-]+)", line):
            views[match[1]] = views.get(match[2], match[2])
        elif match := re.match(r"(%[\w-]+) = arith.constant (-?[\d.]+(?:e[+-]\d+)?) ", line):
            constants[match[1]] = float(match[2])
        elif match := re.search(r"memref.(load|store) (?:%[\w-]+, )?(%[\w-]+)\[", line):
            if is_tile(name := views.get(match[2], match[2])) and match[1] == "load":
                lanes_read += [writers[name]] if name in writers else []
            elif is_tile(name):
                found.append(Instruction("loop", sizes[name][1], list(dict.fromkeys(lanes_read))))
                writers[name], lanes_read = found[-1], []
        elif match := re.match(r"hivm.hir.v?(\w+)", line):
            ins, outs = operands(line, "ins"), list(filter(is_tile, operands(line, "outs")))
            if outs or match[1] == "store":
                extra = (sizes[name] for name in operands(line, "temp_buffer"))
                reads = [writers[name] for name in ins if name in writers]
                scalars = tuple(constants.get(name) for name in ins if name not in writers)
                scratch = sum(lanes * bits // 8 for lanes, bits in extra)
                found.append(Instruction(match[1], sizes[outs[-1]][1] if outs else 0, reads, scratch, scalars))
                writers |= dict.fromkeys(outs, found[-1])
    return found


def dataflow(found, kinds, types, gives_bool):
    """The text of a row's steps."""
    loads = [each for each in found if each.name == "load"]
    before_loads, names = found[: found.index(loads[0])], {}
    for name, kind, own in zip("abc", kinds, types, strict=False):
        if kind == "t":
            load, loads = loads[0], loads[1 + (own == "bool") :]
            names[next(each for each in found if load in each.reads) if own == "bool" else load] = name
    (result,) = found[-1].reads
    needed = [result.reads[0] if gives_bool else result]
    for each in needed:
        needed += (read for read in each.reads if read not in needed and each not in names)
    steps = _without_chains([each for each in found if each in needed and each not in names])
    words = []
    for step in steps:
        names[step], name, reads = str(len(words)), step.name, [names[read] for read in dict.fromkeys(step.reads)]
        if name == "brc":
            value = step.scalars[0]
            wanted = {None: "s", 0: "z"}.get(value, "c")
            own = [n for k, n in enumerate("abc"[: len(kinds)]) if kinds[k] == wanted and value in (None, 0, 3 + k)]
            name, reads = ("splat", own[:1]) if own and (value is None or step in before_loads) else ("fill", [])
        words.append(f"{name}.{step.bits}({','.join(reads)})" + f"+{step.scratch}" * bool(step.scratch))
    return " ".join(words)


def _without_chains(steps):
    """A step that overwrites one tile, and frees no other, changes nothing in memory. Conversions are shared."""
    for step in steps[:-1]:
        later = steps[steps.index(step) + 1 :]
        dying = set(step.reads) - {read for each in later for read in each.reads}
        if len(dying) != 1 or step.name not in IN_PLACE or step.scratch:
            continue
        (old,) = dying
        is_own = old in steps and old.name != "brc" and (old.name != "cast" or old.reads[0] in steps)
        if is_own and old.bits == step.bits and all(read in steps for read in step.reads):
            steps.remove(step)
            for each in later:
                each.reads = [old if read is step else read for read in each.reads]
    return steps


def table():
    """The rows, but for those that a look-up would arrive at anyway."""
    known, rows = {}, collections.defaultdict(list)
    for op, expression, dtypes, patterns in expressions():
        for dtype, kinds in itertools.product(dtypes, patterns.split()):
            if steps := probe(op, expression, dtype, kinds):
                (recipe,) = (row := recipes.parse([f"{op} | {dtype} | {kinds} | {steps}"])).values()
                if _in_memory(recipe) != _in_memory(recipes.recipe_for(known, op, dtype, kinds, recipe[-1].bits)):
                    known |= row
                    rows[op, dtype, steps].append(kinds)
    merged = collections.defaultdict(list)
    for (op, dtype, steps), kinds in rows.items():
        merged[op, " ".join(kinds), steps].append(dtype)
    return [f"{op} | {' '.join(dtypes)} | {kinds} | {steps}\n" for (op, kinds, steps), dtypes in merged.items()]


def _in_memory(recipe):
    """Without the names that make no difference."""

    def kind(step):
        is_alike = step.name in (BROADCASTING if len(step.reads) > 1 else IN_PLACE)
        return "add" if is_alike and len(recipe) == 1 and not step.scratch else step.name

    return [(kind(step), step.bits, sorted(step.reads), step.scratch) for step in recipe]


def main(python):
    (compiler,) = pathlib.Path(python).absolute().parents[1].glob("lib/*/site-packages/*/bin/bishengir-compile")
    with tempfile.TemporaryDirectory() as folder:
        printing = pathlib.Path(folder, "printing")
        flags = "--mlir-print-ir-before=hivm-plan-memory --mlir-disable-threading"
        printing.write_text(f'#!/bin/sh\nexec {shlex.quote(str(compiler))} "$@" {flags}\n')
        printing.chmod(0o755)
        with ascendcore.use(toolchain_python=python, toolchain_compiler=str(printing)):
            rows = table()
    header = [line for line in recipes.TABLE.read_text().splitlines(keepends=True) if line.startswith("#")]
    recipes.TABLE.write_text("".join(header + rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
