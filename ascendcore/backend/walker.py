"""The one walker. It calls a backend's hook for each op, and keeps the backend's value for each value of the IR."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import attrs

from ascendcore.backend.masks import irregularly_masked, range_parts
from ascendcore.diagnostics import Location
from ascendcore.ir import Kernel, Op, Region, Value, Values
from ascendcore.ir.nodes import as_values
from ascendcore.ops.markers import begin_default, end_default
from ascendcore.passes.liveness import Liveness
from ascendcore.passes.writes import read_buffers, written_buffers

State = TypeVar("State")

Listeners: TypeAlias = Mapping[str, Callable[..., object]]
"""For each event that has listeners, a function that calls them all. It takes keyword arguments."""


@attrs.frozen
class Hook:
    """A hook resolved to a plain call, which takes these parameters in order."""

    call: Callable[..., Any]
    parameters: tuple[str, ...]
    is_wrapped: bool = False


@attrs.define
class Context(Generic[State]):
    """The argument `ctx` of a hook."""

    op: Op
    state: State
    """Whatever the backend gave to `Walker.run`."""
    walker: "Walker"

    @property
    def location(self) -> Location:
        return self.op.location


class _Step:
    """An op, with its hook and a precomputed layout of the hook's arguments."""

    def __init__(self, op: Op, hook: Hook, dying: Values) -> None:
        self.op = op
        self.call = hook.call
        self.template = [op.args.get(name) for name in hook.parameters]
        slots = list(enumerate(self.template))
        self.values = [(k, arg) for k, arg in slots if isinstance(arg, Value)]
        self.tuples = [(k, arg) for k, arg in slots if isinstance(arg, tuple) and as_values(arg)]
        self.regions = [(k, arg) for k, arg in slots if isinstance(arg, Region)]
        self.context = hook.parameters.index("ctx") if "ctx" in hook.parameters else None
        self.dying = dying
        self.default: _Default | None = None


@attrs.frozen
class _Default:
    """The steps of an op's default, which run inside that op's wrappers."""

    steps: list[_Step]
    results: Values


def _wrapped_op(begin: Op, end: Op) -> Op:
    """The op whose default lies between two markers, with its operands as they are now. Its regions are gone."""
    op: Op = begin.args["of"]
    current = dict(zip(op.operands, begin.operands, strict=True))

    def argument(arg: object) -> object:
        if isinstance(arg, tuple) and as_values(arg):
            return tuple(current[value] for value in arg)
        return current[arg] if isinstance(arg, Value) else None if isinstance(arg, Region) else arg

    args = {name: argument(arg) for name, arg in op.args.items()}
    return Op(op.spec, args, end.result if isinstance(op.outputs, Value) else end.results, op.location, op.origin)


class Walker:
    """A kernel that is lowered for one backend, with its analyses and that backend's hooks."""

    def __init__(
        self, kernel: Kernel | Callable[[], Kernel], hooks: Mapping[str, Hook], listeners: Listeners, source: Kernel,
        digest: Callable[[], str | None] = lambda: None,
        lower_without: Callable[[Collection[str]], Kernel] | None = None,
    ) -> None:  # fmt: skip
        self._lowered, self._hooks, self._digest, self._lower_without = kernel, hooks, digest, lower_without
        self.source = source
        """The kernel as the front end built it."""
        self.listeners = listeners
        self.is_watched = bool(listeners) or any(hook.is_wrapped for hook in hooks.values())
        """Whether a listener or a hook wrapper may read an op's operands, or keep its result, after it has run."""

    @functools.cached_property
    def kernel(self) -> Kernel:
        """The passes run when this is first asked for, so a backend that has a cached result can skip them."""
        return self._lowered if isinstance(self._lowered, Kernel) else self._lowered()

    def without(self, *passes: str) -> "Walker":
        """Another walker for `source`, lowered without these passes, unless they build an op that has a wrapper."""
        lowered = functools.partial(self._lower_without, passes) if self._lower_without else self._lowered
        return Walker(lowered, self._hooks, self.listeners, self.source)

    @functools.cached_property
    def digest(self) -> str | None:
        """A key for a disk cache: it covers `source`, but for its names and lines, and the code that lowers it.

        None if there is no exact key, as when another plugin's op or hook takes part.
        """
        return self._digest()

    @functools.cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.kernel)

    @functools.cached_property
    def written_params(self) -> frozenset[int]:
        """The positions of the buffers that the kernel may write."""
        written = written_buffers(self.kernel)
        return frozenset(k for k, param in enumerate(self.kernel.body.params) if param in written)

    @functools.cached_property
    def _steps(self) -> dict[Region, list[_Step]]:
        regions = [self.kernel.body, *(region for op in self.kernel.body.walk() for region in op.regions)]
        return {region: self._plan(iter(region.ops), self._hooks)[0] for region in regions}

    def _plan(self, ops: Iterator[Op], hooks: Mapping[str, Hook]) -> tuple[list[_Step], Op | None]:
        """The steps up to the end of the region, or up to an `end_default`, which it also gives."""
        steps: list[_Step] = []
        for op in ops:
            if op.spec is end_default:
                return steps, op
            inner, end = self._plan(ops, hooks) if op.spec is begin_default else ([], None)
            if end is None:
                steps.append(_Step(op, hooks[op.name], self.liveness.dying(op)))
            else:
                wrapped, dying = _wrapped_op(op, end), (*self.liveness.dying(op), *self.liveness.dying(end))
                steps.append(_Step(wrapped, hooks[wrapped.name], dying))
                steps[-1].default = _Default(inner, end.operands)
        return steps, None

    @functools.cached_property
    def read_params(self) -> frozenset[int]:
        """Like `written_params`, the positions of the buffers that the kernel may read."""
        read = read_buffers(self.kernel)
        return frozenset(k for k, param in enumerate(self.kernel.body.params) if param in read)

    @functools.cached_property
    def irregularly_masked(self) -> frozenset[Op]:
        """The accesses for which the device touches every lane, since their mask is not a range on each axis."""
        return irregularly_masked(self.source, self.kernel)

    @functools.cached_property
    def range_parts(self) -> frozenset[Value]:
        """The operands of `&` in the masks of those accesses that are ranges. Triton-Ascend after 3.2 keeps to them."""
        return range_parts(self.source, self.kernel, self.irregularly_masked)

    def run(self, state: object, arguments: Sequence[object]) -> None:
        """Walk the kernel once, with the backend's values for its parameters."""
        Block(self.kernel.body, self, {}, state)(*arguments)


@attrs.define
class Block:
    """A region as a hook receives it. Call it with values for its parameters to get its results."""

    region: Region
    _walker: Walker
    _values: dict[Value, Any]
    _state: object

    def rebound(self, state: object, change: Callable[[Any], Any]) -> "Block":
        """A copy of this block for another state, with `change` applied to each of its free variables."""
        captures = self._walker.liveness.captures(self.region)
        return Block(self.region, self._walker, {value: change(self._values[value]) for value in captures}, state)

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        self._values.update(zip(self.region.params, arguments, strict=True))
        return self._run(self._walker._steps[self.region], self.region.results)

    def _run_default(self, default: _Default, is_single: bool) -> Any:
        results = self._run(default.steps, default.results)
        return results[0] if is_single else results

    def _run(self, steps: list[_Step], results: Values) -> tuple[Any, ...]:
        walker, values, state = self._walker, self._values, self._state
        for step in steps:
            args = step.template.copy()
            for k, value in step.values:
                args[k] = values[value]
            for k, members in step.tuples:
                args[k] = tuple([values[member] for member in members])
            for k, region in step.regions:
                args[k] = Block(region, walker, values, state)
            if step.context is not None:
                args[step.context] = Context(step.op, state, walker)
            outputs = step.op.outputs
            if step.default is not None:
                args[0] = functools.partial(self._run_default, step.default, isinstance(outputs, Value))
            given = step.call(*args)
            if isinstance(outputs, Value):
                values[outputs] = given
            elif outputs:
                values.update(zip(outputs, given, strict=True))
            for value in step.dying:
                del values[value]
        return tuple([values[result] for result in results])
