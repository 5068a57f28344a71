"""Copies of a slice of an array, which is runs of whole blocks with gaps on each axis."""

import functools
import math
import operator
from collections.abc import Callable

from ascendcore.diagnostics import require
from ascendcore.ir import Values, dtypes, op
from ascendcore.ops.instructions.copies import ROUTES, each_tile
from ascendcore.ops.instructions.handles import BLOCK_BYTES, MAX_BYTES, Global, Local, is_local, memory_of, require_same
from ascendcore.ops.instructions.numbers import Num, demand, fields_in_range, num
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.repeats import MAX_STRIDE
from ascendcore.ops.instructions.sync import use_pipe

_SLICE_FIELDS = ("start_index", "end_index", "stride", "burst_len", "shape_value")
_MAX_AXES = 8


@op(reads=("src",), writes=("dst",), observable=True)
def copy_slices(
    dst: Global | Local, src: Global | Local, targets: Values, sources: Values, combine: str | None
) -> None:
    """Copies a slice of an array to one of as many elements, between global memory and the unified buffer.

    Each slice has five numbers for each axis, from the innermost: its first and its last index, the gap between two
    runs, the length of a run, and the axis's extent. A run counts blocks on the innermost axis, and is 1 on the others.
    """
    require_same(dst, src)
    require({memory_of(dst), memory_of(src)} == {"GM", "UB"}, "slices go between global memory and the unified buffer")
    axes = len(targets) // len(_SLICE_FIELDS)
    require(len(targets) == len(sources) and 0 < axes <= _MAX_AXES, f"both slices need the same 1 to {_MAX_AXES} axes")


def _runs_of(name: str, tensor: Values, fields: Values) -> tuple[Operand, Num, Num, Callable[[Num], Num]]:
    """The operand, the number of its runs and their length, and where each starts."""
    operand, axes, pitch = Operand.of(name, tensor), [], num(1)
    for first in range(0, len(fields), len(_SLICE_FIELDS)):
        limits = dict.fromkeys(_SLICE_FIELDS, (0, dtypes.int32.max)) | {"burst_len": (1, 1 if first else MAX_STRIDE)}
        start, last, gap, run, extent = fields_in_range(fields[first : first + len(_SLICE_FIELDS)], **limits)
        run *= 1 if first else operand.block
        span, text = (
            last - start + 1 + gap,
            f"a slice of {name} from {{}} to {{}} is not whole runs of {{}} with gaps of {{}}",
        )
        demand((span > gap) & (span % (run + gap)).eq(0), "bad-operand", text, start, last, run, gap)
        demand(last <= extent, "bad-operand", f"a slice of {name} ends at {{}} on an axis of {{}}", last, extent)
        axes.append((start * pitch, (run + gap) * pitch, (span // (run + gap)).max(1), run))
        pitch *= extent

    def start_of(number: Num) -> Num:
        place = num(0)
        for start, step, count, _ in axes:
            place, number = place + start + number % count * step, number // count
        return place

    total, length = math.prod((axis[2] for axis in axes), start=num(1)), axes[0][3]
    if is_local(tensor):
        is_aligned = functools.reduce(
            operator.and_,
            (
                (start % operand.block).eq(0) & (count.eq(1) | (step % operand.block).eq(0))
                for start, step, count, _ in axes
            ),
        )
        demand(is_aligned, "misaligned", f"each run of {name} must start at a multiple of {BLOCK_BYTES} bytes")
    return operand.checked(start_of(total - 1) + length), total, length, start_of


@copy_slices.default
def _copy_runs(dst: Global | Local, src: Global | Local, targets: Values, sources: Values, combine: str | None) -> None:
    use_pipe(ROUTES[memory_of(src), memory_of(dst)])
    target, count, length, to = _runs_of("dst", dst, targets)
    source, given, each, origin = _runs_of("src", src, sources)
    text = "dst has {} runs of {} elements, and src has {} of {}"
    demand(count.eq(given) & length.eq(each), "bad-operand", text, count, length, given, each)

    def visit(run: Num, column: Num, live: Num) -> None:
        target.store(to(run) + column, source.load(origin(run) + column, live), live, combine)

    each_tile(count.min(given).min(MAX_BYTES), length.min(each), visit)
