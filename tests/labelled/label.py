"""Asks the vendor's toolchain about every case, and writes its answers to the files beside this one.

PYTHONPATH=tests ascendcore run tests/labelled/label.py TOOLCHAIN_PYTHON [memory] [CHIP ...]
"""

import functools
import sys

import ascendcore
from labelled import labels, memory_cases, oracle, refusal_cases

FIRST_BLOCK = 1024
"""Where the search starts for a case that has no label yet."""


def memory_verdict(name, block):
    verdict = oracle.verdict(memory_cases.call(name, block))
    codes = {finding.code for finding in verdict.findings}
    assert verdict.outcome == "compiled" or verdict.overflows, f"{name}: {verdict.findings[0]}"
    return next((code for code in ("ub-overflow", "ub-at-risk") if code in codes), "fits")


def memory_labels(name, block):
    """From the largest power of two that fits on the first try to the smallest that does not fit at all."""
    verdict = functools.cache(functools.partial(memory_verdict, name))
    while verdict(block) != "fits":
        block //= 2
    while verdict(2 * block) == "fits":
        block *= 2
    found = {block: "fits"}
    while found[block] != "ub-overflow":
        block *= 2
        found[block] = verdict(block)
    return found


def refusal_calls(chip):
    """The other chips get what the first refuses, and a sample of the rest."""
    if chip == labels.CHIPS[0]:
        return refusal_cases.calls()
    known, numbered = labels.read(labels.CHIPS[0]), enumerate(refusal_cases.calls())
    return ((name, call) for k, (name, call) in numbered if known[name] != "compiled" or k % 10 == 0)


def main(python, *wanted):
    with ascendcore.use(toolchain_python=python, toolchain_timeout=600):
        for what in wanted or ("memory", *labels.CHIPS):
            if what == "memory":
                known = labels.read("memory")
                starts = {name: min(map(int, known.get(name, [FIRST_BLOCK]))) for name in memory_cases.CASES}
                labels.write("memory", {name: memory_labels(name, block) for name, block in starts.items()})
            else:
                with ascendcore.use(chip=what):
                    verdicts = {name: oracle.verdict(call) for name, call in refusal_calls(what)}
                labels.write(what, {name: verdict.outcome for name, verdict in verdicts.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
