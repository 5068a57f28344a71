"""What the ops on whole tensors share: operands that are checked once, and loops with run-time extents."""

import contextlib
import functools
from collections.abc import Iterator, Sequence

from ascendcore.backend import Launch, faults
from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import Shape, dtypes
from ascendcore_codegen.cpp.function import Ctx, Site, begin
from ascendcore_codegen.cpp.outlining import Outline
from ascendcore_codegen.cpp.syntax import ZERO, Expr, call, infix, type_name
from ascendcore_codegen.cpp.tiles import Index, Layout, Tile

ONE = Tile(dtypes.int64, (), lambda _: Expr("1"), constant=1)

Tiles = Sequence[Tile]


class Sweep(Outline):
    """The function for one op. Its last operand is the one that it writes."""

    def __init__(self, ctx: Ctx, extents: Tiles, expected: Shape) -> None:
        super().__init__(caller := begin(ctx))
        op = ctx.op

        def outside(launch: Launch, at: Sequence[int], *, is_written: bool) -> Diagnostic:
            return faults.outside_operand(op, launch.buffers[at[0]], at[1], is_written)

        first = caller.site(Site("out-of-bounds", 2, functools.partial(outside, is_written=False)))
        caller.site(Site("out-of-bounds", 2, functools.partial(outside, is_written=True)))
        caller.site(Site("bad-operand", 2, lambda launch, at: faults.read_only(op, launch.buffers[at[0]])))
        self._site, self._name = self.passed("int", "site", first), op.name
        # The factors of an unroll_list differ in the first extent, and can share their code if that is passed.
        self.extents = [self.parameter(each, "extent", keeps_constant=axis > 0) for axis, each in enumerate(extents)]
        self.axes = sorted(range(len(extents)), key=lambda axis: expected[axis] != 1)
        """In the order of their loops: those that are likely to have one position come first."""
        self._expected = expected
        self._operands: list[tuple[Tile, Tile, Tiles, Tiles, Layout]] = []

    def operand(self, buffer: Tile, layout: Tiles, extents: Tiles | None = None) -> Layout:
        buffer = self.parameter(buffer, "buffer", keeps_constant=False)
        base = self.parameter(layout[0], "base", keeps_constant=False)
        strides = [self.parameter(stride, "stride") for stride in layout[1:]]
        steps = tuple(str(each.expr) if each.constant is None else int(each.constant) for each in strides)
        memory = Layout(self.function.code.fresh("tensor"), steps)
        self._operands.append((buffer, base, extents or self.extents, strides, memory))
        return memory

    @contextlib.contextmanager
    def body(self) -> Iterator[None]:
        """What is written here runs if the result has elements, and all operands are inside their storages."""
        code, written = self.function.code, self._operands[-1]
        with self.called(self._name):
            code.line(f"if ({' || '.join(f'{extent.expr} <= 0' for extent in written[2])}) return;")
            for operand in self._operands:
                buffer, base, extents, strides, memory = operand
                axes = ", ".join(f"{{{n.expr}, {step.expr}}}" for n, step in zip(extents, strides, strict=True))
                use = "ac::stored" if operand is written else "ac::loaded"
                check = call("ac::is_usable", "program", self._site, use, buffer.expr, base.expr, f"{{{axes}}}")
                code.line(f"if (!{check}) return;")
                assert buffer.dtype.pointee
                element = type_name(buffer.dtype.pointee)
                code.line(f"{element}* const {memory.pointer} = {buffer.expr}.at<{element}>({base.expr});")
            yield

    @contextlib.contextmanager
    def in_parts(self, axes: Sequence[int], cost: int) -> Iterator[dict[int, tuple[Expr, Expr]]]:
        """Threads share one of `axes`. Gives the start and stop on every axis. `cost` is the work of one position."""
        bounds = {axis: (ZERO, extent.expr) for axis, extent in enumerate(self.extents)}
        shared = next((axis for axis in axes if self._expected[axis] != 1), None)
        if shared is None:
            yield bounds
            return
        work = functools.reduce(lambda total, extent: infix(total, "*", extent.expr), self.extents, Expr(str(cost)))
        first, end = (Expr(self.function.code.fresh(hint)) for hint in ("first", "end"))
        part = f"[=](ac::Program& program, i64 {first}, i64 {end}) AC_INLINED"
        with self.function.block(f"ac::each_part(program, {self.extents[shared].expr}, {work}, {part}", ");"):
            yield bounds | {shared: (first, end)}

    @contextlib.contextmanager
    def loops(
        self, axes: Sequence[int], bounds: dict[int, tuple[Expr, Expr]], outer: Index = (), *, independent: bool = False
    ) -> Iterator[Index]:
        """One for each of `axes`. On the others the position is that of `outer`, or 0."""
        index = list(outer or [ZERO] * len(self.extents))
        with contextlib.ExitStack() as stack:
            for axis in axes:
                if self.extents[axis].constant != 1:
                    loop = self.function.loop(*bounds[axis], independent=independent and axis == axes[-1])
                    index[axis] = stack.enter_context(loop)
            yield tuple(index)
