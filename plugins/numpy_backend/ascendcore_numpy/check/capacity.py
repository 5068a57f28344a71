"""`ub-overflow` and `ub-at-risk`, from the core's estimate."""

from collections.abc import Mapping

from ascendcore.backend import Call, Launch, Settings
from ascendcore.estimate import memory_faults, unfit_configs
from ascendcore.ir import Kernel


def judge_launch(kernel: Kernel, launch: Launch) -> None:
    for fault in memory_faults(kernel, launch.settings.chip, launch.call, launch.settings.toolchain):
        launch.report(fault)


def passed_over(kernels: Mapping[str, Kernel], calls: Mapping[str, Call], settings: Settings) -> set[str]:
    return unfit_configs(kernels, settings.chip, calls, settings.toolchain)
