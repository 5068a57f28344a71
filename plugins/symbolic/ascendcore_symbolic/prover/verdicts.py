"""What the prover answers."""

import enum
from collections.abc import Iterable, Mapping

import attrs

from ascendcore.diagnostics import Diagnostic, Location


class Answer(enum.StrEnum):
    PROVED = "proved"
    UNPROVED = "unproved"
    REFUTED = "refuted"

    @classmethod
    def worst(cls, answers: Iterable["Answer"]) -> "Answer":
        return max(answers, key=list(cls).index, default=cls.PROVED)


@attrs.frozen
class Objection:
    """A fault that the prover found, or an `unproved` warning."""

    diagnostic: Diagnostic
    sizes: Mapping[str, int] = attrs.field(factory=dict)
    """The smallest sizes that cause it, in order of creation."""
    is_about_data: bool = False

    @property
    def answer(self) -> Answer:
        return Answer.UNPROVED if self.diagnostic.code == "unproved" else Answer.REFUTED

    @property
    def rank(self) -> tuple[bool, list[int]]:
        """A sort key: refutations come first, and smaller sizes before larger ones."""
        return self.answer is Answer.UNPROVED, list(self.sizes.values())


@attrs.frozen
class Verdict:
    """The answer for one subject: an access such as "load x", the "operands" of a line's ops, or the "launch"."""

    location: Location
    subject: str
    objections: tuple[Objection, ...] = ()

    @property
    def answer(self) -> Answer:
        return Answer.worst(each.answer for each in self.objections)

    def __str__(self) -> str:
        codes = dict.fromkeys(each.diagnostic.code for each in self.objections if each.answer is Answer.REFUTED)
        return f"line {self.location.line}: {self.subject}: {self.answer}" + f" ({', '.join(codes)})" * bool(codes)


def merged(verdicts: Iterable[Verdict]) -> tuple[Verdict, ...]:
    """One for each subject on each line, with the first objection of each code."""
    groups: dict[tuple[Location, str], list[Objection]] = {}
    for verdict in verdicts:
        groups.setdefault((verdict.location, verdict.subject), []).extend(verdict.objections)
    return tuple(Verdict(*key, _first_of_each_code(objections)) for key, objections in groups.items())


def _first_of_each_code(objections: list[Objection]) -> tuple[Objection, ...]:
    firsts: dict[str, Objection] = {}
    for objection in sorted(objections, key=lambda each: each.rank):
        firsts.setdefault(objection.diagnostic.code, objection)
    return tuple(firsts.values())
