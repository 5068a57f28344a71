"""The user's lines, from the locations that the toolchain prints."""

import re
from collections.abc import Iterable

from ascendcore.diagnostics import Location
from ascendcore_npuir.jobs import Job

_PLACE = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+):\d+')
_ESCAPE = re.compile(rb"\\([0-9A-F]{2}|\\)")
_ALIAS = re.compile(r"#loc\d*")
_DEFINITION = re.compile(rf"^({_ALIAS.pattern}) = (.*)$", re.MULTILINE)


def _unescaped(text: str) -> str:
    """MLIR writes a byte that is not printable ASCII as two hexadecimal digits."""
    data = _ESCAPE.sub(lambda found: found[1] if found[1] == b"\\" else bytes([int(found[1], 16)]), text.encode())
    return data.decode(errors="surrogateescape")


class Places:
    def __init__(self, job: Job, linalg: str = "") -> None:
        self._functions = [entry for entry in job.table if entry["kind"] == "function"]
        self._aliases = dict(_DEFINITION.findall(linalg))
        kernel = self._functions[0]
        self.kernel = Location(kernel["file"], kernel["line"], kernel["name"])

    def of_lines(self, lines: Iterable[tuple[str, int]]) -> Location:
        """`lines` go from a line out through its callers. Those in Triton's own library are left out."""
        location = None
        for file, line in reversed(list(lines)):
            for entry in self._functions:
                if entry["file"] == file and 0 <= line - entry["line"] <= entry["text"].rstrip().count("\n"):
                    location = Location(file, line, entry["name"], location)
                    break
        return location or self.kernel

    def of_text(self, text: str) -> Location:
        """For MLIR's `loc(...)`, with or without aliases, or its `file:line:column`."""
        return self.of_lines(self._lines(text))

    def _lines(self, text: str) -> list[tuple[str, int]]:
        while (expanded := _ALIAS.sub(lambda alias: self._aliases.get(alias[0], alias[0]), text)) != text:
            text = expanded
        lines = [(_unescaped(file), int(line)) for file, line in _PLACE.findall(text)]
        if bare := not lines and re.fullmatch(r"(.+):(\d+):\d+", text):
            return [(bare[1], int(bare[2]))]
        return lines[:1] if "fused" in _PLACE.sub("", text) and "callsite" not in text else lines
