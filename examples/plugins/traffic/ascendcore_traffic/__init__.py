"""`ascendcore traffic script.py` counts the bytes that each line of a kernel moves to and from global memory."""

import argparse
import collections
from collections.abc import Callable

from ascendcore import hookimpl, plugins, scripts
from ascendcore.backend import implements
from ascendcore_numpy.events import Access

ASCENDCORE_API = 1


class Meter:
    def __init__(self) -> None:
        self.moved: collections.Counter[tuple[str, int, str]] = collections.Counter()

    @implements("numpy")
    def access(self, access: Access) -> None:
        if not access.is_on_chip:
            line, lanes = access.location, access.lanes(access.offsets)
            self.moved[line.file, line.line, access.kind] += len(lanes) * access.buffer.dtype.size


def _run(args: argparse.Namespace) -> int:
    scripts.apply_flags(args, "numpy")
    meter = Meter()
    try:
        # A listener slows every launch, so this one is a plugin only while its verb runs.
        with plugins.registered(meter, "traffic meter"):
            return scripts.run_script(args)
    finally:
        for (file, line, kind), size in sorted(meter.moved.items()):
            print(f"{file}:{line}: {kind} {size} bytes")


@hookimpl
def ascendcore_commands(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    scripts.add_script_arguments(add_command("traffic", "run a script, and count the bytes that each line moves", _run))
