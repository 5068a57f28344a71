"""Whether launches go to the prover. Every run of pytest imports this, so it loads the core only on demand."""

import contextlib
import contextvars
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ascendcore.backend import Launch, Setting, Settings
    from ascendcore.ir import Kernel

ANY_DATA_HELP = "accept only proofs that hold for any data: do not read the values of index tensors"

captured: contextvars.ContextVar[list[tuple["Kernel", "Launch"]] | None] = contextvars.ContextVar(
    "captured", default=None
)


@functools.cache
def declared() -> dict[str, "Setting[bool]"]:
    """This plugin's config keys."""
    from ascendcore.backend import Setting  # noqa: PLC0415

    keys = Setting("prove", False, errors=("device-differs",)), Setting("prove_any_data", False)
    return {each.key: each for each in keys}


def is_on(settings: "Settings", key: str = "prove") -> bool:
    return settings[declared()[key]]


def has_no_backend(settings: "Settings") -> bool:
    """Whether the default backend is not installed, and the user has named no other."""
    from ascendcore import plugins  # noqa: PLC0415

    installed = (backend.name for backend, _ in plugins.registry().backends)
    return "backend" not in settings.origins and settings.backend not in installed


@contextlib.contextmanager
def capturing() -> Iterator[list[tuple["Kernel", "Launch"]]]:
    """Inside, launches are recorded and not run."""
    launches: list[tuple[Kernel, Launch]] = []
    token = captured.set(launches)
    try:
        yield launches
    finally:
        captured.reset(token)
