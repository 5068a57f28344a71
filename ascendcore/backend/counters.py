"""Counters in mapped files. Adding to one takes no system call, and the sum outlives a process that is killed."""

import contextlib
import functools
import mmap
import os
import pathlib
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import attrs

Key: TypeAlias = tuple[str, ...]

SUFFIX = ".counters"
_PAGE_BYTES = 1 << 15


@attrs.frozen
class Counter:
    """Where one process keeps its sum for a key."""

    key: Key
    page: str
    index: int


class Counters:
    """Those of one process. Nobody else writes to its pages, so processes need no lock."""

    def __init__(self, folder: str, announce: Callable[[Counter], None]) -> None:
        self._announce = announce
        self._folder = folder
        self._lock = threading.RLock()
        self._cells: dict[Key, memoryview] = {}
        self._free: Iterator[tuple[str, int, memoryview]] = iter(())

    def add(self, key: Key, amount: int) -> None:
        with self._lock:
            if key not in self._cells:
                self._cells[key] = self._new_cell(key)
            self._cells[key][0] += amount

    def _new_cell(self, key: Key) -> memoryview:
        if (free := next(self._free, None)) is None:
            name, page = self._new_page()
            self._free = ((name, index, page[index : index + 1]) for index in range(len(page)))
            free = next(self._free)
        name, index, cell = free
        self._announce(Counter(key, name, index))
        return cell

    def _new_page(self) -> tuple[str, memoryview]:
        with contextlib.suppress(FileNotFoundError):
            descriptor, path = tempfile.mkstemp(SUFFIX, dir=self._folder)
            with open(descriptor, "r+b") as file:
                file.write(bytes(_PAGE_BYTES))  # on a full disk, a store to a hole would kill the process
                file.flush()
                return os.path.basename(path), memoryview(mmap.mmap(descriptor, _PAGE_BYTES)).cast("q")
        return "", memoryview(bytearray(_PAGE_BYTES)).cast("q")  # the run has ended, so nobody will read it


def values(folder: str, counters: Sequence[Counter]) -> list[int]:
    page = functools.cache(lambda name: memoryview(pathlib.Path(folder, name).read_bytes()).cast("q"))
    return [page(each.page)[each.index] for each in counters]
