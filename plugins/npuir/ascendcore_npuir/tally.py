"""The counts in the summary. A specialisation counts once, however many launches and processes met it."""

import collections
from collections.abc import Mapping

from ascendcore.backend import count
from ascendcore_npuir.judge import Case
from ascendcore_npuir.verdicts import Outcome

_PLUGIN = "npuir"

_counted: set[Case] = set()


def add(case: Case) -> None:
    if case not in _counted:
        _counted.add(case)
        count(_PLUGIN, case.verdict.result().outcome, case.toolchain, *case.name)


def summary(counts: Mapping[tuple[str, ...], int]) -> str:
    cases = [key[1:] for key in counts if key[0] == _PLUGIN]
    if not cases:
        return "ascendcore: no kernel was launched, so none was compiled"
    outcomes = collections.Counter(outcome for outcome, *_ in cases)
    totals = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in Outcome)
    toolchains = "; ".join(sorted({toolchain for _, toolchain, *_ in cases}))
    kernels = len({kernel for _, _, kernel, _ in cases})
    what = f"{len(cases)} specialisation{'s' * (len(cases) != 1)} of {kernels} kernel{'s' * (kernels != 1)}"
    return f"ascendcore: {totals} ({what}), by {toolchains}"
