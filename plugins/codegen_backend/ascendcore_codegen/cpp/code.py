"""Lines of C++ in nested scopes, and the names that are declared in them."""

import contextlib
import itertools
import re
from collections.abc import Hashable, Iterator

import attrs

from ascendcore.diagnostics import Location

_RESERVED = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl
    concept const const_cast consteval constexpr constinit continue co_await co_return co_yield decltype default delete
    do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
    requires return short signed sizeof static static_assert static_cast struct switch template this thread_local throw
    true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq
    linux unix i386 ac program piece i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 e4m3 e5m2
    """.split()
)


def identifier(name: str) -> str:
    """The nearest thing to `name` that is safe in C++."""
    spelled = "".join(c if c.isascii() else f"u{ord(c):04x}" for c in name)
    plain = "_".join(re.findall("[A-Za-z0-9]+", spelled)) or "t"
    return f"v_{plain}" if plain in _RESERVED or re.match(r"\d|AC_", plain) else plain


def comment(text: str) -> str:
    # A backslash at the end, or its trigraph, would swallow the next line.
    return "// " + "".join(c if c.isprintable() else " " for c in text).rstrip("\\/ ")


@attrs.define
class _Scope:
    names: set[str] = attrs.field(factory=set)
    memos: dict[Hashable, str] = attrs.field(factory=dict)
    header: int = 0
    """The number of the line that opens it."""
    lane: str | None = None
    """The variable of a loop that `hoisted` may leave."""


class Code:
    def __init__(self, home: Location) -> None:
        self.location = home
        """The kernel line that new statements come from."""
        self._home = self._announced = home
        self._lines: list[str] = []
        self._scopes = [_Scope()]

    def __str__(self) -> str:
        return "".join(f"{line}\n" for line in self._lines)

    def line(self, text: str) -> None:
        if self.location != self._announced:
            self._announced = self.location
            self._append(comment(f"{self.cite(self.location)}: {self.location.source}"))
        self._append(text)

    def cite(self, location: Location) -> str:
        return f"line {location.line}" + (
            "" if location.function == self._home.function else f" in {location.function}"
        )

    @contextlib.contextmanager
    def block(self, header: str = "", closing: str = "", lane: str | None = None) -> Iterator[None]:
        """Braces between `header` and `closing`. A header that starts with `else` continues the block before it."""
        if header.startswith("else"):
            self._lines[-1] += f" {header} {{"
        else:
            self.line(f"{header} {{".lstrip())
        self._scopes.append(_Scope(header=len(self._lines) - 1, lane=lane))
        yield
        self._scopes.pop()
        self._append(f"}}{closing}")

    def is_invariant(self, text: str) -> bool:
        """Whether this is a loop over lanes whose variable `text` does not mention."""
        lane = self._scopes[-1].lane
        return lane is not None and lane not in re.findall(r"\w+", text)

    @contextlib.contextmanager
    def hoisted(self) -> Iterator[None]:
        """Writes just before the current block."""
        scope = self._scopes.pop()
        self._scopes[-1].names |= scope.names
        body, self._lines[scope.header :] = self._lines[scope.header :], []
        yield
        scope.header = len(self._lines)
        self._lines += body
        self._scopes.append(scope)

    def fresh(self, hint: str) -> str:
        """A name that nothing in sight has. It is free again when the current scope ends."""
        base = identifier(hint)
        return self._take(itertools.chain([base], (f"{base}_{n}" for n in itertools.count(self._first_suffix()))))

    @contextlib.contextmanager
    def lane_variable(self) -> Iterator[str]:
        """A name for the index of a loop over lanes, taken only for the length of that loop."""
        names = self._scopes[-1].names
        name = self._take(f"lane{n}" for n in itertools.count())
        yield name
        names.remove(name)

    def recall(self, key: Hashable) -> str | None:
        return next((scope.memos[key] for scope in self._scopes if key in scope.memos), None)

    def remember(self, key: Hashable, name: str) -> None:
        self._scopes[-1].memos[key] = name

    def _take(self, candidates: Iterator[str]) -> str:
        name = next(name for name in candidates if not any(name in scope.names for scope in self._scopes))
        self._scopes[-1].names.add(name)
        return name

    def _first_suffix(self) -> int:
        # A long unrolled kernel would take quadratic time to count up from 2 each time.
        taken = sum(len(scope.names) for scope in self._scopes)
        return 2 if taken < 1000 else taken

    def _append(self, text: str) -> None:
        self._lines.append("  " * (len(self._scopes) - 1) + text)
