"""What Triton-Ascend refuses to compile. Such kernels still run here, and `check` reports them.

The rows for 3.2, and for the compiler behind both versions, are confirmed by the labelled cases in the tests.
What `latest` takes in its own front end is read from its source.
"""

import functools
from collections.abc import Callable, Iterator

import attrs

from ascendcore import ops
from ascendcore.diagnostics import Location
from ascendcore.ir import DType, Kernel, Op, Trait, Value, dtypes
from ascendcore.ir.builder import current
from ascendcore.passes.device import Limitation
from ascendcore.passes.forms import Form, Forms
from ascendcore.passes.spacing import Spacing


def _named(names: str) -> tuple[DType, ...]:
    return tuple(dtypes.BY_NAME[name] for name in names.split())


@attrs.frozen
class Rule:
    types: tuple[DType, ...] = attrs.field(converter=_named)
    """The element types that are refused. A construct has none."""
    hint: str
    families: tuple[str, ...] = ()
    """Empty stands for all."""
    toolchain: str | None = None
    """None stands for both."""
    needs_chip: bool = False
    """Whether it counts only once the user names a chip, since the kernel may be meant for A5 or be a reference."""


_BEFORE_A5 = ("A2", "A3", "310B")
_WIDE_UNSIGNED = "uint16 uint32 uint64"
_NUMBERS = f"int8 int16 int32 int64 uint8 {_WIDE_UNSIGNED} float16 bfloat16 float32"
_FLOAT8 = "float8_e4m3fn float8_e5m2"
_SIGNED = "convert to a signed type first"
_INT32 = "convert with .to(tl.int32) first"
_FLOAT32 = "convert with .to(tl.float32) first"
_CONSTEXPR = "write NAME = tl.constexpr(...), or pass it as an argument"
_BRANCH = "load from each under a mask or an `if`, and choose between the values"

RULES: dict[str, tuple[Rule, ...]] = {
    "a value": (
        Rule("float64", "compute in float32"),
        Rule(_FLOAT8, "compute in float32, or name an A5 chip", _BEFORE_A5),
        Rule(_FLOAT8, "use a later Triton-Ascend", ("A5",), "3.2"),
    ),
    "an array": (
        Rule("float64", "pass float32", needs_chip=True),
        Rule(_FLOAT8, "pass float32, or name an A5 chip", _BEFORE_A5, needs_chip=True),
        Rule(_FLOAT8, "use a later Triton-Ascend", ("A5",), "3.2"),
    ),
    # Ops on tiles. The same on scalars is taken.
    "a division or remainder": (Rule(_WIDE_UNSIGNED, _SIGNED, _BEFORE_A5),),
    "an ordering comparison": (Rule(f"bool {_WIDE_UNSIGNED}", _SIGNED, _BEFORE_A5),),
    "a sum": (Rule("bool", _INT32, _BEFORE_A5),),
    "a difference or shift": (Rule("bool", _INT32),),
    "a reduction by max or min": (Rule(_WIDE_UNSIGNED, _SIGNED, _BEFORE_A5),),
    "argmax or argmin": (
        Rule(f"bool {_WIDE_UNSIGNED}", _SIGNED, _BEFORE_A5),
        Rule(f"bool {_NUMBERS}", "use a later Triton-Ascend", ("A5",), "3.2"),
    ),
    "cumsum": (Rule("bool", _INT32, _BEFORE_A5, "3.2"),),
    "cumprod": (Rule("bool", _INT32, _BEFORE_A5),),
    "associative_scan": (Rule("bool bfloat16", _FLOAT32, _BEFORE_A5),),
    "flip": (Rule("bool", _INT32),),
    "gather": (Rule(f"bool int16 int32 int64 uint8 {_WIDE_UNSIGNED}", "bitcast to a float type and back"),),
    "sort": (
        Rule(f"bool uint8 {_WIDE_UNSIGNED}", _FLOAT32),
        Rule("int32 int64", _FLOAT32, _BEFORE_A5, needs_chip=True),
    ),
    "histogram": (Rule("bool int8 int16 uint8 uint16", _INT32),),
    "atomic_max or atomic_min": (Rule("uint16 uint32", "use an array of a signed type", _BEFORE_A5),),
    "a conversion to float16": (Rule("uint16 uint64", _SIGNED, _BEFORE_A5),),
    "a conversion to bfloat16": (Rule(_WIDE_UNSIGNED, _SIGNED, _BEFORE_A5),),
    "a conversion to float32": (Rule(_WIDE_UNSIGNED, _SIGNED, _BEFORE_A5),),
    "a conversion to uint16": (Rule("float16 bfloat16 float32", _SIGNED, _BEFORE_A5),),
    "a conversion to uint32": (Rule("float16 bfloat16 float32", _SIGNED, _BEFORE_A5),),
    "a conversion to uint64": (Rule("float16 bfloat16 float32", _SIGNED, _BEFORE_A5),),
    # The front end's own checks of types, which hold for scalars too.
    "atomic_cas": (
        Rule(_WIDE_UNSIGNED, "use an array of a signed type", _BEFORE_A5),
        Rule(_WIDE_UNSIGNED, "use an array of a signed type", ("A5",), "3.2"),
    ),
    "maximum or minimum": (Rule("bool", _INT32, toolchain="3.2"),),
    "umulhi": (Rule("int64 uint64", "work on 32-bit halves", toolchain="3.2"),),
    "an offset of random numbers": (Rule("int64 uint64", _INT32, toolchain="3.2"),),
    "an offset of a block pointer": (
        Rule("int64", "convert it with .to(tl.int32), and add what is larger to the base"),
        Rule(f"bool int8 int16 uint8 {_WIDE_UNSIGNED}", _INT32, toolchain="3.2"),
    ),
    'input_precision="hf32"': (Rule("int8 float16 bfloat16", "leave it out", toolchain="3.2"),),
    # Constructs.
    "allow_tf32=True": (Rule("", 'write input_precision="hf32"'),),
    "allow_tf32 beside input_precision": (Rule("", "leave allow_tf32 out"),),
    'input_precision="tf32"': (Rule("", 'write "hf32"', toolchain="3.2"),),
    "dtype= in a sum or cumsum": (Rule("", "convert the tile first", toolchain="3.2"),),
    "the cache_modifier {!r} on a load": (Rule("", 'a load takes ".ca", ".cg" and ".cv"'),),
    "the cache_modifier {!r} on a store": (Rule("", 'a store takes ".wb", ".cg", ".cs" and ".wt"'),),
    "the eviction_policy {!r}": (Rule("", 'there are "evict_first" and "evict_last"'),),
    "a loaded bool, which is int8, as the mask of a store": (Rule("", "write mask != 0"),),
    "a tile as `other`, in a load of one range": (Rule("", "give a number, and then choose with tl.where"),),
    "a pointer that may come from two arrays": (Rule("", _BRANCH),),
    "a cast of a tile of pointers to elements of another size": (Rule("", "cast the base, and then add offsets"),),
    "tl.where of pointers": (Rule("", "choose between offsets, and add the pointer afterwards", toolchain="3.2"),),
    "the plain global {!r}": (Rule("", _CONSTEXPR),),
    "the global {!r}, which is only annotated as a constexpr": (Rule("", _CONSTEXPR, toolchain="latest"),),
    "the plain function {!r}": (Rule("", "decorate it with @triton.jit, or call it outside the kernel"),),
    "the named tuple {!r}": (Rule("", "use a plain tuple", toolchain="3.2"),),
    "Python's {}": (Rule("", "compute it outside the kernel, or use a function of triton.language"),),
    "hasattr": (Rule("", "test it outside the kernel, and pass a constexpr", toolchain="3.2"),),
    "`and` or `or` with three operands": (Rule("", "add parentheses: (a or b) or c", toolchain="3.2"),),
    "a list comprehension": (Rule("", "write its members out", toolchain="3.2"),),
    "the operator `in`": (Rule("", "compare with each member"),),
}

_OF_FUNCTIONS = {
    (ops.binary, "div rem"): "a division or remainder",
    (ops.compare, "lt le gt ge"): "an ordering comparison",
    (ops.reduce, "max min"): "a reduction by max or min",
    (ops.arg_reduce, "max min"): "argmax or argmin",
    (ops.scan, "and"): "cumprod",
    (ops.atomic, "max min"): "atomic_max or atomic_min",
}
_NAMES = {(spec, fn): name for (spec, fns), name in _OF_FUNCTIONS.items() for fn in fns.split()}
_OF_OPS = {ops.scan_with: "associative_scan", ops.flip: "flip", ops.sort: "sort"}


def _limitations(what: str, dtype: DType | None, location: Location, *details: object) -> Iterator[Limitation]:
    for rule in RULES[what]:
        if dtype is None or dtype in rule.types:
            text = f"the device's compiler refuses {what.format(*details)}" + (f" of type {dtype}" if dtype else "")
            yield Limitation(
                "device-differs", text, location, rule.hint,
                families=rule.families, toolchain=rule.toolchain, needs_chip=rule.needs_chip,
            )  # fmt: skip


def note(what: str, dtype: DType | None = None, *, naming: object = None) -> None:
    """For what the IR will not show: the line that is being built has a row of `RULES`, on elements of `dtype`."""
    builder = current()
    builder.notes += _limitations(what, dtype, builder.location, naming)


def with_refusals(kernel: Kernel) -> Kernel:
    """`kernel`, with a note for each op that is refused. A type that the chip lacks is noted where it first shows."""
    forms, found, seen_types = Forms(kernel), list[Limitation](), set[DType]()
    spacing = functools.cache(lambda: Spacing(kernel))
    passed = {param.dtype.pointee for param in kernel.body.params}
    for op, is_on_vector_unit in _compiled_ops(kernel):
        if op.spec is not ops.constant and not op.has(Trait.VIEW):
            for dtype in {value.dtype for value in (*op.operands, *op.results)} - seen_types:
                seen_types.add(dtype)
                found += _limitations("an array" if dtype in passed else "a value", dtype, op.location)
        if op.has(Trait.BRANCH) or op.spec is ops.select:
            two_arrays = "a pointer that may come from two arrays"
            found += _limitations(two_arrays, None, op.location) if any(r.dtype.pointee for r in op.results) else ()
        elif op.spec is ops.load and _fills_a_copy_from_a_tile(op, forms, spacing):
            found += _limitations("a tile as `other`, in a load of one range", None, op.location)
        elif is_on_vector_unit and (what := _name(op)):
            tile = op.args["tile"] if op.spec is ops.atomic else op.operands[0]
            if op.spec is ops.atomic or (tile.size > 1 and not all(map(forms.is_uniform, op.operands))):
                found += _limitations(what, tile.dtype, op.location)
    return attrs.evolve(kernel, notes=tuple(dict.fromkeys((*kernel.notes, *found)))) if found else kernel


def _fills_a_copy_from_a_tile(load: Op, forms: Forms, spacing: Callable[[], Spacing]) -> bool:
    mask, other = load.args["mask"], load.args["other"]
    if other is None or other.size == 1 or forms.is_uniform(other) or forms[mask] is not Form.RANGE:
        return False
    return not spacing()[load.args["offsets"]].uneven


def _name(op: Op) -> str | None:
    if op.spec is ops.cast:
        return name if (name := f"a conversion to {op.result.dtype}") in RULES else None
    return _OF_OPS.get(op.spec) or _NAMES.get((op.spec, op.args.get("fn", "")))


def _compiled_ops(kernel: Kernel) -> list[tuple[Op, bool]]:
    """The ops that are not dead, each with whether it makes more than the mask of a store, which may be scalar code."""
    live, data, found = set[Value](), set[Value](), []

    def visit(op: Op) -> None:
        is_action = op.spec.effects.writes or not op.results
        if not (is_action or op.regions or not live.isdisjoint(op.results)):
            return
        for region in op.regions:
            live.update(region.results)
            data.update(region.results)
            for inner in reversed(region.ops):
                visit(inner)
        live.update(op.operands)
        is_data = bool(is_action or not op.has(Trait.ELEMENTWISE | Trait.VIEW) or op.result in data)
        data.update(set(op.operands) - {op.args["mask"] if op.spec is ops.store else None} if is_data else ())
        found.append((op, is_data))

    for op in reversed(kernel.body.ops):
        visit(op)
    return found[::-1]
