"""Guards: what a kernel read from outside itself while it was built. Its IR is used again only while they all hold.

| It read | The guard |
|---|---|
| A name of a module, a class or a closure | The name still holds that object |
| Data that such a name holds | Its fingerprint is the same |
| The result of the user's plain Python, a property included | The same call gives the same result |
| Anything else, or what changed during the build | None can hold, so each launch builds the kernel again |

A call may have side effects, so the guards are checked in the order of the reads.
"""

import collections
import contextlib
import contextvars
import enum
import functools
import inspect
import operator
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from ascendcore.frontend.dialect import Traced
from ascendcore.frontend.fingerprints import ATOMS, Fingerprint, fingerprint, is_code
from ascendcore.frontend.trust import has_plain_operators, is_pure, is_trusted
from ascendcore.ir import Value
from ascendcore.ir.builder import current

MISSING = object()

_current: contextvars.ContextVar["Guards"] = contextvars.ContextVar("guards")
_RUNS_USERS_CODE = (property, classmethod, functools.cached_property, functools.partialmethod)


_Binding: TypeAlias = tuple[Callable[[], object], object]
"""A function that reads a name, and what it found."""


class Guards:
    def __init__(self, failed: "Guards | None" = None) -> None:
        """`failed` are the guards of the kernel that this build replaces. Their calls are not made twice."""
        self._conditions: list[Callable[[], bool]] = []
        self._bindings: dict[tuple[int, str], _Binding] = {}
        self._data: dict[int, tuple[object, Fingerprint]] = {}
        self._new_bindings: list[_Binding] = []
        self._new_data: list[object] = []
        """These two hold the reads that have no condition yet."""
        self._logs: list[object] = []
        """The containers that were updated, which need no guard unless they are read too."""
        self._updated: object = None
        self._shared: dict[int, object] = {}
        """Each mutable object that a guard covers. A kernel can ask whether an argument is one of them."""
        self._arguments: list[tuple[int, int]] = []
        self._made: list[tuple[Fingerprint | None, object]] = []
        """The inputs and the result of each call that the last `hold` made."""
        self._made_by_failed = collections.deque(failed._made if failed else ())

    @contextlib.contextmanager
    def recording(self, arguments: Sequence[object]) -> Iterator[None]:
        """`arguments` are the mutable objects in the launch's compile-time arguments."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)
        self._require_new_reads()
        if self._has_changed_what_it_read():
            self.give_up()
        self._arguments = self._aliases(arguments)

    def hold(self, arguments: Sequence[object]) -> bool:
        self._made.clear()
        try:
            is_aliased_alike = not arguments or self._aliases(arguments) == self._arguments
            return is_aliased_alike and all(map(operator.call, self._conditions))
        except Exception:  # building it again reports this at its line
            return False

    def require(self, condition: Callable[[], bool]) -> None:
        self._conditions.append(condition)

    def give_up(self) -> None:
        self._conditions.insert(0, lambda: False)

    def bind(self, holder: object, name: str, read: Callable[[], object]) -> None:
        binding = read, (found := read())
        first = self._bindings.setdefault((id(holder), name), binding)
        if first is binding:
            self._new_bindings.append(binding)
            self._shared[id(found)] = found
        elif first[1] is not found:
            self.give_up()

    def watch(self, thing: object) -> None:
        if type(thing) in ATOMS or id(thing) in self._data or (is_code(thing) and has_plain_operators(thing)):
            return
        if thing is self._updated:
            self._logs.append(thing)
        elif found := self._covering(thing):
            self._data[id(thing)] = thing, found
            self._new_data.append(thing)
        else:
            self.give_up()

    @contextlib.contextmanager
    def updating(self, container: object) -> Iterator[None]:
        """Wraps a statement such as `LOG.append(len(LOG))`. What it reads of the container stays in the container."""
        outer, self._updated, requests = self._updated, container, current().requests
        yield
        self._updated = outer
        if current().requests != requests:
            self.give_up()

    def function(self, function: object) -> None:
        """A function can be changed in place, as IPython's autoreload does."""
        if isinstance(function, types.FunctionType):
            for name in ("__code__", "__defaults__", "__kwdefaults__"):
                self._bind_attribute(function, name)
            self.watch(function.__kwdefaults__)

    def attribute(self, read: Callable[[Any, str], object], owner: object, name: str) -> object:
        """`read(owner, name)`."""
        holder = owner if is_code(owner) else type(owner)
        if holder is not owner and is_trusted(holder):
            return read(owner, name)
        if isinstance(owner, enum.Enum):  # its class may have handed it out
            self.watch(owner)
        stored = inspect.getattr_static(owner, name, MISSING)
        is_descriptor = hasattr(type(stored), "__get__") and not isinstance(owner, types.ModuleType)
        if stored is MISSING and isinstance(owner, Traced):
            return read(owner, name)
        if stored is MISSING or (is_descriptor and _runs_users_code(stored)):
            return self.replayed(functools.partial(read, owner, name), owner, name)
        if holder is owner or name not in getattr(owner, "__dict__", ()):  # an object's own are in its fingerprint
            self._bind_attribute(holder, name)
            if not (is_descriptor or (isinstance(holder, types.ModuleType | type) and is_trusted(holder))):
                self.watch(stored)
        return read(owner, name)

    def call(self, callee: Any, args: Sequence[object], kwargs: Mapping[str, object]) -> object:
        """A call that Python runs, so that the front end does not see what it reads."""
        run = functools.partial(callee, *args, **kwargs)
        is_on_traced = (callee is getattr or callee is hasattr) and args and isinstance(args[0], Traced)
        if not (callee is isinstance or is_on_traced or is_pure(callee, args, kwargs)):
            return self.replayed(run, callee, args, kwargs)
        if isinstance(callee, type) and not is_trusted(callee):
            for name in ("__new__", "__init__"):
                self._bind_attribute(callee, name)
                self.function(getattr(callee, name))
        return run()

    def replayed(self, run: Callable[[], object], *inputs: object) -> object:
        """A call can be its own guard if all that it does to the kernel is to return a value."""
        self._require_new_reads()
        builder, context = current(), contextvars.copy_context()
        before, requests = fingerprint(inputs), builder.requests
        made = self._made_by_failed
        result = made.popleft()[1] if made and made[0][0] == before else run()
        is_unchanged = builder.requests == requests and _is_same_context(context) and fingerprint(inputs) == before
        outcome = self._covering((inputs, result)) if is_unchanged else None
        if outcome is None or any(isinstance(each, Traced | Value) for each in outcome.objects):
            self.give_up()
            return result

        def gives_the_same() -> bool:
            self._made.append((before, again := contextvars.copy_context().run(run)))
            return fingerprint((inputs, again)) == outcome

        self.require(gives_the_same)
        return result

    def _bind_attribute(self, holder: object, name: str) -> None:
        self.bind(holder, name, functools.partial(getattr, holder, name, MISSING))

    def _require_new_reads(self) -> None:
        if self._new_bindings:
            readers, found = zip(*self._new_bindings, strict=True)
            self.require(lambda: all(map(operator.is_, map(operator.call, readers), found)))
        if data := self._new_data:
            contents = fingerprint(data)
            self.require(lambda: contents is not None and fingerprint(data) == contents)
        self._new_bindings, self._new_data = [], []

    def _has_changed_what_it_read(self) -> bool:
        watched = {id(each) for _, first in self._data.values() for each in first.objects}
        return (
            any(read() is not found for read, found in self._bindings.values())
            or any(fingerprint(thing) != first for thing, first in self._data.values())
            or not watched.isdisjoint(map(id, self._logs))
        )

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
