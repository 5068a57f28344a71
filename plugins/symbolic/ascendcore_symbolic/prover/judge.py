"""Computes the verdicts for one launch."""

from collections.abc import Container, Iterator

from ascendcore import KernelError, plugins
from ascendcore.backend import Launch, Walker
from ascendcore.diagnostics import Level, Location
from ascendcore.ir import Kernel
from ascendcore.ir.terms import Constant
from ascendcore_symbolic.prover.bounds import judge_access, judge_check
from ascendcore_symbolic.prover.races import Races
from ascendcore_symbolic.prover.search import Search, unproved
from ascendcore_symbolic.prover.verdicts import Verdict
from ascendcore_symbolic.scene import Scene
from ascendcore_symbolic.solver import Clock
from ascendcore_symbolic.tracer import Access, Check
from ascendcore_symbolic.walk import walk

CODES = frozenset({"out-of-bounds", "int-overflow", "race", "ub-overflow"})
CODES_OF_A_RUN = frozenset({"misaligned", "bad-operand"})
"""A run would find these, so the prover decides them only if the launch will not be run."""
WARNINGS_OF_A_RUN = frozenset({"device-differs", "rounded-copy"})
"""Likewise, if the user has made them errors."""


def lowered(kernel: Kernel) -> Walker:
    return plugins.registry().binding("symbolic").lower(kernel)


def refused(kernel: Kernel, error: KernelError) -> Verdict:
    """The verdict for a kernel that cannot be executed symbolically."""
    fault = error.diagnostic
    objection = unproved(fault.location, f"{kernel.name} is safe", (), reason=fault.text, hint=fault.hint)
    return Verdict(kernel.location, "launch", (objection,))


def judge(
    walker: Walker, launch: Launch, scene: Scene, *, will_run: bool, only: Container[Location] | None = None,
    readable: Container[str] = (),
) -> Iterator[Verdict]:  # fmt: skip
    """With `only`, the steps at other lines are skipped. `readable` is as for `Search`."""
    levels = launch.settings.levels
    raised = {code for code in WARNINGS_OF_A_RUN if levels.get(code) is Level.ERROR}
    wanted = CODES if will_run else CODES | CODES_OF_A_RUN | raised
    wanted = frozenset(code for code in wanted if levels.get(code) is not Level.IGNORED)
    search = Search(walk(walker, scene, Clock()), readable)
    racing, wrapping = [], set()
    for step in search.tracer.steps:
        location = step.op.location
        if only is not None and location not in only:
            continue
        codes = frozenset(code for code in wanted if not location.ignores(code))
        if isinstance(step, Check) and step.code in codes:
            yield Verdict(location, "operands", tuple(judge_check(search, step)))
        elif isinstance(step, Access) and not _is_not_chosen(search, step):
            objections = tuple(judge_access(search, step, codes))
            yield Verdict(location, step.subject, objections)
            wrapping |= {step for each in objections if each.diagnostic.code == "int-overflow"}
            racing += [step] * ("race" in codes)
    # Races come last: the number of pairs is quadratic, so they may use up the time.
    yield from Races(search, wrapping).judge(racing)


def _is_not_chosen(search: Search, access: Access) -> bool:
    """A pointer that is selected at run time is recorded once for each tensor. Some of those are unreachable."""
    return not isinstance(access.buffer, Constant) and search.problem(access.facts).is_excluded()
