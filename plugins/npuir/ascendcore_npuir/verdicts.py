"""What the toolchain made of a job."""

import enum
from typing import Any

import attrs

from ascendcore.diagnostics import Diagnostic, Location
from ascendcore.estimate import Allocation


class Outcome(enum.StrEnum):
    COMPILED = "compiled"
    REFUSED = "refused"
    NOT_COMPILED = "not compiled"


@attrs.frozen
class Verdict:
    outcome: Outcome
    findings: tuple[Diagnostic, ...] = ()
    """Unless it compiled, there is exactly one."""
    is_repeatable: bool = True
    """False if another try might end otherwise, as after a time limit."""
    is_of_front_end: bool = False
    """Whether Triton-Ascend refused it, before the compiler saw it."""
    allocations: tuple[Allocation, ...] = ()
    """The planner's map, if it compiled or overflowed."""

    @property
    def overflows(self) -> bool:
        return any(each.code == "ub-overflow" for each in self.findings)

    @classmethod
    def from_dict(cls, fields: Any) -> "Verdict":
        """Undoes `attrs.asdict`."""
        findings = tuple(map(_diagnostic, fields["findings"]))
        allocations = tuple(
            Allocation(**each | {"location": _location(each["location"])}) for each in fields["allocations"]
        )
        return cls(**fields | {"outcome": Outcome(fields["outcome"]), "findings": findings, "allocations": allocations})


def _location(fields: Any) -> Location:
    return Location(**fields | {"caller": fields["caller"] and _location(fields["caller"])})


def _diagnostic(fields: Any) -> Diagnostic:
    places = {"location": _location(fields["location"]), "related": tuple(map(_location, fields["related"]))}
    return Diagnostic(**fields | places | {"details": tuple(fields["details"])})


def not_compiled(reason: str, location: Location, hint: str = "", *, is_repeatable: bool = True) -> Verdict:
    return Verdict(Outcome.NOT_COMPILED, (Diagnostic("not-compiled", reason, location, hint),), is_repeatable)
