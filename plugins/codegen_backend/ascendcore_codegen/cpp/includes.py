"""The runtime's headers, and which of them a kernel needs. Parsing them all takes longer than a small kernel does."""

import collections
import functools
import pathlib
import re

RUNTIME = pathlib.Path(__file__).parent / "runtime"

_WHOLE = "ascendcore.hpp"
_ALWAYS = "ascendcore/program.hpp"
_USED = re.compile(r"\bac::(\w+)")
_HEAD_OF_DECLARATION = re.compile(r"^\w[^{\n]*", re.MULTILINE)  # only those of the namespace have no indent
_DECLARED = re.compile(r"\w+(?=\(| =| ?$)|(?<=\()\w+(?=[,)])")  # the second kind is a macro's first argument


@functools.cache
def headers() -> dict[str, str]:
    """The text of each, by path."""
    paths = sorted(RUNTIME.rglob("*.hpp"))
    return {path.relative_to(RUNTIME).as_posix(): path.read_text(encoding="utf-8") for path in paths}


@functools.cache
def _homes() -> dict[str, set[str]]:
    """For each name, the headers that may declare it. One too many does no harm."""
    homes = collections.defaultdict(set)
    for path, text in headers().items():
        for head in _HEAD_OF_DECLARATION.findall(text):
            for name in _DECLARED.findall(head):
                homes[name].add(path)
    return dict(homes)


def includes(code: str) -> str:
    """The `#include` lines for every overload of each `ac::` name in `code`."""
    needed = {_ALWAYS}.union(*(_homes().get(name, {_WHOLE}) for name in _USED.findall(code)))
    return "".join(f'#include "{path}"\n' for path in sorted(needed))
