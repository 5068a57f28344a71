"""What users are told when something is wrong, and the exceptions that carry it."""

import difflib
import enum
import linecache
import re
from collections.abc import Iterable, Iterator

import attrs

__all__ = ["FATAL", "Diagnostic", "Level", "Location", "Refusal", "require", "unknown_name"]


class Level(enum.StrEnum):
    ERROR = "error"
    WARNING = "warning"
    IGNORED = "ignored"


LEVELS: dict[str, Level] = {
    "compile": Level.ERROR,
    "unsupported": Level.ERROR,
    "out-of-bounds": Level.ERROR,
    "deadlock": Level.ERROR,
    "misaligned": Level.ERROR,
    "bad-operand": Level.ERROR,
    "assertion": Level.ERROR,
    "grid-limit": Level.ERROR,
    "ub-overflow": Level.ERROR,
    "configs-differ": Level.ERROR,
    "race": Level.ERROR,
    "int-overflow": Level.ERROR,
    "unpaired-event": Level.ERROR,
    "no-output": Level.WARNING,
    "rounded-copy": Level.WARNING,
    "empty-grid": Level.WARNING,
    "device-differs": Level.WARNING,
    "ub-at-risk": Level.WARNING,
    "undefined-value": Level.WARNING,
    "outside-view": Level.WARNING,
    "masked-access": Level.WARNING,
    "nan-origin": Level.WARNING,
    "scalar-fallback": Level.WARNING,
    "recompiled": Level.WARNING,
    "grid-size": Level.WARNING,
    "wasted-padding": Level.WARNING,
    "unproved": Level.WARNING,
}
"""The core's codes, each with the level that it has unless the user sets another."""

FATAL = frozenset({"compile", "unsupported", "deadlock"})
"""The codes after which there is nothing left to run."""

_CHOICES_SHOWN = 100
_IGNORE_COMMENT = re.compile(r"#\s*ascendcore:\s*ignore\[([^]]*)\]")


@attrs.frozen
class Location:
    """A line of a kernel, and the jit call through which it was reached."""

    file: str
    line: int
    function: str
    caller: "Location | None" = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def source(self) -> str:
        return linecache.getline(self.file, self.line).strip()

    def callers(self) -> Iterator["Location"]:
        caller = self.caller
        while caller is not None:
            yield caller
            caller = caller.caller

    def ignores(self, code: str) -> bool:
        """Whether this line, or a call that leads to it, has the comment `# ascendcore: ignore[CODE, ...]`."""
        lists = (codes for line in (self, *self.callers()) for codes in _IGNORE_COMMENT.findall(line.source))
        return any(code in codes.replace(",", " ").split() for codes in lists)


@attrs.frozen
class Diagnostic:
    code: str
    text: str
    location: Location
    hint: str = ""
    program: tuple[int, int, int] | None = None
    details: tuple[str, ...] = ()
    related: tuple[Location, ...] = ()
    """Other lines that share the fault, as the second access of a race does. An ignore comment counts there too."""

    def notes(self) -> Iterator[str]:
        """All that is said after the text and the source line."""
        if self.program is not None:
            yield f"in program {self.program} of {self.location.function}"
        yield from self.details
        yield from (f"called from {call} in {call.function}: {call.source}" for call in self.location.callers())
        if self.hint:
            yield f"try: {self.hint}"

    def render(self, level: Level) -> str:
        head = f"{self.location}: {level}[{self.code}]: {self.text}"
        return "\n  ".join((head, f"  {self.location.source}", *self.notes()))


@attrs.frozen
class Finding:
    diagnostic: Diagnostic
    level: Level
    is_known: bool = False
    """Whether it is in the baseline, so that it fails nothing."""


class AscendcoreError(Exception):
    """A fault in the user's kernel, arguments or set-up. Its message is all that they need to see."""


class KernelError(AscendcoreError):
    """A diagnostic at the level of an error."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
        self.code = diagnostic.code

    def __str__(self) -> str:
        return self.diagnostic.render(Level.ERROR)


class Refusal(AscendcoreError):
    """A diagnostic that has no line yet. Type rules and dialects raise it; the front end knows the line."""

    def __init__(self, text: str, *, code: str = "compile", hint: str = "") -> None:
        super().__init__(text)
        self.code = code
        self.hint = hint

    def at(self, location: Location) -> KernelError:
        return KernelError(Diagnostic(self.code, str(self), location, self.hint))


def require(condition: object, text: str, hint: str = "") -> None:
    """Refuse with `compile` unless `condition` holds."""
    if not condition:
        raise Refusal(text, hint=hint)


def unknown_name(what: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among the `known` ones."""
    names = sorted(known)
    if close := difflib.get_close_matches(str(name), names, n=1):
        choices = f" The choices are {', '.join(names)}" if len(names) <= _CHOICES_SHOWN else ""
        return f"unknown {what} {name!r}; did you mean {close[0]!r}?{choices}"
    return f"unknown {what} {name!r}; the choices are {', '.join(names)}"
