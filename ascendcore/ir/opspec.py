"""How an op is declared. One function gives its hook's signature, its meaning and its type rule."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, Generic, ParamSpec, TypeVar, overload

import attrs

from ascendcore.diagnostics import AscendcoreError, unknown_name
from ascendcore.ir.builder import current
from ascendcore.ir.nodes import TileType, Value, Values
from ascendcore.ir.traits import NO_TRAITS, PARAMETERS, Trait

P = ParamSpec("P")
R = TypeVar("R")
CasesRule = TypeVar("CasesRule", bound=Callable[[], Iterable[object]])


@attrs.frozen(slots=False)
class Effects:
    reads: tuple[str, ...] = ()
    """The parameters that hold buffers which the op reads."""
    writes: tuple[str, ...] = ()
    observable: bool = False
    """The op may report a fault, wait or never end, so it stays even when its results are not used."""
    by_address: bool = False
    """The op, or its default, finds a buffer by a byte address. A launch then offers more than its arguments."""

    @functools.cached_property
    def none(self) -> bool:
        return not (self.reads or self.writes or self.observable)


class OpSpec(Generic[P, R]):
    """An op. Calling it adds the op to the kernel that is being built, and returns its results."""

    def __init__(
        self, type_rule: Callable[P, Any], effects: Effects, chips: tuple[str, ...], traits: Trait = NO_TRAITS
    ) -> None:
        self.name = type_rule.__name__
        self.doc = inspect.getdoc(type_rule) or ""
        self.signature = inspect.signature(type_rule)
        self._names = tuple(self.signature.parameters)
        self.type_rule: Callable[..., Any] = type_rule
        self.effects = effects
        self.chips = chips
        self.traits = traits
        self.default_rule: Callable[..., Any] | None = None
        self.fold_rule: Callable[..., Any] | None = None
        self.cases_rule: Callable[[], Iterable[object]] | None = None
        for name in (*effects.reads, *effects.writes):
            if name not in self.signature.parameters:
                problem = unknown_name("parameter", name, self.signature.parameters)
                raise AscendcoreError(f"the op {self.name!r} reads or writes an {problem}")
        for trait in traits:
            if missing := [name for name in PARAMETERS.get(trait, ()) if name not in self.signature.parameters]:
                raise AscendcoreError(f"the op {self.name!r} has the trait {trait.name}, so it needs `{missing[0]}`")

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        builder = current()
        if builder.adapter and (adapted := builder.adapter(self, (*args, *kwargs.values()))):
            return adapted(*args, **kwargs)  # type: ignore[no-any-return]
        given: dict[str, Any] = dict(zip(self._names, args, strict=False))
        if kwargs or len(args) != len(self._names):  # most calls need none of this, which is slow
            bound = self.signature.bind(*args, **kwargs)
            bound.apply_defaults()
            given = bound.arguments
        for name, arg in given.items():
            if isinstance(arg, list):
                given[name] = tuple(arg)
        outputs: Any = builder.emit(self, given)
        return outputs  # type: ignore[no-any-return]

    def default(self, rule: Callable[P, R]) -> Callable[P, R]:
        """Declare how to build this op from simpler ones, for backends that have no hook for it."""
        self.default_rule = self._fitting("default", rule)
        return rule

    def fold(self, rule: Callable[P, Any]) -> Callable[P, Any]:
        """Declare a simplification, tried each time the op is built. It returns the results, or None."""
        self.fold_rule = self._fitting("fold", rule)
        return rule

    def cases(self, rule: CasesRule) -> CasesRule:
        """Declare the generator of this op's conformance cases."""
        self.cases_rule = rule
        return rule

    def _fitting(self, what: str, rule: Callable[..., Any]) -> Callable[..., Any]:
        try:
            inspect.signature(rule).bind(**self.signature.parameters)
        except TypeError:
            wanted = ", ".join(self.signature.parameters)
            raise AscendcoreError(f"the {what} of the op {self.name!r} must take its parameters: ({wanted})") from None
        return rule


@attrs.frozen
class _Declare:
    effects: Effects
    chips: tuple[str, ...]
    traits: Trait

    @overload
    def __call__(self, type_rule: Callable[P, TileType]) -> OpSpec[P, Value]: ...
    @overload
    def __call__(self, type_rule: Callable[P, tuple[TileType, ...]]) -> OpSpec[P, Values]: ...
    @overload
    def __call__(self, type_rule: Callable[P, None]) -> OpSpec[P, None]: ...
    def __call__(self, type_rule: Callable[P, Any]) -> OpSpec[P, Any]:
        return OpSpec(type_rule, self.effects, self.chips, self.traits)


def op(
    *, reads: tuple[str, ...] = (), writes: tuple[str, ...] = (), observable: bool = False, by_address: bool = False,
    chips: tuple[str, ...] = (), traits: Trait = NO_TRAITS,
) -> _Declare:  # fmt: skip
    """Declare an op with these `Effects` and `traits`. `chips` names the families that have it, if not all do.

    The function's parameters are those of the op's hook, which may also ask for `ctx`. Its docstring states what
    the op means. Its body is the type rule: it refuses bad operands and returns the types of the results.
    """
    if isinstance(reads, str) or isinstance(writes, str):
        raise AscendcoreError(f"`reads` and `writes` take a tuple of names, such as ({reads or writes!r},)")
    if not isinstance(traits, Trait):
        raise AscendcoreError(f"`traits` takes a Trait, such as Trait.VIEW | Trait.ELEMENTWISE, not {traits!r}")
    return _Declare(Effects(reads, writes, observable, by_address), chips, traits)
