"""What would be slow on the device, as far as counts can tell."""

import collections
import numbers
import os
from collections.abc import Iterator, Mapping

from ascendcore import ops
from ascendcore.backend import Call, Launch
from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import Kernel, Op, Trait
from ascendcore_numpy.explain.arithmetic import is_authors_tile
from ascendcore_numpy.explain.costs import Fill

_MANY_VALUES = 8
_MANY_PROGRAMS_PER_CORE = 32
_FEW_CORES = 1 / 4
_BLOCK_BYTES = 32
_MANY_ROWS = 16
_LARGE_TILE = 256
_MOSTLY_EMPTY = 0.4


def cores_for(kernel: Kernel, launch: Launch) -> int:
    """How many programs run at once. A block that multiplies matrices takes a cube core, with its vector cores."""
    chip, sharers = launch.settings.chip, launch.call.programs_per_block if launch.call else 1
    multiplies = any(op.spec is ops.dot for op in kernel.body.walk())
    return chip.cube_cores * sharers if multiplies else chip.vector_cores


class Compilations:
    """The values that were compiled into the specialisations of one kernel."""

    def __init__(self) -> None:
        self._values: dict[str, dict[object, None]] = collections.defaultdict(dict)

    def note(self, kernel: Kernel, call: Call) -> Iterator[Diagnostic]:
        """Powers of two are few, and are how a size is meant to be compiled in. They do not count."""
        run_time = {kernel.names.get(param) for param in kernel.body.params}
        for name, value in call.arguments.items():
            if call.dialect == "pypto" and hasattr(value, "shape"):
                what, value, hint = f"the shape of {name!r}", list(value.shape), "mark that axis pypto.DYNAMIC"
            elif name not in run_time and _is_odd_number(value := getattr(value, "value", value)):
                what, hint = repr(name), f"pass {name} as a plain argument, or round it up to a power of two and mask"
            else:
                continue
            (values := self._values[name])[str(value)] = None
            if len(values) == _MANY_VALUES:
                text = f"{what} is compiled in and has had {_MANY_VALUES} values, so the device compiles each time"
                seen = f"the values so far: {', '.join(map(str, values))}"
                yield Diagnostic("recompiled", text, kernel.location, hint, details=(seen,))


def _is_odd_number(value: object) -> bool:
    if isinstance(value, numbers.Integral):
        return int(value).bit_count() > 1
    return isinstance(value, numbers.Real)


def grid_size(kernel: Kernel, launch: Launch, cores: int, bytes_moved: int) -> Iterator[Diagnostic]:
    """A small grid matters only if each program has more data than its memory holds at once."""
    if launch.call is None or launch.call.dialect == "pypto":  # its runtime spreads the work itself
        return
    programs, chip = launch.programs, launch.settings.chip
    has = f"this launch has {programs} program{'s' * (programs != 1)} for the {cores} cores of {chip.name}"
    if programs > _MANY_PROGRAMS_PER_CORE * cores and os.environ.get("TRITON_ALL_BLOCKS_PARALLEL") != "1":
        text = f"{has}, so they are handed out in {-(-programs // cores)} rounds"
        hint = f"launch {cores} programs that each loop over their share"
        hint += ", or set TRITON_ALL_BLOCKS_PARALLEL=1" * (launch.call.dialect == "triton")
        yield Diagnostic("grid-size", text, kernel.location, hint)
    elif programs <= _FEW_CORES * cores and bytes_moved > programs * chip.ub:
        text = f"{has}, and each moves {bytes_moved // programs} bytes while {cores - programs} cores are idle"
        yield Diagnostic("grid-size", text, kernel.location, f"split the work among {cores} programs")


def narrow_rows(kernel: Kernel) -> Iterator[Diagnostic]:
    """Only the first access of each kernel is named, since the others mostly share its shape."""
    for op in kernel.body.walk():
        shape = [extent for extent in op.args["offsets"].shape if extent > 1] if op.has(Trait.ACCESS) else []
        if len(shape) > 1 and (rows := op.args["offsets"].size // shape[-1]) >= _MANY_ROWS:
            used = shape[-1] * op.args["buffer"].dtype.pointee.size
            if used < _BLOCK_BYTES / 2:
                text = f"each of this tile's {rows} rows has {used} bytes, which the device pads to {_BLOCK_BYTES}"
                hint = "put a longer axis last, or move the rows as one flat range"
                yield Diagnostic("wasted-padding", text, op.location, hint)
                return


def empty_tiles(fills: Mapping[Op, Fill]) -> Iterator[Diagnostic]:
    """Only the access with the most lanes to spare is named. One that is masked off as a whole is a branch."""
    sparse = {
        op: fill
        for op, fill in fills.items()
        if 0 < fill.live < _MOSTLY_EMPTY * fill.lanes and op.args["offsets"].size >= _LARGE_TILE and is_authors_tile(op)
    }
    if sparse:
        op, fill = max(sparse.items(), key=lambda pair: pair[1].lanes - pair[1].live)
        tile = list(op.args["offsets"].shape)
        text = f"only {fill.live} of {fill.lanes} lanes are live in these tiles of {tile}"
        why = "the masked-off lanes still take on-chip memory, and are computed on"
        yield Diagnostic("wasted-padding", text, op.location, "use a block that fits the data", details=(why,))
