"""`check` against what the vendor's toolchain said of the same kernels."""

import pytest

import ascendcore
from ascendcore import config
from ascendcore.passes.device import device_faults
from labelled import labels, launches, memory_cases, refusal_cases, scores


@pytest.mark.parametrize("names", [memory_cases.FITTED, memory_cases.HELD_OUT], ids=["fitted", "held out"])
def test_the_estimate_finds_overflows_and_no_false_one(names):
    found = scores.outcomes(names)
    assert found["fits", "ub-overflow"] + found["ub-at-risk", "ub-overflow"] + found["fits", "ub-at-risk"] == []
    missed = found["ub-overflow", "fits"] + found["ub-overflow", "ub-at-risk"]
    assert len(found["ub-overflow", "ub-overflow"]) >= 9 * len(missed), missed


def is_refused(call):
    try:
        certain, _ = device_faults(launches.built(call), config.settings(), is_judging=True)
    except ascendcore.KernelError as error:
        return error.code == "compile"
    return any("refuses" in fault.text for fault in certain)


@pytest.mark.parametrize("chip", labels.CHIPS)
def test_the_table_of_refusals_is_the_toolchains(chip):
    known = labels.read(chip)
    with ascendcore.use(chip=chip, toolchain="3.2"):
        calls = {name: call for name, call in refusal_cases.calls() if name in known}
        wrong = [name for name in known if is_refused(calls[name]) == (known[name] == "compiled")]
    assert wrong == []
