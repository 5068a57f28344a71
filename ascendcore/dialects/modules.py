"""How a dialect describes the modules that its users import, and the names in them that are not built."""

import abc
from typing import Any, NoReturn

import attrs

from ascendcore.diagnostics import Refusal
from ascendcore.ir.builder import is_building

_IS_VALID = "is valid on the device"


@attrs.frozen
class ModuleContents:
    """A module of the real package, made from ours."""

    sources: tuple[str, ...] = ()
    """Our modules, all of whose `__all__` it has."""
    not_built: str = ""
    """The real module's other names, separated by spaces. Each is a `NotBuilt`."""
    is_open: bool = False
    """Whether every other name and submodule is taken to be real and not built. Otherwise it is a misspelling."""
    reason: str = _IS_VALID
    """What the message says of such a name."""
    on_import: str = ""
    """A function, as `module:name`, that does what importing the real module does."""


OPEN = ModuleContents(is_open=True)
STUB = ModuleContents(is_open=True, reason="is stubbed by the key `stub`")

stubs: set[str] = set()
"""The key `stub`, as it was at activation. An import cannot wait for a config file to be read."""


def from_package(package: str, names: str = "", not_built: str = "") -> ModuleContents:
    """`names` are modules of `package`, separated by spaces."""
    return ModuleContents(tuple(f"{package}.{name}" for name in names.split()), not_built)


class NotBuilt(abc.ABCMeta):
    """A real name that ascendcore does not have. Calling it gives `unsupported`, and mentioning it is harmless.

    Each is a class of exceptions, since nothing else can be both caught and subclassed.
    """

    _name: str
    _reason: str
    _hint: str

    def __new__(cls, name: str, reason: Any = _IS_VALID, hint: Any = "", /, **options: Any) -> Any:
        if isinstance(reason, tuple):  # a class statement, which passes the bases and the namespace
            return super().__new__(cls, name, reason, hint)
        module, _, last = name.rpartition(".")
        facts = {"_name": name, "_reason": reason, "_hint": options.get("hint", hint), "__module__": module}
        return super().__new__(cls, last, (Exception,), facts)

    def __init__(cls, *args: object, **options: object) -> None:
        pass

    def __call__(cls, *args: object, **kwargs: object) -> NoReturn:
        text = f"{cls._name} {cls._reason}, and ascendcore does not have it"
        raise Refusal(text, code="unsupported", hint=cls._hint)

    def __getattr__(cls, name: str) -> "NotBuilt":
        """As for the member of an enumeration."""
        if name.startswith("_") or Exception not in cls.__bases__:
            raise AttributeError(name)
        member = cls._part(f"{cls._name}.{name}")
        setattr(cls, name, member)
        return member

    def __getitem__(cls, key: object) -> "NotBuilt":
        """As in a generic type, or in the launch of a kernel."""
        return cls._part(cls._name)

    def _part(cls, name: str) -> "NotBuilt":
        if is_building():  # a kernel computes with what it names
            cls()
        return cls if name == cls._name else NotBuilt(name, cls._reason, cls._hint)

    def __repr__(cls) -> str:
        return f"<{cls.__module__}.{cls.__name__}, which ascendcore does not have>"

    # Whatever needs its value is a use. Without `__iter__`, Python would subscript it for ever.
    register = __iter__ = __int__ = __index__ = __float__ = __call__
