"""The time and memory of backend `check`, beside those of `numpy`.

ascendcore run benchmarks/check.py
"""

import argparse
import functools
import math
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
VOCABULARY = 50_257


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


@triton.jit
def loss_kernel(logits, labels, losses, n, BLOCK: tl.constexpr):
    """Cross entropy that leaves its gradient in place of the logits, as training libraries do."""
    row, label = logits + tl.program_id(0).to(tl.int64) * n, tl.load(labels + tl.program_id(0))
    picked, peak, total = tl.load(row + label), -float("inf"), 0.0
    for start in range(0, n, BLOCK):
        column = start + tl.arange(0, BLOCK)
        x = tl.load(row + column, mask=column < n, other=-float("inf"))
        new_peak = tl.maximum(peak, tl.max(x))
        total, peak = total * tl.exp(peak - new_peak) + tl.sum(tl.exp(x - new_peak)), new_peak
    for start in range(0, n, BLOCK):
        column = start + tl.arange(0, BLOCK)
        tl.store(row + column, tl.exp(tl.load(row + column, mask=column < n) - peak) / total, mask=column < n)
    tl.store(row + label, tl.load(row + label) - 1)
    tl.store(losses + tl.program_id(0), peak + tl.log(total) - picked)


@triton.jit
def sharing_kernel(x, ids, out, HOW: tl.constexpr, BLOCK: tl.constexpr):
    program, lane = tl.program_id(0), tl.arange(0, BLOCK)
    i = program * BLOCK + lane
    if HOW == "split-K atomics":
        tl.atomic_add(out + program // 4 * BLOCK + lane, tl.load(x + i))
    elif HOW == "interleaved stores":
        tl.store(out + lane * tl.num_programs(0) + program, tl.load(x + i))
    else:
        tl.store(out + tl.load(ids + i), tl.load(x + i))


def sharing(how, programs):
    x, ids, out = torch.ones(programs * BLOCK), torch.randperm(programs * BLOCK), torch.zeros(programs * BLOCK)

    def launch():
        sharing_kernel[(programs,)](x, ids, out, how, BLOCK)
        assert out.count_nonzero() == len(out) // (4 if how == "split-K atomics" else 1)

    return launch


def loss(rows):
    logits, labels, losses = torch.randn(rows, VOCABULARY), torch.randint(VOCABULARY, (rows,)), torch.empty(rows)
    expected = torch.nn.functional.cross_entropy(logits[:2], labels[:2], reduction="none")

    def launch():
        loss_kernel[(rows,)](logits, labels, losses, VOCABULARY, BLOCK)
        timing.verify(losses[:2], expected)

    return launch


def shared_reads(programs, elements):
    cells = np.ones(elements + programs, np.float32)

    def launch():
        everyone_reads_all[(programs,)](cells, elements, BLOCK)
        assert (cells[elements:] == elements).all()

    return launch


def cost(backend, prepare):
    """The seconds of one launch, and the most that it allocates. Tracing slows it, so they come from two."""
    with ascendcore.use(backend):
        prepare()()
        seconds, launch = timing.best_ms(prepare(), 1) / 1e3, prepare()
        tracemalloc.start()
        launch()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{backend} {seconds:6.2f} s {peak / 2**20:6.1f} MiB"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--shrink", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--mean", type=float, default=math.inf, help="fail above this geometric mean")
    args = parser.parse_args()
    mean = statistics.geometric_mean([time_ratio(each, args.shrink, args.repeats) for each in speed.WORKLOADS])
    print(f"time of check over numpy: geometric mean {mean:.2f}x\n\ntime and peak memory beyond the arguments:")
    cases = {}
    for rows in (max(2, count // args.shrink) for count in (512, 5120)):
        cases[f"a loss over {rows} x {VOCABULARY} logits"] = functools.partial(loss, rows)
    for programs, blocks in ((64, 16), (640, 16), (64, 160)):
        elements = max(1, blocks // args.shrink) * BLOCK
        cases[f"{programs} programs read all {elements} elements"] = functools.partial(shared_reads, programs, elements)
    for how in ("split-K atomics", "interleaved stores", "a random permutation"):
        for programs in (4 * max(1, count // args.shrink) for count in (128, 1280)):
            cases[f"{how} of {programs * BLOCK} elements"] = functools.partial(sharing, how, programs)
    for name, prepare in cases.items():
        print(f"{name:44}", *(cost(backend, prepare) for backend in BACKENDS), sep="   ", flush=True)
    sys.exit(mean > args.mean)


if __name__ == "__main__":
    main()
