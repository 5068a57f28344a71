"""The verdicts on one kernel in one scene."""

from collections.abc import Iterator

from ascendcore import KernelError, plugins
from ascendcore.backend import Launch, Walker
from ascendcore.diagnostics import Level
from ascendcore.ir import Kernel
from ascendcore.ir.terms import Constant
from ascendcore_symbolic.prover.bounds import judge_access, judge_check
from ascendcore_symbolic.prover.races import Races
from ascendcore_symbolic.prover.search import Search, doubt
from ascendcore_symbolic.prover.verdicts import Verdict
from ascendcore_symbolic.scene import Scene
from ascendcore_symbolic.solver import Clock
from ascendcore_symbolic.tracer import Access, Check
from ascendcore_symbolic.walk import walk

CODES = frozenset({"out-of-bounds", "int-overflow", "race", "ub-overflow"})
CODES_OF_A_RUN = frozenset({"misaligned", "bad-operand"})
"""Decided too if the launch will not be run, which would have found them."""
WARNINGS_OF_A_RUN = frozenset({"device-differs", "rounded-copy"})
"""Likewise, if the user has made them errors."""


def lowered(kernel: Kernel) -> Walker:
    return plugins.registry().binding("symbolic").lower(kernel)


def refused(kernel: Kernel, error: KernelError) -> Verdict:
    """On a kernel that cannot be followed over symbols."""
    fault = error.diagnostic
    objection = doubt(fault.location, f"{kernel.name} is safe", (), reason=fault.text, hint=fault.hint)
    return Verdict(kernel.location, "launch", (objection,))


def judge(walker: Walker, launch: Launch, scene: Scene, *, will_run: bool) -> Iterator[Verdict]:
    levels = launch.settings.levels
    raised = {code for code in WARNINGS_OF_A_RUN if levels.get(code) is Level.ERROR}
    wanted = CODES if will_run else CODES | CODES_OF_A_RUN | raised
    wanted = frozenset(code for code in wanted if levels.get(code) is not Level.IGNORED)
    search = Search(walk(walker, scene, Clock()))
    racing, wrapping = [], set()
    for step in search.tracer.steps:
        location = step.op.location
        codes = frozenset(code for code in wanted if not location.ignores(code))
        if isinstance(step, Check) and step.code in codes:
            yield Verdict(location, "operands", tuple(judge_check(search, step)))
        elif isinstance(step, Access) and not _is_not_chosen(search, step):
            objections = tuple(judge_access(search, step, codes))
            yield Verdict(location, step.subject, objections)
            wrapping |= {step for each in objections if each.diagnostic.code == "int-overflow"}
            racing += [step] * ("race" in codes)
    # Races come last, since their number grows with the square and they may use up the time.
    yield from Races(search, wrapping).judge(racing)


def _is_not_chosen(search: Search, access: Access) -> bool:
    """A pointer that is chosen at run time is recorded for each tensor that it might lead to."""
    return not isinstance(access.buffer, Constant) and search.problem(access.facts).is_excluded()
