"""Further Python syntax, for a dialect whose kernels are ordinary functions that call ordinary functions."""

import ast
import contextlib
import functools
import inspect
import itertools
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ascendcore.diagnostics import KernelError, Location, Refusal, require
from ascendcore.frontend.cells import Cell
from ascendcore.frontend.containers import note_read, watching
from ascendcore.frontend.dialect import Dialect, RuntimeRange, Traced
from ascendcore.frontend.expressions import OPERATORS, limited
from ascendcore.frontend.guards import guards
from ascendcore.frontend.source import Source
from ascendcore.frontend.statements import Statements, bind_call
from ascendcore.frontend.structure import Unavailable
from ascendcore.ir import Value
from ascendcore.ir.builder import OpenRegion, current

_LIBRARIES = frozenset({*sys.stdlib_module_names - {"__main__"}, "ascendcore", "attr", "numpy", "torch"})
_LEFT_TO_PYTHON = (ast.Try, ast.Yield, ast.YieldFrom, ast.ClassDef, ast.Global, ast.Import, ast.ImportFrom, ast.Match)
_COLLECTIONS: dict[type[ast.AST], Callable[[Any], object]] = {
    ast.ListComp: list,
    ast.SetComp: set,
    ast.DictComp: dict,
    ast.GeneratorExp: iter,
}


class _Jump(BaseException):
    """Raised by `break` and `continue`, and caught by the enclosing loop."""

    def __init__(self, node: ast.stmt) -> None:
        self.ends_loop = isinstance(node, ast.Break)
        self.location = current().location


class PlainPython(Statements):
    def __init__(
        self, source: Source, dialect: Dialect, caller: Location | None, enclosing: "PlainPython | None" = None
    ) -> None:
        super().__init__(source, dialect, caller)
        self._enclosing = enclosing
        self._nonlocals: set[str] = set()
        self._assigned: list[str] = []
        self._viewed: dict[str, tuple[Traced, Traced]] = {}
        """The variables that the innermost loop binds to a view of themselves: what each held, and that view."""

    def bind(self, target: ast.expr, thing: Any, convert: Callable[[object], object] = lambda thing: thing) -> None:
        match target:
            case ast.Name(name) if name in self._nonlocals:
                hint = "return the new value, or change a tensor in place"
                raise Refusal(f"the nonlocal {name!r} cannot be assigned to", code="unsupported", hint=hint)
            case ast.Name(name):
                self._assigned.append(name)
                super().bind(target, thing, convert)
            case ast.Tuple(targets) | ast.List(targets) if stars := _starred(targets):
                members, (star, rest) = list(limited(thing)), stars[0]
                end = len(members) - (len(targets) - star - 1)
                require(end >= star, f"{len(members)} values are too few to unpack")
                plain = ast.Tuple([*targets[:star], rest, *targets[star + 1 :]])
                super().bind(plain, [*members[:star], members[star:end], *members[end:]], convert)
            case _:
                super().bind(target, thing, convert)

    def _read(self, name: str) -> object:
        if self._enclosing and name not in self.variables:
            return self._enclosing._read(name)
        return super()._read(name)

    def _evaluate(self, node: ast.expr) -> object:
        evaluate = self.evaluate
        match node:
            case ast.Attribute(owner, name):
                note_read(getattr(holder := evaluate(owner), "__dict__", None), name)
                return _available(guards().attribute(self.dialect.attribute, holder, name))
            case ast.Subscript(owner, index):
                note_read(holder := evaluate(owner), key := evaluate(index))
                return _available(holder[key])
            case ast.Dict(keys, values):
                groups = ({evaluate(k): evaluate(v)} if k else evaluate(v) for k, v in zip(keys, values, strict=True))
                return {key: value for group in groups for key, value in group.items()}
            case ast.Set(members):
                return set(self._spread(members))
            case ast.ListComp(member, clauses) | ast.SetComp(member, clauses) | ast.GeneratorExp(member, clauses):
                return _COLLECTIONS[type(node)](self._collect(clauses, lambda: evaluate(member)))
            case ast.DictComp(key, value, clauses):
                return _COLLECTIONS[type(node)](self._collect(clauses, lambda: (evaluate(key), evaluate(value))))
            case ast.JoinedStr():
                return str(super()._evaluate(node))
            case ast.NamedExpr(target, value):
                self.bind(target, thing := evaluate(value))
                return thing
            case ast.Compare(left, [_, _, *_] as symbols, rights):
                return self._chain(symbols, map(evaluate, (left, *rights)))
            case ast.Lambda(arguments, body):
                result = ast.copy_location(ast.Return(body), body)
                return self._closure(ast.copy_location(ast.FunctionDef("lambda", arguments, [result], []), node))
        return _available(super()._evaluate(node))

    def _execute(self, node: ast.stmt) -> None:
        with self.at(node):
            match node:
                case ast.FunctionDef(name, decorator_list=decorators):
                    function: object = self._closure(node)
                    for decorator in reversed(decorators):
                        function = self._invoke(self.evaluate(decorator), [function], {})
                    self.variables[name] = function
                case ast.Nonlocal(names):
                    self._nonlocals.update(names)
                case ast.Delete(targets) if all(isinstance(target, ast.Name) for target in targets):
                    for name in map(ast.unparse, targets):
                        self.variables[name] = Unavailable(f"{name!r} has been deleted")
                case ast.Raise(error):
                    raised = self.evaluate(error)
                    raise Refusal(f"{type(raised).__name__}: {raised}")
                case ast.Break() | ast.Continue():
                    raise _Jump(node)
                case _:
                    super()._execute(node)

    def _collect(self, clauses: Sequence[ast.comprehension], member: Callable[[], object]) -> list[object]:
        if not clauses:
            return [member()]
        clause, outer, members = clauses[0], dict(self.variables), []
        for item in limited(self.evaluate(clause.iter)):
            self.bind(clause.target, item)
            if all(map(self.evaluate, clause.ifs)):
                members += self._collect(clauses[1:], member)
        self.variables = outer
        return members

    def _chain(self, symbols: Sequence[ast.cmpop], operands: Iterable[object]) -> object:
        result: object = True
        for symbol, pair in zip(symbols, itertools.pairwise(operands), strict=True):
            holds = OPERATORS[type(symbol)](*pair)
            if isinstance(holds, Traced):
                result = self.dialect.logical("and", result, holds) if isinstance(result, Traced) else holds
            elif not holds:
                return holds
        return result

    def _closure(self, tree: ast.FunctionDef) -> Callable[..., object]:
        signature = self._signature(tree.args)

        def closure(*args: object, **kwargs: object) -> object:
            frame = PlainPython(self.source, self.dialect, current().location, enclosing=self)
            return frame.run_function(bind_call(tree.name, signature, args, kwargs), tree)

        return closure

    def _signature(self, args: ast.arguments) -> inspect.Signature:
        kind, positional = inspect.Parameter, [*args.posonlyargs, *args.args]
        defaults = dict(zip(reversed(positional), reversed(args.defaults), strict=False))
        defaults |= {arg: default for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True) if default}
        groups = {
            kind.POSITIONAL_ONLY: args.posonlyargs,
            kind.POSITIONAL_OR_KEYWORD: args.args,
            kind.VAR_POSITIONAL: [args.vararg] if args.vararg else [],
            kind.KEYWORD_ONLY: args.kwonlyargs,
            kind.VAR_KEYWORD: [args.kwarg] if args.kwarg else [],
        }
        return inspect.Signature(
            [
                inspect.Parameter(arg.arg, how, default=self.evaluate(defaults[arg]) if arg in defaults else kind.empty)
                for how, group in groups.items()
                for arg in group
            ]
        )

    def _invoke(self, callee: Any, positional: Sequence[object], named: dict[str, object]) -> object:
        if isinstance(callee, types.MethodType):
            return self._invoke(callee.__func__, [callee.__self__, *positional], named)
        if isinstance(callee, functools.partial):
            return self._invoke(callee.func, [*callee.args, *positional], callee.keywords | named)
        if not (source := _source_to_inline(callee)):
            return super()._invoke(callee, positional, named)
        guards().function(callee)
        arguments = bind_call(source.name, inspect.signature(callee, follow_wrapped=False), positional, named)
        return PlainPython(source, self.dialect, current().location).run_function(arguments)

    def _in_scope(self) -> list[object]:
        return [*self.variables.values(), *(self._enclosing._in_scope() if self._enclosing else ())]

    @contextlib.contextmanager
    def _run_time_block(self) -> Iterator[None]:
        """Refuses what Python allows in an `if` or a loop, and a region cannot do."""
        first, outer, self._viewed = len(self._assigned), self._viewed, {}
        try:
            with watching(self._in_scope()):
                yield
        except _Jump as jump:
            text = "`break` and `continue` can only end a compile-time loop, under a compile-time condition"
            hint = "put the rest of the trip under an `if`"
            raise Refusal(text, code="unsupported", hint=hint).at(jump.location) from None
        viewed, self._viewed = self._viewed, outer
        for name, (before, view) in viewed.items():
            try:
                self.variables[name] = view.viewed_again(before)
            except Refusal:  # the view depends on the trip
                self.variables[name] = Unavailable(f"{name!r} has another shape in each trip of a loop", "unsupported")
        for name in filter(self.source.is_local, self._assigned[first:]):
            reason = f"{name!r} is not defined on every path to this line; assign it before the run-time `if` or loop"
            self.variables.setdefault(name, Unavailable(reason, "unsupported"))

    def _branch(self, condition: bool | Value, then: Iterator[Any], otherwise: Iterator[Any]) -> None:
        with contextlib.nullcontext() if isinstance(condition, bool) else self._run_time_block():
            super()._branch(condition, then, otherwise)

    def _for(self, target: ast.expr, items: RuntimeRange | Iterable[object], body: Sequence[ast.stmt]) -> None:
        if isinstance(items, RuntimeRange):
            if items.merged and self._ignores_second(target):
                items = items.merged()
            with self._run_time_block():
                return super()._for(target, items, body)
        for item in limited(items):
            self.bind(target, item)
            if not self._goes_on(body):
                break
        return None

    def _ignores_second(self, target: ast.expr) -> bool:
        """Whether a loop's variable is a pair whose second member the function never reads."""
        match target:
            case ast.Tuple([_, ast.Name(second)]):
                names = (node for node in ast.walk(self.source.tree) if isinstance(node, ast.Name))
                return not any(name.id == second and isinstance(name.ctx, ast.Load) for name in names)
        return False

    def _while(self, test: ast.expr, body: Sequence[ast.stmt]) -> None:
        """Unrolled for as long as the test is known at compile time."""
        for holds in limited(self.decide(test) for _ in itertools.count()):
            if isinstance(holds, Value):
                with self._run_time_block():
                    return super()._while(test, body)
            if not (holds and self._goes_on(body)):
                break
        return None

    def _goes_on(self, body: Sequence[ast.stmt]) -> bool:
        """Runs one trip of a compile-time loop."""
        try:
            self._run(self._steps(body))
        except _Jump as jump:
            return not jump.ends_loop
        return not self.has_returned

    def _carry(self, place: str | Cell[Any], first: object, last: object, body: OpenRegion) -> tuple[object, object]:
        """A variable that the loop cannot carry is an error only where it is read."""
        if isinstance(first, Unavailable):
            return first, first
        try:
            return super()._carry(place, first, last, body)
        except Refusal as refusal:
            if isinstance(first, Traced) and isinstance(last, Traced) and last.is_view_of(first):
                self._viewed[str(place)] = first, last
                return first, first  # the body is built once, so each trip starts from the first form
            return (Unavailable(str(refusal), "unsupported" if first is None else refusal.code),) * 2


def _available(thing: object) -> object:
    if isinstance(thing, Unavailable):  # out of a container
        raise thing.refusal()
    return thing


def _starred(targets: Sequence[ast.expr]) -> list[tuple[int, ast.expr]]:
    return [(k, target.value) for k, target in enumerate(targets) if isinstance(target, ast.Starred)]


def _source_to_inline(callee: object) -> Source | None:
    """None for a function that Python itself should run, which can then build ops but no control flow."""
    if not isinstance(callee, types.FunctionType):
        return None
    if callee.__globals__.get("__name__", "").partition(".")[0] in _LIBRARIES:
        return None
    source = Source(callee)
    try:
        tree = source.tree
    except KernelError:  # a lambda, or generated code
        return None
    return None if any(isinstance(node, _LEFT_TO_PYTHON) for node in ast.walk(tree)) else source
