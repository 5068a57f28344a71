"""The time that `ascendcore compile` adds to a launch of each kernel of speed.py, if the launch waits for its verdict.

ascendcore run benchmarks/verdicts.py
"""

import os
import statistics
import tempfile
import time

import speed

import ascendcore
from ascendcore.backend import collecting
from ascendcore_npuir import switch

SHRINK = 64


def milliseconds(launch, **keys):
    with collecting(), ascendcore.use(**keys):
        start = time.perf_counter()
        launch()
        return 1e3 * (time.perf_counter() - start)


def main():
    launches = {workload.__name__: workload(SHRINK)[0] for workload in speed.WORKLOADS}
    alone = {name: min(milliseconds(launch) for _ in range(4)) for name, launch in launches.items()}
    switch.turn_on()
    rows = []
    print(f"{'ms added':18} {'cold':>9} {'from disk':>9} {'again':>9}")
    for name, launch in launches.items():
        # Verdicts are remembered for each time limit, so a new limit sends the launch to the disk.
        rows.append([milliseconds(launch, toolchain_timeout=limit) - alone[name] for limit in (60, 61, 61)])
        print(f"{name:18}", *(f"{each:9.1f}" for each in rows[-1]), flush=True)
    print(f"{'median':18}", *(f"{statistics.median(column):9.1f}" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["ASCENDCORE_CACHE_DIR"]:
        main()
