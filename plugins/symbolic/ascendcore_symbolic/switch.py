"""Whether launches go to the prover. Every launch asks, so this loads nothing."""

import collections
import contextlib
import contextvars
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ascendcore.backend import Launch, Settings
    from ascendcore.ir import Kernel

_VARIABLE = "_ASCENDCORE_PROVE"  # in the environment, so that it reaches child processes

captured: contextvars.ContextVar[list[tuple["Kernel", "Launch"]] | None] = contextvars.ContextVar(
    "captured", default=None
)

tally: collections.Counter[str] = collections.Counter()
"""How many accesses got each answer in this process. Launches of one shape count once."""


def turn_on() -> None:
    os.environ[_VARIABLE] = "1"


def is_on() -> bool:
    return _VARIABLE in os.environ


def has_no_backend(settings: "Settings") -> bool:
    """The default one is not installed, and the user has named no other."""
    from ascendcore import plugins  # noqa: PLC0415

    installed = (backend.name for backend, _ in plugins.registry().backends)
    return "backend" not in settings.origins and settings.backend not in installed


@contextlib.contextmanager
def capturing() -> Iterator[list[tuple["Kernel", "Launch"]]]:
    """Inside, launches are listed and not run."""
    launches: list[tuple[Kernel, Launch]] = []
    token = captured.set(launches)
    try:
        yield launches
    finally:
        captured.reset(token)


def summary(counts: collections.Counter[str]) -> str:
    proved, refuted, data = counts["proved"], counts["refuted"], counts["depend on data"]
    return f"{proved} proved, {refuted} refuted, {counts['unproved'] + data} unproved ({data} of them depend on data)"
