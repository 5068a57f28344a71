"""`ub-overflow` and `ub-at-risk`, from the core's estimate."""

from collections.abc import Mapping

from ascendcore.backend import Launch, Settings, report
from ascendcore.estimate import memory_faults, tuning_faults
from ascendcore.ir import Kernel


def judge_launch(kernel: Kernel, launch: Launch) -> None:
    for fault in memory_faults(kernel, launch.settings.chip):
        launch.report(fault)


def judge_configs(kernels: Mapping[str, Kernel], settings: Settings) -> None:
    for fault in tuning_faults(kernels, settings.chip):
        report(fault, settings)
