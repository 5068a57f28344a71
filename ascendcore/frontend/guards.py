"""Guards: what a kernel read from outside itself while it was built. Its IR is used again only while they all hold.

| It read | The guard |
|---|---|
| A name of a module, a class or a closure | The name still holds that object |
| Data that such a name holds | Its fingerprint is the same |
| The result of the user's plain Python, a property included | The same call gives the same result |
| Anything else | None can hold, so each launch builds the kernel again |
"""

import contextlib
import contextvars
import functools
import inspect
import operator
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ascendcore.frontend.dialect import Traced
from ascendcore.frontend.fingerprints import ATOMS, Fingerprint, fingerprint, is_code
from ascendcore.frontend.trust import is_pure, is_trusted
from ascendcore.ir import Value
from ascendcore.ir.builder import current

MISSING = object()

_current: contextvars.ContextVar["Guards"] = contextvars.ContextVar("guards")
_RUNS_USERS_CODE = (property, classmethod, functools.cached_property, functools.partialmethod)


class Guards:
    def __init__(self) -> None:
        self._conditions: list[Callable[[], bool]] = []
        self._bindings: dict[tuple[int, str], tuple[Callable[[], object], object]] = {}
        self._data: dict[int, object] = {}
        self._shared: dict[int, object] = {}
        """Each mutable object that a guard covers. A kernel can ask whether an argument is one of them."""
        self._arguments: list[tuple[int, int]] = []
        self._readers: list[Callable[[], object]] = []
        self._found: list[object] = []

    @contextlib.contextmanager
    def recording(self, arguments: Sequence[object]) -> Iterator["Guards"]:
        """`arguments` are the mutable objects in the launch's compile-time arguments."""
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)
        # Data is taken as the kernel left it, so one that appends to a list is not built for ever.
        if data := list(self._data.values()):
            left = self._covering(data)
            self.require(lambda: left is not None and fingerprint(data) == left)
        self._readers = [read for read, _ in self._bindings.values()]
        self._found = [found for _, found in self._bindings.values()]
        self._arguments = self._aliases(arguments)

    def hold(self, arguments: Sequence[object]) -> bool:
        try:
            return (
                all(map(operator.is_, map(operator.call, self._readers), self._found))
                and (not arguments or self._aliases(arguments) == self._arguments)
                and all(map(operator.call, self._conditions))
            )
        except Exception:  # building it again reports this at its line
            return False

    def require(self, condition: Callable[[], bool]) -> None:
        self._conditions.append(condition)

    def give_up(self) -> None:
        self._conditions.insert(0, lambda: False)

    def bind(self, holder: object, name: str, read: Callable[[], object]) -> None:
        found = read()
        self._bindings[id(holder), name] = read, found
        self._shared[id(found)] = found

    def watch(self, thing: object) -> None:
        if type(thing) not in ATOMS and not is_code(thing):
            self._data[id(thing)] = thing

    def attribute(self, read: Callable[[Any, str], object], owner: object, name: str) -> object:
        """`read(owner, name)`."""
        holder = owner if is_code(owner) else type(owner)
        if holder is not owner and is_trusted(holder):
            return read(owner, name)
        stored = inspect.getattr_static(owner, name, MISSING)
        is_descriptor = hasattr(type(stored), "__get__") and not isinstance(owner, types.ModuleType)
        if stored is MISSING and isinstance(owner, Traced):
            return read(owner, name)
        if stored is MISSING or (is_descriptor and _runs_users_code(stored)):
            return self._replayed(functools.partial(read, owner, name), owner)
        if holder is owner or name not in getattr(owner, "__dict__", ()):  # an object's own are in its fingerprint
            self.bind(holder, name, functools.partial(getattr, holder, name, MISSING))
            if not (is_descriptor or (isinstance(holder, types.ModuleType | type) and is_trusted(holder))):
                self.watch(stored)
        return read(owner, name)

    def call(self, callee: Any, args: Sequence[object], kwargs: Mapping[str, object]) -> object:
        """A call that Python runs, so that the front end does not see what it reads."""
        run = functools.partial(callee, *args, **kwargs)
        is_on_traced = (callee is getattr or callee is hasattr) and args and isinstance(args[0], Traced)
        if callee is isinstance or is_on_traced or is_pure(callee, args, kwargs):
            return run()
        return self._replayed(run, callee, args, kwargs)

    def _replayed(self, run: Callable[[], object], *inputs: object) -> object:
        """A call can be its own guard if all that it does is to return a value."""
        builder, context = current(), contextvars.copy_context()
        before, requests = fingerprint(inputs), builder.requests
        result = run()
        is_unchanged = builder.requests == requests and _is_same_context(context) and fingerprint(inputs) == before
        outcome = self._covering((inputs, result)) if is_unchanged else None
        if outcome is None or any(isinstance(each, Traced | Value) for each in outcome.objects):
            self.give_up()
        else:
            self.require(lambda: fingerprint((inputs, contextvars.copy_context().run(run))) == outcome)
        return result

    def _covering(self, thing: object) -> Fingerprint | None:
        if found := fingerprint(thing):
            self._shared |= {id(each): each for each in found.objects}
        return found

    def _aliases(self, arguments: Sequence[object]) -> list[tuple[int, int]]:
        """Which of these objects are the same as each other, or as one that the kernel reached in another way."""
        first: dict[int, int] = {}
        return [(first.setdefault(key, k), key * (key in self._shared)) for k, key in enumerate(map(id, arguments))]


def _runs_users_code(descriptor: object) -> bool:
    return isinstance(descriptor, _RUNS_USERS_CODE) or not is_trusted(type(descriptor))


def _is_same_context(before: contextvars.Context) -> bool:
    return all(before.get(variable, MISSING) is value for variable, value in contextvars.copy_context().items())


def guards() -> Guards:
    """The guards of the kernel that is being built. A kernel that is built from ops alone is never cached."""
    return _current.get(None) or Guards()
