"""The C++ function that is being written: its statements, its scratch memory and the faults that it can report."""

import contextlib
import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import attrs

from ascendcore.backend import Context, Core, Launch, Walker, implements
from ascendcore.diagnostics import Diagnostic, Refusal
from ascendcore.ir import DType, Shape, Value
from ascendcore_codegen.cpp.code import Code, comment
from ascendcore_codegen.cpp.forecast import SAFE_OPS, following
from ascendcore_codegen.cpp.lookahead import STRIP, Lookaheads
from ascendcore_codegen.cpp.pieces import Pieces
from ascendcore_codegen.cpp.readers import Readers
from ascendcore_codegen.cpp.syntax import ZERO, Expr, call, infix, size_of, type_name
from ascendcore_codegen.cpp.tiles import Index, Layout, Tile, packed_strides

MAX_SCRATCH_BYTES = 2 << 30
_ALIGNMENT = 64
_LONG_KERNEL = 400
_RECOMPUTED_COST = 3  # up to this, computing a lane again is cheaper than storing and loading it
_MAX_COST, _MAX_DEPTH = 200, 40  # keep expressions, and the recursion that writes them, in bounds

hook = implements("cpp")


@attrs.frozen
class Site:
    """A place that can fault. The C++ reports its number and `values` integers, from which `explain` words it."""

    code: str
    values: int
    explain: Callable[[Launch, Sequence[int]], Diagnostic]


Request: TypeAlias = Callable[[Core, int, int], object]
"""Something that a core asks of the host, given an integer and an address."""


class Function:
    def __init__(self, walker: Walker) -> None:
        self.code = Code(walker.kernel.location)
        self.sites: list[Site] = []
        self.requests: list[Request] = []
        self.outlined: dict[str, str] = {}
        """The name of each function that this one calls, by its text from the parameters on."""
        self.scratch_bytes = 0
        self.work = 0
        """A rough count of the operations written so far."""
        self.is_rare = False
        """Whether short text matters more here than speed, as in a fallback or a quick build."""
        self.innermost_loop: object = None
        self.is_glue = walker.source.graph is not None and sum(1 for _ in walker.kernel.body.walk()) > _LONG_KERNEL
        """Whether it is long and mostly calls the ops on whole tensors, so that optimising it fully does not pay."""
        self.readers = Readers.of(walker.kernel)
        self.factors = self.readers.factors
        self.pieces = Pieces(walker)
        self.lookaheads = Lookaheads()
        self._names = walker.kernel.names
        self._scratch_top = 0

    def apart(self) -> "Function":
        """Another function of the kernel, which has no tiles in scratch and does not use the kernel's names."""
        other = copy.copy(self)
        other.code, other._names = Code(self.code.location), {}
        return other

    def borrowed(self, size: int) -> int:
        """The offset of scratch that the next statement may use."""
        self.scratch_bytes = max(self.scratch_bytes, self._scratch_top + size)
        return self._scratch_top

    def name_of(self, value: Value, otherwise: str = "t") -> str:
        return self._names.get(value, otherwise)

    def site(self, site: Site) -> int:
        self.sites.append(site)
        return len(self.sites) - 1

    def fail(self, site: Site, *values: object) -> None:
        self.code.line(f"if ({call('program.fails', self.site(site), *values)}) return;")

    def request(self, request: Request, value: object = 0, address: object = "nullptr") -> None:
        self.requests.append(request)
        self.code.line(f"if ({call('program.on_request', 'program', len(self.requests) - 1, value, address)}) return;")

    @contextlib.contextmanager
    def block(self, header: str = "", closing: str = "", lane: str | None = None) -> Iterator[None]:
        """A scope whose scratch is free again at its end."""
        top, location = self._scratch_top, self.code.location
        with self.code.block(header, closing, lane):
            yield
        self._scratch_top, self.code.location = top, location

    @contextlib.contextmanager
    def each_lane(self, shape: Shape, *, independent: bool = False) -> Iterator[Index]:
        """Loops over a tile, in row-major order."""
        self.work += math.prod(shape)
        wide = [axis for axis, extent in enumerate(shape) if extent > 1]
        index = [ZERO] * len(shape)
        with contextlib.ExitStack() as loops:
            for axis in wide:
                index[axis] = loops.enter_context(
                    self.loop(0, shape[axis], independent=independent and axis == wide[-1])
                )
            yield tuple(index)

    @contextlib.contextmanager
    def loop(self, start: int | Expr, stop: int | Expr, step: int = 1, *, independent: bool = False) -> Iterator[Expr]:
        with self.code.lane_variable() as name:
            advance = f"++{name}" if step == 1 else f"{name} += {step}"
            pragma = "AC_INDEPENDENT " if independent else ""
            header = f"{pragma}for (i64 {name} = {start}; {name} < {stop}; {advance})"
            with self.block(header, lane=name if independent else None):
                yield Expr(name)

    @contextlib.contextmanager
    def lambda_of_lane(self, header: str, closing: str) -> Iterator[Expr]:
        """The body of a lambda that the runtime calls along a line, as the last argument of the call in `header`.

        The lane comes as two terms. Given their sum, g++ would fill vectors with 64-bit sums before it narrows them.
        """
        with self.code.lane_variable() as first, self.code.lane_variable() as k:  # noqa: SIM117
            with self.block(f"{header}[&](i64 {first}, i64 {k}) AC_INLINED", closing, k):
                yield infix(Expr(first), "+", Expr(k))

    def read_once(self, tile: Tile, index: Index, hint: str) -> Expr:
        """`tile.at(index)`, read before the loop if it is the same all through. A compiler cannot know that it is."""
        code = self.code
        if not (tile.shape and code.is_invariant(" ".join(map(str, index)))):
            return tile.read(index)
        if (name := code.recall((tile, index))) is None:
            with code.hoisted():
                name = self.declare(hint, tile.dtype, tile.at(index)).text
                code.remember((tile, index), name)
        return Expr(name)

    @contextlib.contextmanager
    def rarely(self, header: str) -> Iterator[None]:
        """A block that is compiled apart and not optimised. It cannot assign to outer variables."""
        was_rare, work, self.is_rare = self.is_rare, self.work, True
        with self.block(header):
            with self.block("[=, &program]() AC_RARE", "();"):
                yield
            self.code.line("if (program.stopped) return;")
        self.is_rare, self.work = was_rare, work

    def allocate(self, hint: str, dtype: DType, shape: Shape) -> Tile:
        """A variable, or a packed tile in scratch, that holds nothing yet."""
        name, element = self.code.fresh(hint), type_name(dtype)
        if not shape:
            self.code.line(f"{element} {name};")
            return Tile.scalar(dtype, Expr(name))
        self.code.line(f"{element}* {name} = program.tile<{element}>({self._scratch_top});")
        # The spare line keeps tiles whose size is a power of two from competing for the same cache sets.
        self._scratch_top += (-(-math.prod(shape) * size_of(dtype) // _ALIGNMENT) + 1) * _ALIGNMENT
        self.scratch_bytes = max(self.scratch_bytes, self._scratch_top)
        if self.scratch_bytes > MAX_SCRATCH_BYTES:
            text = f"one program's tiles need more than {MAX_SCRATCH_BYTES >> 30} GiB on backend 'cpp'"
            raise Refusal(text, code="unsupported", hint="use smaller tiles, or a run-time loop").at(self.code.location)
        return Tile.stored(dtype, shape, Layout(name, packed_strides(shape)))

    def assign(self, target: Tile, source: Tile) -> None:
        """`target` must be a variable, or memory of which `source` reads only the same lane."""
        is_long_line = len(source.shape) == 1 and source.shape[0] % STRIP == 0
        if is_long_line and self.lookaheads.pay_at(source.cost):
            with self.in_strips(target.shape[0], STRIP, source.cost) as (lane, _):
                self.code.line(f"{target.at((lane,))} = {source.at((lane,))};")
        else:
            with self.each_lane(target.shape, independent=True) as index:
                self.code.line(f"{target.at(index)} = {source.at(index)};")

    @contextlib.contextmanager
    def in_strips(self, extent: int, width: int, cost: int) -> Iterator[tuple[Expr, Expr]]:
        """Loops along a line, with prefetches between its strips. Gives the lane, and its place in the strip."""
        self.work += extent
        with self.loop(0, extent, width) as first:
            self.lookaheads.advance(self.code, width, cost)
            with self.loop(0, width, independent=True) as k:
                yield infix(first, "+", k), k

    def declare(self, hint: str, dtype: DType, expr: Expr, note: str = "") -> Expr:
        name = self.code.fresh(hint)
        self.code.line(f"const {type_name(dtype)} {name} = {expr};{f'  {comment(note)}' if note else ''}")
        return Expr(name)

    def copy(self, tile: Tile, hint: str = "t") -> Tile:
        if not tile.shape:
            return Tile.scalar(tile.dtype, self.declare(hint, tile.dtype, tile.expr))
        copied = self.allocate(hint, tile.dtype, tile.shape)
        self.assign(copied, tile)
        return copied

    def packed(self, tile: Tile, hint: str = "t") -> Tile:
        return tile if tile.is_packed else self.copy(tile, hint)

    def in_rows(self, tile: Tile, hint: str = "t") -> Tile:
        """`tile` in memory, with its last axis contiguous."""
        return tile if tile.layout and tile.layout.strides[-1] == 1 else self.copy(tile, hint)

    def cheap(self, tile: Tile, hint: str = "t") -> Tile:
        """`tile` in a form that may be read many times."""
        return self.copy(tile, hint) if tile.cost > (_RECOMPUTED_COST if tile.shape else 0) else tile


Ctx: TypeAlias = Context[Function]


def begin(ctx: Ctx) -> Function:
    """Every hook that writes statements starts with this, so that they cite its line."""
    ctx.state.code.location = ctx.location
    return ctx.state


def owned(ctx: Ctx, value: Value, tile: Tile) -> Tile:
    """`tile`, whose memory was allocated for `value` alone."""
    return attrs.evolve(tile, is_private=not ctx.walker.liveness.is_reused(value))


def define(ctx: Ctx, tile: Tile) -> Tile:
    """Make a lazy `tile` the op's result: fused into its reader if it has one, and otherwise computed here."""
    function, result = begin(ctx), ctx.op.result
    name = function.name_of(result, "")
    if tile.cost > _MAX_COST or tile.depth > _MAX_DEPTH or (name and not tile.shape):
        return function.copy(tile, name)
    if result in function.factors and not tile.layout:  # not at its product, which may be inside a loop
        return function.copy(tile, name)
    is_reused = ctx.walker.liveness.is_reused(result) and result not in function.pieces.only_addresses
    if is_reused and (cheap := function.cheap(tile, name)) is not tile:
        return cheap
    if not name or not tile.cost:
        return tile
    code, note = function.code, function.code.cite(ctx.location)

    def named_lane(index: Index) -> Expr:
        if (variable := code.recall((tile, index))) is None:
            variable = function.declare(name, tile.dtype, tile.at(index), note).text
            code.remember((tile, index), variable)
        return Expr(variable)

    return attrs.evolve(tile, at=named_lane)


def lanewise(ctx: Ctx, lane: Callable[..., Expr], *operands: Tile, cost: int = 1) -> Tile:
    """The result of an op that computes each lane as `lane(*the operands' lanes)`."""
    result = ctx.op.result
    cost += sum(operand.cost for operand in operands)
    depth = 1 + max(operand.depth for operand in operands)
    repeats = frozenset.intersection(*(operand.repeats_along for operand in operands))

    def at(index: Index) -> Expr:
        return lane(*(each.read(index) for each in operands))

    tile = define(ctx, Tile(result.dtype, result.shape, at, cost, depth, repeats_along=repeats))
    is_forecast = ctx.op.spec in SAFE_OPS and not tile.shape
    return following(ctx.state.innermost_loop, tile, lane, operands) if is_forecast else tile
