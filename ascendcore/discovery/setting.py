"""How a config key is declared."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import attrs

T = TypeVar("T")

_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


@attrs.frozen(eq=False)
class Setting(Generic[T]):
    """A config key. `settings[setting]` is its value."""

    key: str
    default: T
    parse: Callable[[Any], T] | None = None
    """Takes what the user wrote, and raises ValueError if that is bad. Without it, the type must be the default's."""
    errors: tuple[str, ...] = ()
    """The warnings that are errors while its value is true, unless the user gives them a level."""

    def parsed(self, value: Any) -> T:
        if self.parse:
            return self.parse(value)
        kind = type(self.default)
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise ValueError(f"expected {_EXPECTED.get(kind, f'a {kind.__name__}')}, not {value!r}")
        return value  # type: ignore[no-any-return]
