"""The config keys that are also options, of the command and of pytest, as arguments for argparse."""

from typing import Any

FLAGS: dict[str, dict[str, Any]] = {
    "backend": {"metavar": "NAME", "help": "the backend that runs the kernels (default: numpy)"},
    "chip": {"metavar": "NAME", "help": "the chip to stand in for (default: Ascend910B1)"},
    "autotune": {"metavar": "first|all", "help": "with `all`, run every config of a tuned kernel and compare them"},
    "toolchain": {"metavar": "3.2|latest", "help": "the Triton-Ascend to judge kernels for (default: both)"},
    "baseline": {"metavar": "FILE", "help": "findings in FILE neither fail nor stop the run"},
    "stub": {"metavar": "NAME", "action": "append", "help": "stub a module, a library NAME.so or torch.ops.NAME"},
    "warn": {"metavar": "CODE", "action": "append", "help": "report CODE and go on"},
    "error": {"metavar": "CODE", "action": "append", "help": "stop at CODE"},
    "ignore": {"metavar": "CODE", "action": "append", "help": "say nothing about CODE"},
}

UPDATE_BASELINE: dict[str, Any] = {
    "action": "store_true",
    "help": "add this run's findings to the baseline, and remove those that no longer occur",
}
