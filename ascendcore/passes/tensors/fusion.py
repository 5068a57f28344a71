"""Turns a tensor graph into loops over memory, and fuses elementwise ops, views and transposes into their readers.

A tensor stays an expression until it must be stored: because it is written to, is used more than once, feeds an op that
needs memory, or reads memory that is about to be overwritten.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from ascendcore import ops
from ascendcore.ir import DType, Kernel, Op, OpSpec, Region, Runs, Shape, TileType, Trait, Value, Values, dtypes, inline
from ascendcore.ir.builder import Builder, OpenRegion, region
from ascendcore.ir.rewrite import Replay
from ascendcore.ops import graph
from ascendcore.ops.graph import is_tensor
from ascendcore.ops.memory import pointee
from ascendcore.ops.strided import offset_at, split_layouts
from ascendcore.passes.liveness import Liveness
from ascendcore.passes.tensors import expressions
from ascendcore.passes.tensors.aliases import Aliases
from ascendcore.passes.tensors.expressions import Computed, Expression, Strided, expected, index, row_major

_MAX_COST, _MAX_LOADS, _MAX_NODES = 48, 8, 64
_RECOMPUTED_COST = 1  # up to this, computing an element again is cheaper than storing and loading it

_Args: TypeAlias = Mapping[str, Any]


@attrs.frozen
class _Contents:
    expression: Expression
    dtype: DType
    shape: Values
    extents: Values
    tiling: Shape = ()

    @property
    def memory(self) -> Strided | None:
        return self.expression if isinstance(self.expression, Strided) and self.expression.buffer else None

    def write(self, target: Strided) -> None:
        operands = expressions.as_operands(self.expression, len(self.shape))
        ops.map_tensors(self.extents, expected(self.shape), *operands, *target.operand, self.tiling)

    def add_to(self, target: Strided) -> None:
        sources, layouts, element = expressions.as_operands(self.expression, rank := len(self.shape))

        def body(*position: Value) -> Values:
            operands = zip(sources, split_layouts(layouts, rank), strict=True)
            loaded = (ops.load(source, offset_at(each, position)) for source, each in operands)
            ops.atomic("add", *target.at(position), *inline(element, *position, *loaded))
            return ()

        code = region(body, *[TileType(dtypes.int64)] * rank, runs=Runs.REPEATEDLY)
        ops.each_element(self.extents, expected(self.shape), code, self.tiling)

    def stored(self, root: Value | None = None) -> "_Contents":
        """In row-major memory of its own."""
        memory = Strided.allocated(self.dtype, self.shape, root)
        self.write(memory)
        return attrs.evolve(self, expression=memory)


def fuse(kernel: Kernel) -> Kernel:
    builder = Builder(kernel.location)
    builder.names.update(kernel.names)
    body = _Fusion(builder, kernel).region(kernel.body)
    return attrs.evolve(kernel, body=body, names=builder.names)


class _Fusion(Replay):
    def __init__(self, builder: Builder, kernel: Kernel) -> None:
        super().__init__(builder)
        self._aliases, self._liveness = Aliases(kernel), Liveness(kernel)
        self._contents: dict[Value, _Contents] = {}
        self._pending: dict[Value, None] = {}
        """The tensors of the current region that have uses to come, and that are never written."""
        self._loaded = {op.args["source"] for op in kernel.body.walk() if op.spec is graph.tensor_load}
        self._rules: dict[OpSpec[..., Any], Callable[[Op, _Args], _Contents | None]] = {
            graph.tensor_argument: self._parameter,
            graph.tensor_empty: self._empty,
            graph.tensor_positions: self._positions,
            graph.tensor_slice: self._slice,
            graph.tensor_reshape: self._reshape,
            graph.tensor_map: self._map,
            graph.tensor_reduce: self._reduce,
            graph.tensor_scan: self._scan,
            graph.tensor_argsort: self._argsort,
            graph.tensor_matmul: self._matmul,
            graph.tensor_write: self._write,
            graph.tensor_load: self._load,
            graph.tensor_store: self._store,
            graph.tensor_address: self._address,
        }

    def op(self, op: Op) -> None:
        dying = self._liveness.dying(op)
        if written := self._aliases.written_by(op):
            # The source of a write is read before the target changes.
            self._preserve(written, except_for=dying if op.spec is graph.tensor_write else ())
        if op.has(Trait.CONTROL):
            self._builder.in_place_of(op, lambda: self._control(op))
        elif op.spec in self._rules:
            self._builder.in_place_of(op, lambda: self._lower(op))
        else:
            super().op(op)
        for value in dying:
            self._pending.pop(value, None)

    def region(self, region: Region) -> Region:
        outer, self._pending = self._pending, {}
        lowered = super().region(region)
        self._pending = outer
        return lowered

    def _lower(self, op: Op) -> None:
        args = {name: self._argument(arg) for name, arg in op.args.items()}
        if (contents := self._rules[op.spec](op, args)) is None:
            return
        tensor, root = op.result, self._root(op.result)
        if root and not (contents.memory and contents.memory.root is root):
            contents = contents.stored(root)
        elif not contents.memory and self._is_worth_storing(tensor, contents.expression):
            contents = contents.stored()
        self._contents[tensor] = contents
        if not root:
            self._pending[tensor] = None

    def _root(self, tensor: Value) -> Value | None:
        """None if nothing writes to the tensor."""
        return root if (root := self._aliases.root(tensor)) in self._aliases.written else None

    def _is_worth_storing(self, tensor: Value, expression: Expression) -> bool:
        cost, loads = expressions.cost(expression), len(expressions.loads(expression))
        if tensor in self._loaded or cost > _MAX_COST or loads > _MAX_LOADS:
            return True
        is_deep = sum(1 for _ in expressions.nodes(expression)) > _MAX_NODES
        return is_deep or (self._liveness.is_reused(tensor) and (loads > 0 or cost > _RECOMPUTED_COST))

    def _preserve(self, roots: Iterable[Value], except_for: Values = ()) -> None:
        """Stores the tensors that still read from `roots`, which are about to be written."""
        for root in roots:
            for tensor in self._pending:
                if tensor not in except_for and expressions.reads(self._contents[tensor].expression, root):
                    self._contents[tensor] = self._contents[tensor].stored()

    def _in_memory(self, tensor: Value) -> Strided:
        contents = self._contents[tensor]
        return contents.memory or self._memory(contents.stored())

    def _packed(self, tensor: Value) -> Strided:
        contents = self._contents[tensor]
        is_packed = contents.memory and contents.memory.is_row_major(contents.shape)
        return self._memory(contents if is_packed else contents.stored())

    @staticmethod
    def _memory(contents: _Contents) -> Strided:
        assert contents.memory
        return contents.memory

    def _allocated(self, op: Op, shape: Values, extents: Values) -> _Contents:
        dtype = pointee(op.result)
        return _Contents(Strided.allocated(dtype, shape, self._root(op.result)), dtype, shape, extents)

    def _parameter(self, op: Op, args: _Args) -> _Contents:
        shape = args["shape"]
        memory = Strided(args["buffer"], index(0), args["strides"] or row_major(shape), self._root(op.result))
        return _Contents(memory, pointee(op.result), shape, shape)

    def _empty(self, op: Op, args: _Args) -> _Contents:
        shape, dtype = args["shape"], args["dtype"]
        if not args["is_zeroed"]:
            return self._allocated(op, shape, shape)
        zero = region(lambda: [ops.constant(0, dtype)], runs=Runs.REPEATEDLY)
        return _Contents(Computed(zero, (), frozenset()), dtype, shape, shape)

    def _positions(self, op: Op, args: _Args) -> _Contents:
        shape = args["shape"]
        strides = tuple(index(axis == args["axis"]) for axis in range(len(shape)))
        return _Contents(Strided(None, index(0), strides), dtypes.int64, shape, shape)

    def _slice(self, op: Op, args: _Args) -> _Contents:
        source, steps = self._contents[args["source"]], args["steps"]
        axes = zip(expected(args["shape"]), zip(*steps, strict=True), strict=True)
        repeats = any(extent != 1 and not any(column) for extent, column in axes)
        if repeats and expressions.cost(source.expression) > _RECOMPUTED_COST:
            source = source.stored()
        sliced = source.expression.sliced(args["origin"], steps)
        return attrs.evolve(source, expression=sliced, shape=args["shape"], extents=args["extents"])

    def _reshape(self, op: Op, args: _Args) -> _Contents:
        memory = attrs.evolve(self._packed(args["source"]), strides=row_major(args["shape"]))
        return _Contents(memory, pointee(op.result), args["shape"], args["extents"])

    def _map(self, op: Op, args: _Args) -> _Contents:
        loads = (each.args["source"] for each in op.args["element"].ops if each.spec is graph.tensor_load)
        gathered = frozenset(root for tensor in loads if (root := self._in_memory(tensor).root))
        inputs = tuple(self._contents[source].expression for source in args["sources"])
        computed = Computed(args["element"], inputs, gathered)
        return _Contents(computed, pointee(op.result), args["shape"], args["extents"], args["tiling"])

    def _reduce(self, op: Op, args: _Args) -> _Contents:
        axis, shape, extents = args["axis"], args["shape"], args["extents"]
        operands = expressions.as_operands(self._contents[args["source"]].expression, len(shape))
        result = self._allocated(op, *((*each[:axis], index(1), *each[axis + 1 :]) for each in (shape, extents)))
        target = self._memory(result).operand
        ops.reduce_tensors(args["fn"], axis, extents, expected(shape), *operands, *target, args["tiling"])
        return result

    def _scan(self, op: Op, args: _Args) -> _Contents:
        shape, extents = args["shape"], args["extents"]
        source, result = self._in_memory(args["source"]), self._allocated(op, shape, extents)
        ops.scan_tensor(args["fn"], extents, expected(shape), *source.operand, *self._memory(result).operand)
        return result

    def _argsort(self, op: Op, args: _Args) -> _Contents:
        shape, extents, source = args["shape"], args["extents"], self._in_memory(args["source"])
        count = ops.apply("min", args["most"], extents[-1])
        result = self._allocated(op, (*shape[:-1], args["most"]), (*extents[:-1], count))
        target = self._memory(result).operand
        ops.argsort_tensor(args["descending"], count, extents, expected(shape), *source.operand, *target)
        return result

    def _matmul(self, op: Op, args: _Args) -> _Contents:
        shape, extents = args["shape"], args["extents"]
        lhs, rhs = self._in_memory(args["lhs"]), self._in_memory(args["rhs"])
        result = self._allocated(op, *((*each[:-2], each[-1]) for each in (shape, extents)))
        target = self._memory(result).operand
        ops.multiply_tensors(extents, expected(shape), *lhs.operand, *rhs.operand, *target, args["tiling"])
        return result

    def _write(self, op: Op, args: _Args) -> None:
        source = attrs.evolve(self._contents[args["source"]], extents=args["extents"], tiling=args["tiling"])
        self._assign(self._in_memory(args["target"]).shifted(args["origin"]), source, args["accumulates"])

    @staticmethod
    def _assign(target: Strided, source: _Contents, accumulates: bool = False) -> None:
        assert target.root
        if expressions.reads(source.expression, target.root, except_at=None if accumulates else target):
            source = source.stored()
        (source.add_to if accumulates else source.write)(target)

    def _load(self, op: Op, args: _Args) -> None:
        mask = args["mask"]
        other = mask and ops.constant(0, op.result.dtype)
        self.replace(op.results, [ops.load(*self._in_memory(args["source"]).at(args["position"]), mask, other)])

    def _store(self, op: Op, args: _Args) -> None:
        operands = (*self._in_memory(args["target"]).at(args["position"]), args["element"], args["mask"])
        if args["accumulates"]:
            ops.atomic("add", *operands)
        else:
            ops.store(*operands)

    def _address(self, op: Op, args: _Args) -> None:
        buffer, (base, *_) = self._packed(args["tensor"]).operand
        self.replace(op.results, [buffer, base])

    # A tensor that a loop carries or a branch gives has memory of its own, and the op passes on only the scalars.

    def _control(self, op: Op) -> None:
        results = op.results
        options = zip(*(region.results for region in op.regions), strict=True) if op.spec is ops.branch else None
        models = op.carried or [next(filter(self._has_shape, each), each[0]) for each in options or ()]
        places = {k: self._place(results[k], models[k]) for k in range(len(results)) if is_tensor(results[k])}
        for k in places if op.carried else ():
            self._assign(self._memory(places[k]), self._contents[op.carried[k]])

        def argument(name: str, arg: Any) -> Any:
            if isinstance(arg, Region):
                return self._side(arg, len(op.carried), places, gives_places=name != "condition")
            return self._argument(_scalars(arg) if name == "carried" else arg)

        self.replace(_scalars(results), op.spec(**{name: argument(name, arg) for name, arg in op.args.items()}))
        self._contents |= {results[k]: place for k, place in places.items()}

    def _has_shape(self, value: Value) -> bool:
        """False for the stand-in that a side gives for a tensor that will not be read."""
        source = self._liveness.definition(value)
        return bool(source and "shape" in source.args)

    def _place(self, result: Value, model: Value) -> _Contents:
        source = self._liveness.definition(model)
        assert source
        shape, dtype = tuple(map(self._hoisted, source.args["shape"])), pointee(result)
        return _Contents(Strided.allocated(dtype, shape, result), dtype, shape, shape)

    def _hoisted(self, extent: Value) -> Value:
        """An extent depends on the kernel's parameters alone, so it can be built again anywhere."""
        if (source := self._liveness.definition(extent)) is None:
            return self[extent]
        args = {name: self._hoisted(arg) if isinstance(arg, Value) else arg for name, arg in source.args.items()}
        return source.spec(**args)  # type: ignore[no-any-return]

    def _side(self, side: Region, carried: int, places: Mapping[int, _Contents], *, gives_places: bool) -> Region:
        outer, self._pending = self._pending, {}
        scalars = _scalars(side.params)
        if carried:
            self._contents |= {side.params[k - carried]: place for k, place in places.items()}
        with self._builder.inside(OpenRegion((param.type for param in scalars), side.runs)) as opened:
            self.replace(scalars, opened.params)
            for op in side.ops:
                self.op(op)
            given = [(side.results[k], place) for k, place in places.items() if gives_places]
            for done, (tensor, place) in enumerate(given):
                if tensor in self._contents:
                    self._give(tensor, place, is_last_use=all(tensor is not other for other, _ in given[done + 1 :]))
            lowered = opened.close(self[result] for result in _scalars(side.results))
        self._pending = outer
        return lowered

    def _give(self, tensor: Value, place: _Contents, *, is_last_use: bool) -> None:
        target = self._memory(place)
        assert target.root
        if is_last_use:
            self._pending.pop(tensor, None)
        self._preserve([target.root])
        source = self._contents[tensor]
        # Dynamic extents that differ are reported where the tensor is used. Until then the copy must fit.
        axes = zip(source.extents, source.shape, place.shape, strict=True)
        extents = tuple(valid if ours is room else ops.apply("min", valid, room) for valid, ours, room in axes)
        self._assign(target, attrs.evolve(source, extents=extents))


def _scalars(values: Sequence[Value]) -> Values:
    return tuple(value for value in values if not is_tensor(value))
