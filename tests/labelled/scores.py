"""Holds the memory estimate against the planner's verdicts, on the fitted cases and on the held-out ones.

PYTHONPATH=tests ascendcore run tests/labelled/scores.py
"""

import collections

import ascendcore
from ascendcore.chips import CHIPS, DEFAULT_CHIP
from ascendcore.estimate import memory_faults
from labelled import labels, launches, memory_cases


def estimated(name, block):
    call = memory_cases.call(name, block)
    with ascendcore.use(toolchain="3.2"):
        faults = memory_faults(launches.built(call), CHIPS[DEFAULT_CHIP], call, "3.2")
    return faults[0].code if faults else "fits"


def outcomes(names):
    """The cases and their blocks, by the planner's verdict and the estimate's."""
    found, known = collections.defaultdict(list), labels.read("memory")
    for name in sorted(names):
        for block, verdict in known[name].items():
            found[verdict, estimated(name, int(block))].append(f"{name} at {block}")
    return found


if __name__ == "__main__":
    for part, names in {"fitted": memory_cases.FITTED, "held out": memory_cases.HELD_OUT}.items():
        print(f"{part}: {len(names)} kernels")
        for (planner, estimate), cases in sorted(outcomes(names).items()):
            which = f": {', '.join(cases)}" * (planner != estimate)
            print(f"  planner {planner:12} estimate {estimate:12} {len(cases):3}{which}")
