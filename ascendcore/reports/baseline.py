"""A project's known findings. An entry has no line number, so it survives edits elsewhere in its file."""

import functools
import json
import linecache
import os
import pathlib
import sys
from collections.abc import Callable, Mapping

import attrs

from ascendcore.diagnostics import AscendcoreError, Location
from ascendcore.reports import files

VERSION = 1
_INSTALLED = ("site-packages", "dist-packages")


@attrs.frozen(order=True)
class Entry:
    file: str
    function: str
    code: str
    text: str

    def __str__(self) -> str:
        return f"{self.file}, in {self.function}: [{self.code}] {self.text}"


Entries = Mapping[Entry, str]
"""Each with an occasion that shows it: the way of running, and a test or a script."""


@attrs.frozen
class Baseline:
    path: pathlib.Path

    def relative(self, file: str) -> str:
        return _relative(self.path.parent, os.path.abspath(file))

    def entry(self, code: str, location: Location) -> Entry:
        return Entry(self.relative(location.file), location.function, code, location.source)

    def entries(self) -> Entries:
        try:
            status = self.path.stat()
            return _read(self.path, status.st_ino, status.st_mtime_ns, status.st_size)
        except FileNotFoundError:
            raise AscendcoreError(f"there is no baseline {self.path}; make it with the option to update it") from None
        except (OSError, ValueError, RecursionError) as error:
            raise AscendcoreError(f"{self.path} is not a baseline that ascendcore can read: {error}") from None

    def update(self, change: Callable[[Entries], Entries]) -> None:
        with files.locked(self.path):
            old = self.entries() if self.path.exists() else None
            if (new := change(old or {})) != old:
                rows = [attrs.asdict(entry) | {"seen_in": new[entry]} for entry in sorted(new)]
                files.write(self.path, json.dumps({"version": VERSION, "findings": rows}, indent=2, ensure_ascii=False))

    def has_line_of(self, entry: Entry) -> bool:
        """Whether its file still has the function and the text."""
        folders = [str(self.path.parent), *(folder for folder in sys.path if os.path.basename(folder) in _INSTALLED)]
        lines = [line.strip() for folder in folders for line in linecache.getlines(os.path.join(folder, entry.file))]
        is_defined = not entry.function.isidentifier() or any(f"def {entry.function}" in line for line in lines)
        return entry.text in lines and is_defined


@functools.cache
def _relative(folder: pathlib.Path, file: str) -> str:
    """An installed file goes by its place in its package, which is the same on every machine."""
    parts = pathlib.Path(file).parts
    if installed := [place for place, part in enumerate(parts) if part in _INSTALLED]:
        return "/".join(parts[installed[-1] + 1 :])
    return os.path.relpath(os.path.realpath(file), folder.resolve())


@functools.lru_cache(maxsize=4)
def _read(path: pathlib.Path, *stamp: int) -> Entries:
    fields = attrs.fields_dict(Entry)
    match json.loads(path.read_text(encoding="utf-8-sig")):
        case {"version": int(version)} if version != VERSION:
            raise ValueError(f"its format has version {version}, and this release reads version {VERSION}")
        case {"version": int(), "findings": list(rows)}:
            for number, row in enumerate(rows, 1):
                if not (isinstance(row, dict) and all(isinstance(row.get(field), str) for field in fields)):
                    raise ValueError(f"finding {number} must have text under each of {', '.join(fields)}")
            return {Entry(*(row[field] for field in fields)): str(row.get("seen_in", "")) for row in rows}
    raise ValueError('it must have a number under "version" and a list under "findings"')
