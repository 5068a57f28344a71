"""Evaluates expressions. Operators are Python's own: a dialect's objects overload them to build ops."""

import ast
import contextlib
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import AscendcoreError, KernelError, Location, Refusal, require
from ascendcore.frontend.debugging import Template, break_at_run_time, print_at_run_time
from ascendcore.frontend.dialect import Dialect, RuntimeRange, Traced
from ascendcore.frontend.fingerprints import is_symbolic
from ascendcore.frontend.guards import guards
from ascendcore.frontend.iterables import bounded
from ascendcore.frontend.merge import Fork
from ascendcore.frontend.op_calls import as_function
from ascendcore.frontend.source import Source
from ascendcore.frontend.structure import Unavailable, flatten, map_traced
from ascendcore.ir import OpSpec, Value
from ascendcore.ir.builder import current

MAX_UNROLLED_TRIPS = 65536
MAX_TRIPS_IN_ALL = 4 * MAX_UNROLLED_TRIPS

OPERATORS: dict[type[ast.AST], Callable[..., object]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda member, collection: member in collection,
    ast.NotIn: lambda member, collection: member not in collection,
}


class Inlined:
    """A function whose source the front end reads when it is called."""


def _limit_trips(trips: int) -> None:
    if trips > MAX_UNROLLED_TRIPS:
        text = f"a compile-time loop can have at most {MAX_UNROLLED_TRIPS} trips"
        raise Refusal(text, code="unsupported", hint="use a run-time loop")


def unrolled_range(*bounds: int) -> range:
    """Refused at once if it is too long, since a built-in such as `list` would run through it unchecked."""
    trips = range(*bounds)
    _limit_trips(len(trips[: MAX_UNROLLED_TRIPS + 1]))
    return trips


def limited(items: Iterable[object]) -> Iterator[object]:
    """The items of a compile-time loop."""
    for count, item in enumerate(items):
        _limit_trips(max(count + 1, operator.length_hint(items)))
        if next(current().trips) > MAX_TRIPS_IN_ALL:
            text = f"the compile-time loops of a kernel can have at most {MAX_TRIPS_IN_ALL} trips in all"
            raise Refusal(text, code="unsupported", hint="use a run-time loop")
        yield item


def not_allowed(node: ast.AST) -> Refusal:
    return Refusal(f"this Python syntax ({type(node).__name__.lower()}) is not allowed in a kernel")


class Expressions:
    """One call of one function."""

    def __init__(self, source: Source, dialect: Dialect, caller: Location | None) -> None:
        self.source = source
        self.dialect = dialect
        self.variables: dict[str, object] = {}
        self._caller = caller
        self._locations: dict[int, Location] = {}

    @contextlib.contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """Ops that are built here belong to `node`'s line, and so does whatever goes wrong."""
        builder = current()
        outer = builder.location
        if not (here := self._locations.get(line := node.lineno)):
            here = self._locations[line] = Location(self.source.file, line, self.source.name, self._caller)
        builder.location = here
        try:
            self.dialect.admit(node)
            yield
        except KernelError:
            raise
        except Refusal as refusal:
            raise refusal.at(here) from None
        except AscendcoreError:
            raise
        except Exception as error:  # the user's compile-time Python has failed
            raise Refusal(f"{type(error).__name__}: {error}").at(here) from None
        finally:
            builder.location = outer

    def evaluate(self, node: ast.expr | None) -> Any:
        if node is None:
            return None
        with self.at(node):
            thing = self.dialect.unwrap(self._evaluate(node))
            if is_symbolic(thing):  # from a global, say. No key holds it, so its plugin refuses to give a value
                thing = thing.item()
        return as_function(thing, self.dialect) if isinstance(thing, OpSpec) else thing

    def decide(self, node: ast.expr) -> bool | Value:
        """A condition: a bool if it is known at compile time."""
        test = self.evaluate(node)
        if not isinstance(test, Traced):
            return bool(test)
        condition = self.dialect.condition(test)
        known = ops.known(condition)
        return condition if known is None else bool(known)

    def bind(self, target: ast.expr, thing: Any, convert: Callable[[object], object] = lambda thing: thing) -> None:
        match target:
            case ast.Name(name):
                held = self.variables[name] = convert(self.dialect.unwrap(thing))
                map_traced(lambda traced: traced.assigned_to(name), held)
            case ast.Tuple(targets) | ast.List(targets):
                members = list(limited(thing))[: len(targets) if self.dialect.drops_surplus else None]
                require(len(members) == len(targets), f"{len(members)} values cannot be unpacked into {len(targets)}")
                for each, member in zip(targets, members, strict=True):
                    self.bind(each, member, convert)
            case ast.Attribute(owner, name) if self.dialect.is_mutable(changed := self.evaluate(owner)):
                setattr(changed, name, thing)
            case ast.Subscript(owner, index) if self.dialect.is_mutable(changed := self.evaluate(owner)):
                changed[self.evaluate(index)] = thing
            case _:
                raise Refusal(f"only variables can be assigned to in a kernel, not `{ast.unparse(target)}`")

    def _evaluate(self, node: ast.expr) -> object:
        evaluate = self.evaluate
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._read(name)
            case ast.Attribute(owner, name):
                return guards().attribute(self.dialect.attribute, evaluate(owner), name)
            case ast.Subscript(owner, index):
                return evaluate(owner)[evaluate(index)]
            case ast.Slice(lower, upper, step):
                return slice(evaluate(lower), evaluate(upper), evaluate(step))
            case ast.Tuple(members):
                return tuple(self._spread(members))
            case ast.List(members):
                return self._spread(members)
            case ast.ListComp(member, [ast.comprehension(target, iterable, filters)]):
                return self._comprehension(member, target, iterable, filters)
            case ast.JoinedStr(parts):
                template = Template(map(self._field, parts))
                return template if flatten(template) else str(template)
            case ast.UnaryOp(ast.Not(), operand):
                thing = evaluate(operand)
                return self.dialect.logical("not", thing) if isinstance(thing, Traced) else not thing
            case ast.UnaryOp(symbol, operand):
                return OPERATORS[type(symbol)](evaluate(operand))
            case ast.BinOp(left, symbol, right) | ast.Compare(left, [symbol], [right]):
                return OPERATORS[type(symbol)](evaluate(left), evaluate(right))
            case ast.Compare():
                raise Refusal("comparisons cannot be chained in a kernel", hint="write (a < b) & (b < c)")
            case ast.BoolOp(symbol, operands):
                return self._logical("and" if isinstance(symbol, ast.And) else "or", operands)
            case ast.IfExp(test, if_true, if_false):
                return self._choose(self.decide(test), if_true, if_false)
            case ast.Call(callee, args, keywords):
                return self._call(evaluate(callee), args, keywords)
        raise not_allowed(node)

    def _read(self, name: str) -> object:
        if name not in self.variables:
            if self.source.is_local(name) and not self.dialect.shows_through(self.source.globals.get(name)):
                hint = "assign it before the run-time `if` or loop, not only inside"
                raise Refusal(f"{name!r} is not defined on every path to this line", hint=hint)
            self.dialect.admit_global(name, found := self.source.look_up(name), self.source.globals)
            return found
        if isinstance(held := self.variables[name], Unavailable):
            raise held.refusal()
        return held

    def _field(self, part: ast.expr) -> tuple[object, int, str]:
        if isinstance(part, ast.FormattedValue):
            return self.evaluate(part.value), part.conversion, self.evaluate(part.format_spec) or ""
        return self.evaluate(part), -1, ""

    def _spread(self, nodes: Sequence[ast.expr]) -> list[object]:
        groups = (
            limited(self.evaluate(node.value)) if isinstance(node, ast.Starred) else [self.evaluate(node)]
            for node in nodes
        )
        return [member for group in groups for member in group]

    def _call(self, callee: Any, args: Sequence[ast.expr], keywords: Sequence[ast.keyword]) -> object:
        positional = [bounded(callee, each) for each in self._spread(args)]
        named: dict[str, object] = {}
        for keyword in keywords:
            value = self.evaluate(keyword.value)
            named |= value if keyword.arg is None else {keyword.arg: value}
        debugging = {
            id(print): print_at_run_time,
            id(breakpoint): lambda: break_at_run_time(self.variables, self.source.globals),
        }
        return self._invoke({**debugging, **self.dialect.replacements}.get(id(callee), callee), positional, named)

    def _invoke(self, callee: Any, positional: Sequence[object], named: dict[str, object]) -> object:
        if isinstance(getattr(callee, "__func__", callee), Inlined):
            return callee(*positional, **named)
        return guards().call(callee, positional, named)

    def _comprehension(self, member: ast.expr, target: ast.expr, iterable: ast.expr, filters: list[ast.expr]) -> object:
        items, outer, members = self.evaluate(iterable), dict(self.variables), []
        require(not isinstance(items, RuntimeRange), "a comprehension cannot run at run time", "use a static range")
        for item in limited(items):
            self.bind(target, item)
            if all(self.evaluate(test) for test in filters):
                members.append(self.evaluate(member))
        self.variables = outer
        return members

    def _logical(self, fn: str, operands: Sequence[ast.expr]) -> object:
        """Short-circuits on compile-time operands only."""
        result: object = None
        for operand in operands:
            thing = self.evaluate(operand)
            if isinstance(thing, Traced):
                result = self.dialect.logical(fn, result, thing) if isinstance(result, Traced) else thing
            elif bool(thing) == (fn == "or"):
                return thing
            elif not isinstance(result, Traced):
                result = thing
        return result

    def _choose(self, condition: bool | Value, if_true: ast.expr, if_false: ast.expr) -> object:
        if isinstance(condition, bool):
            return self.evaluate(if_true if condition else if_false)
        fork = Fork(self.dialect, condition)
        with fork.side(True):
            first = self.evaluate(if_true)
        with fork.side(False):
            second = self.evaluate(if_false)
        (chosen,) = fork.join([("the result", first, second)])
        if isinstance(chosen, Unavailable):
            raise Refusal(chosen.reason)
        return chosen
