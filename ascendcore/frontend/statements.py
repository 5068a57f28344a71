"""Runs statements. Control flow that is known at compile time is followed; the rest becomes regions."""

import ast
import functools
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.frontend.cells import Cell, Path
from ascendcore.frontend.dialect import Enclosure, Repetition, RuntimeRange, Traced
from ascendcore.frontend.expressions import OPERATORS, Expressions, limited, not_allowed
from ascendcore.frontend.guards import guards
from ascendcore.frontend.merge import ANYTHING, Fork, unify
from ascendcore.frontend.structure import Unavailable, describe, flatten, is_same, unflatten
from ascendcore.ir import Region, Runs, TileType, Value, Values, dtypes
from ascendcore.ir.builder import OpenRegion, current

MAX_CALL_DEPTH = 32

# An early return is two hidden variables, so that a run-time `if` merges it like any other.
_RETURNED, _RESULT = "whether the function has returned", "the returned value"

_Step: TypeAlias = Callable[[], None]
_Place: TypeAlias = str | Cell[Any]


class Statements(Expressions):
    _enclosed = 0

    def run_function(self, arguments: dict[str, object], tree: ast.FunctionDef | None = None) -> object:
        """`tree` is a function that is defined inside the source's own."""
        tree = tree or self.source.tree
        with self.at(tree):
            for name, argument in arguments.items():
                self.bind(ast.Name(name), argument)
            self.variables |= {_RETURNED: False, _RESULT: ANYTHING}
            self._run(iter([*self._steps(tree.body), lambda: self._return(None)]))
            if isinstance(result := self.variables[_RESULT], Unavailable):
                raise result.refusal()
            return result

    @property
    def has_returned(self) -> bool:
        return self.variables[_RETURNED] is True

    def _steps(self, statements: Iterable[ast.stmt]) -> Iterator[_Step]:
        return (functools.partial(self._execute, statement) for statement in statements)

    def _run(self, steps: Iterator[_Step]) -> None:
        """Runs each step only on the paths that have not returned."""
        for step in steps:
            returned = self.variables[_RETURNED]
            if isinstance(returned, Traced):
                rest = itertools.chain([step], steps)
                self._branch(self.dialect.condition(returned), self._assume(True), self._assume(False, rest))
                return
            if returned:
                return
            step()

    def _assume(self, returned: bool, rest: Iterable[_Step] = ()) -> Iterator[_Step]:
        self.variables[_RETURNED] = returned
        if not returned:
            self.variables[_RESULT] = ANYTHING
        yield from rest

    def _execute(self, node: ast.stmt) -> None:
        with self.at(node):
            match node:
                case ast.Expr(ast.Call(ast.Attribute(ast.Name(name))) as call) if self._only_updates(name, call):
                    with guards().updating(self.source.peek(name)):
                        self.evaluate(call)
                case ast.Expr(value):
                    self.evaluate(value)
                case ast.Assign(targets, value):
                    thing = self.evaluate(value)
                    for target in targets:
                        self.bind(target, thing, self.dialect.assigned)
                case ast.AnnAssign(target, annotation, ast.expr() as value):
                    convert = functools.partial(self.dialect.assigned, annotation=self.evaluate(annotation))
                    self.bind(target, self.evaluate(value), convert)
                case ast.AugAssign(target, symbol, value):
                    thing = OPERATORS[type(symbol)](self.evaluate(target), self.evaluate(value))
                    self.bind(target, thing, self.dialect.assigned)
                case ast.If(test, body, orelse):
                    self._branch(self.decide(test), self._steps(body), self._steps(orelse))
                case ast.For(target, iterable, body, []):
                    self._for(target, self.evaluate(iterable), body)
                case ast.While(test, body, []):
                    self._while(test, body)
                case ast.For() | ast.While():
                    raise Refusal("a loop in a kernel cannot have an `else`")
                case ast.With([item, *rest], body):
                    self._with(item, [ast.copy_location(ast.With(rest, body), node)] if rest else body)
                case ast.Return(value):
                    places = "loop or a `with`" if self.dialect.returns_early else "`if`, a run-time loop or a `with`"
                    require(
                        not self._enclosed, f"`return` is not allowed inside a run-time {places}", "mask the work off"
                    )
                    self._return(self.evaluate(value))
                case ast.Assert(test, message):
                    self._assert(self.evaluate(test), str(self.evaluate(message) or ast.unparse(test)))
                case ast.Pass() | ast.AnnAssign():
                    pass
                case _:
                    raise not_allowed(node)

    def _return(self, result: object) -> None:
        self.variables |= {_RETURNED: True, _RESULT: result}

    def _assert(self, test: object, message: str) -> None:
        if isinstance(test, Traced):
            self.dialect.assertion(test, message)
        else:
            require(test, f"assertion failed: {message}")

    def _branch(self, condition: bool | Value, then: Iterator[_Step], otherwise: Iterator[_Step]) -> None:
        if isinstance(condition, bool):
            self._run(then if condition else otherwise)
            return
        fork, before, ends = Fork(self.dialect, condition), self.variables, []
        self._enclosed += not self.dialect.returns_early
        for holds, steps in ((True, then), (False, otherwise)):
            self.variables = dict(before)
            with fork.side(holds):
                self._run(steps)
            ends.append(self.variables)
        self._enclosed -= not self.dialect.returns_early
        live = [end for end in ends if end[_RETURNED] is not True]
        names = [name for name in live[0] if name in live[-1]] if live else [_RETURNED, _RESULT]

        def held(end: dict[str, object], name: str) -> object:
            return ANYTHING if end[_RETURNED] is True and name.isidentifier() else end[name]

        changed = [name for name in names if not all(name in before and end.get(name) is before[name] for end in ends)]
        joined = fork.join([(_label(name), held(ends[0], name), held(ends[1], name)) for name in changed])
        self.variables = {name: before[name] for name in names if name in before}
        self._rebind(changed, joined)

    def _rebind(self, places: Iterable[_Place], things: Iterable[object]) -> None:
        for place, thing in zip(places, things, strict=True):
            if isinstance(place, Cell):
                place.set(thing)
            elif place.isidentifier():
                self.bind(ast.Name(place), thing)
            else:
                self.variables[place] = thing

    def _at_end(self, path: Path, place: _Place) -> object:
        return path.held(place) if isinstance(place, Cell) else path.frozen(self.variables[place])

    def _with(self, item: ast.withitem, body: Sequence[ast.stmt]) -> None:
        """Any manager but an `Enclosure` or a `Repetition` is entered and left at compile time."""
        manager = self.evaluate(item.context_expr)
        if isinstance(manager, Enclosure) and isinstance(item.context_expr, ast.Call) and not item.optional_vars:
            self._enclose(manager, item.context_expr, body)
            return
        if isinstance(manager, Repetition):
            names = _assigned_names([item, *body])
            self._loop(item.optional_vars or ast.Name("_"), manager.trips, body, names)
            self.variables |= {name: Unavailable(f"{name!r} is set inside a `with` that repeats") for name in names}
            return
        require(hasattr(manager, "__enter__"), f"`with {ast.unparse(item)}` is not allowed in a kernel")
        with manager as entered:
            if item.optional_vars:
                self.bind(item.optional_vars, entered)
            self._run(self._steps(body))

    def _enclose(self, enclosure: Enclosure, call: ast.Call, body: Sequence[ast.stmt]) -> None:
        before = dict(self.variables)
        self._enclosed += 1
        with current().inside(OpenRegion()) as opened, Path().taken() as path:
            self._run(self._steps(body))
        self._enclosed -= 1
        names = [name for name, thing in self.variables.items() if thing is not before.get(name)]
        places: list[_Place] = [*names, *path.changed]
        changed = {place: self._at_end(path, place) for place in places}
        for name in names:
            old, thing = before.get(name), changed[name]
            if flatten(thing) and flatten(old) and describe(old) != describe(thing):
                raise Refusal(f"{name!r} is {describe(old)} before the `with` and {describe(thing)} after it")
        values = flatten([*changed.values()])
        inner = [value for value in values if not current().is_visible(value)]
        literals = {each.arg for each in call.keywords if each.arg and isinstance(each.value, ast.Constant)}
        outer = dict(zip(inner, enclosure.enclose(opened.close(inner), literals), strict=True))
        self._take(changed, tuple(outer.get(value, value) for value in values))

    def _for(self, target: ast.expr, items: RuntimeRange | Iterable[object], body: Sequence[ast.stmt]) -> None:
        if isinstance(items, RuntimeRange):
            self._loop(target, items, body, _assigned_names([target]))
        else:
            self._run(self._unrolled(target, items, body))

    def _loop(self, target: ast.expr, items: RuntimeRange, body: Sequence[ast.stmt], not_carried: list[str]) -> None:
        def trip(index: Value) -> None:
            self.bind(target, items.wrap(index))
            with items.around():
                self._run(self._steps(body))

        carried, region = self._loop_body(body, trip, (items.start.type,), not_carried)
        self._take(
            carried,
            ops.for_loop(items.start, items.stop, items.step, flatten([*carried.values()]), region, items.hints),
        )
        if items.then:
            self._for(target, items.then, body)

    def _unrolled(self, target: ast.expr, items: Iterable[object], body: Sequence[ast.stmt]) -> Iterator[_Step]:
        for item in limited(items):
            yield functools.partial(self.bind, target, item)
            yield from self._steps(body)

    def _while(self, test: ast.expr, body: Sequence[ast.stmt]) -> None:
        carried, region = self._loop_body(body, lambda: self._run(self._steps(body)))
        initial, before = flatten([*carried.values()]), dict(self.variables)
        with current().inside(OpenRegion((value.type for value in initial), Runs.REPEATEDLY)) as opened, Path().taken():
            self._take(carried, opened.params)
            holds = self.decide(test)
            condition = opened.close([holds if isinstance(holds, Value) else ops.constant(holds, dtypes.bool_)])
        self.variables = before
        self._take(carried, ops.while_loop(initial, condition, region))

    def _take(self, carried: dict[_Place, object], values: Values) -> None:
        self._rebind(carried, unflatten([*carried.values()], iter(values)))

    def _loop_body(
        self,
        body: Sequence[ast.stmt],
        trip: Callable[..., None],
        own_params: tuple[TileType, ...] = (),
        own_names: Sequence[str] = (),
    ) -> tuple[dict[_Place, object], Region]:
        """The variables and cells that a loop carries, with their first values, and its body."""
        before = self.variables
        names = (name for name in _assigned_names(body) if name in before and name not in own_names)
        carried: dict[_Place, object] = {
            name: before[name] for name in names if not isinstance(before[name], Unavailable)
        }
        while True:
            types = (*own_params, *(value.type for value in flatten([*carried.values()])))
            self.variables = dict(before)
            self._enclosed += 1
            with current().inside(OpenRegion(types, Runs.REPEATEDLY)) as opened, Path().taken() as path:
                self._take(carried, opened.params[len(own_params) :])
                trip(*opened.params[: len(own_params)])
            self._enclosed -= 1
            unset = [cell for cell in path.changed if isinstance(cell.peek(), Unavailable | None)]
            firsts = dict(carried)
            firsts.update((cell, cell.peek()) for cell in path.changed if cell not in (*carried, *unset))
            pairs = {
                place: self._carry(place, first, self._at_end(path, place), opened) for place, first in firsts.items()
            }
            self.variables = before
            lifted = {place: first for place, (first, _) in pairs.items()}
            if all(place in carried and is_same(carried[place], first) for place, first in lifted.items()):
                for cell in unset:
                    cell.set(Unavailable(f"{cell} is set only inside a run-time loop, and is used after it"))
                return carried, opened.close(flatten([last for _, last in pairs.values()]))
            carried = lifted  # a cell or a compile-time value turned out to change, so build the body again

    def _only_updates(self, name: str, call: ast.Call) -> bool:
        """Whether `call` is of a method of a container outside the kernel, and assigns no variable."""
        is_container = name not in self.variables and type(self.source.peek(name)) in (list, dict, set)
        return is_container and not any(isinstance(node, ast.NamedExpr) for node in ast.walk(call))

    def _carry(self, place: _Place, first: object, last: object, body: OpenRegion) -> tuple[object, object]:
        if isinstance(last, Unavailable):
            raise last.refusal()
        if pair := unify(self.dialect, first, last, (None, body)):
            return pair
        if not isinstance(first, Traced) and (lifted := self.dialect.lift_beside(first, last)) is not None:
            return lifted, last  # the types may differ only because the body was built on a constant
        raise Refusal(
            f"{_label(place)} is {describe(first)} before the loop and {describe(last)} after a trip",
            hint="give it its final dtype and shape before the loop, or use another name inside",
        )


def bind_call(
    name: str, signature: inspect.Signature, args: Sequence[object], kwargs: Mapping[str, object]
) -> dict[str, object]:
    """The arguments of a call that is about to be inlined, by name."""
    depth = sum(1 for _ in current().location.callers())
    require(depth < MAX_CALL_DEPTH, f"jit calls are nested more than {MAX_CALL_DEPTH} deep")
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise Refusal(f"bad call of {name}: {error}") from None
    for omitted in signature.parameters.keys() - bound.arguments.keys():
        guards().watch(signature.parameters[omitted].default)
    bound.apply_defaults()
    return bound.arguments


def _label(place: _Place) -> str:
    return repr(place) if isinstance(place, str) and place.isidentifier() else str(place)


def _assigned_names(nodes: Iterable[ast.AST]) -> list[str]:
    return list(dict.fromkeys(name for node in nodes for name in _assigned_in(node)))


@functools.lru_cache(maxsize=4096)  # a loop is read again for each specialisation, and for each pass of an outer loop
def _assigned_in(node: ast.AST) -> tuple[str, ...]:
    return tuple(each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store))
