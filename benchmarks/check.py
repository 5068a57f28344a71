"""The time and memory of backend `check`, beside those of `numpy`.

ascendcore run benchmarks/check.py
"""

import argparse
import statistics
import sys
import tracemalloc

import numpy as np
import speed
import timing
import torch
import triton
import triton.language as tl

import ascendcore

BACKENDS = ("numpy", "check")
BLOCK = 4096


def time_ratio(workload, shrink, repeats):
    torch.manual_seed(0)
    launch, output, with_torch, _ = workload(shrink)
    times = []
    for backend in BACKENDS:
        with ascendcore.use(backend, ignore=["ub-at-risk"]):
            launch()
            output.zero_()
            times.append(timing.best_ms(launch, repeats))
        timing.verify(output, with_torch())
    plain, checked = times
    print(f"{workload.__name__:18} numpy {plain:8.1f} ms   check {checked:8.1f} ms {checked / plain:7.2f}x", flush=True)
    return checked / plain


@triton.jit
def everyone_reads_all(cells, n, BLOCK: tl.constexpr):
    """The sums go into the same storage, so every load has to be remembered."""
    total = 0.0
    for start in range(0, n, BLOCK):
        total += tl.sum(tl.load(cells + start + tl.arange(0, BLOCK)))
    tl.store(cells + n + tl.program_id(0), total)


def peak_mib(backend, programs, elements):
    cells = np.ones(elements + programs, np.float32)
    with ascendcore.use(backend):
        everyone_reads_all[(1,)](cells, elements, BLOCK)
        tracemalloc.start()
        everyone_reads_all[(programs,)](cells, elements, BLOCK)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (cells[elements:] == elements).all()
    return peak / 2**20


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--shrink", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--mean", type=float, default=10, help="fail above this geometric mean")
    args = parser.parse_args()
    mean = statistics.geometric_mean([time_ratio(each, args.shrink, args.repeats) for each in speed.WORKLOADS])
    print(f"time of check over numpy: geometric mean {mean:.2f}x\n\npeak memory when each program reads every element:")
    for programs, blocks in ((64, 16), (1024, 16), (64, 256)):
        elements = max(1, blocks // args.shrink) * BLOCK
        peaks = "   ".join(f"{backend} {peak_mib(backend, programs, elements):6.1f} MiB" for backend in BACKENDS)
        print(f"{programs:5} programs {elements:8} elements   {peaks}", flush=True)
    sys.exit(mean > args.mean)


if __name__ == "__main__":
    main()
