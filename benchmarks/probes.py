"""The measurements of report.py. Each needs a process of its own, and prints its result as JSON.

ascendcore run --backend cpp benchmarks/probes.py threads
"""

import importlib
import json
import resource
import sys
import time

import speed
import timing
import torch
import triton
from limits import limits

import ascendcore

MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # in the units of ru_maxrss


def once_ms(call):
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3


def kernels(module, against, shrink=1):
    workloads = importlib.import_module(module).WORKLOADS
    return {each.__name__: timing.measure(each, against, int(shrink)) for each in workloads}


def best_ms(launch, **settings):
    with ascendcore.use(**settings):
        launch()
        return timing.best_ms(launch, 10)


def threads():
    launches = {each.__name__: each(1)[0] for each in (speed.softmax, speed.matmul)}
    return {name: best_ms(launch, threads=1) / best_ms(launch, threads=2) for name, launch in launches.items()}


def auto():
    launches = ((each.__name__, each(1)[0]) for each in speed.WORKLOADS)
    return {name: best_ms(launch, backend="auto") / best_ms(launch, backend="cpp") for name, launch in launches}


def first_launches(*names):
    """At a small size, so that the launch itself takes no time."""
    return {name: once_ms(getattr(speed, name)(64)[0]) for name in names}


def tiny_launch():
    """Microseconds for a launch, for a `torch.add`, and for one on `npu`."""
    x, y, out = torch.ones(8), torch.ones(8), torch.empty(8)

    def best_us(call):
        return timing.best_ms(lambda: [call() for _ in range(1000)], 20)

    ours = best_us(lambda: speed.add_kernel[(1,)](x, y, out, 8, BLOCK=8))
    with torch._C.DisableTorchFunction():
        bare = best_us(lambda: torch.add(x, y))
    x, y = x.npu(), y.npu()
    return ours, bare, best_us(lambda: torch.add(x, y))


def memory(scale):
    """The megabytes that launches add to the peak, with arguments that are filled in place."""
    rows = 8192 * int(scale)
    x, out = torch.empty(rows, 512).normal_(), torch.zeros(rows, 512)
    ids = torch.empty(rows, 512, dtype=torch.int64).random_(512)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    speed.softmax_kernel[(rows // 2,)](x, out, 1000, 1000, BLOCK=1024)
    speed.add_kernel[(triton.cdiv(x.numel(), 1024),)](x, x, out, x.numel(), BLOCK=1024)
    speed.indexed_kernel[(rows // 2,)](x, ids, out, rows, N=512, B=2, OP="gather")
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / MEGABYTE


if __name__ == "__main__":
    probes = (kernels, threads, auto, first_launches, tiny_launch, memory, limits)
    print(json.dumps({each.__name__: each for each in probes}[sys.argv[1]](*sys.argv[2:])))
