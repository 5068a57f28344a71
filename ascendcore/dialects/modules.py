"""How a dialect describes the modules that its users import."""

from typing import NoReturn

import attrs

from ascendcore.diagnostics import Refusal


@attrs.frozen
class StandIn:
    """A module of the real package, made from ours."""

    sources: tuple[str, ...] = ()
    """Our modules, all of whose `__all__` it has."""
    not_built: str = ""
    """The real module's other names, separated by spaces. Using one is `unsupported`."""


def from_package(package: str, names: str = "", not_built: str = "") -> StandIn:
    """`names` are modules of `package`, separated by spaces."""
    return StandIn(tuple(f"{package}.{name}" for name in names.split()), not_built)


@attrs.frozen
class NotBuilt:
    name: str
    reason: str = "is valid on the device"
    hint: str = ""

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise Refusal(f"{self.name} {self.reason}, and ascendcore does not have it", code="unsupported", hint=self.hint)

    __getitem__ = __call__  # as in the launch of a kernel

    def __getattr__(self, name: str) -> NoReturn:
        """As for the member of an enumeration."""
        if name.startswith("_"):
            raise AttributeError(name)
        self()
