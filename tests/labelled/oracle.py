"""Hands a launch to the vendor's toolchain."""

from ascendcore import config
from ascendcore_npuir import jobs, judge, toolchain


def verdict(call):
    return judge.submit(call, call.function.location, config.settings(), with_advice=False).verdict.result()


def output(call):
    """All that the compiler printed."""
    settings = config.settings()
    return toolchain.chosen(settings).run(jobs.job_for(call, settings.chip), 300).get("output", "")
