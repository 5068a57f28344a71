"""The CPU time of `explain` over that of `check`, each with the report that it writes.

ascendcore run benchmarks/explain.py
"""

import argparse
import contextlib
import io
import pathlib
import statistics
import sys
import tempfile
import time
import types

import speed
import torch

import ascendcore
from ascendcore import scripts

VERBS = {"check": ("check", "text"), "explain": ("explain", "text"), "page": ("explain", "html")}


def many_launches(shrink):
    """A thousand that are tiny."""
    launch, *_ = speed.add(4096)
    return (lambda: [launch() for _ in range(1000 // shrink)],)


def seconds(launch, backend, form):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        options = types.SimpleNamespace(output=pathlib.Path(folder, "report"), format=form)
        start = time.thread_time()  # not of the process, since idle threads of BLAS spin
        with ascendcore.use(backend, ignore=["ub-at-risk"]):
            status = scripts.run_and_report(options, lambda _: (launch(), 0)[1])
        assert status == 0, sys.stderr.getvalue()
        return time.thread_time() - start


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--shrink", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--most", type=float, default=2, help="for each ratio of explain, and the mean of the page")
    args = parser.parse_args()
    ratios = {"explain": [], "page": []}
    for workload in (*speed.WORKLOADS, many_launches):
        torch.manual_seed(0)
        launch, *_ = workload(args.shrink)
        rounds = [{verb: seconds(launch, *how) for verb, how in VERBS.items()} for _ in range(args.repeats)]
        best = {verb: min(times[verb] for times in rounds) for verb in VERBS}
        for verb, each in ratios.items():
            each.append(best[verb] / best["check"])
        shown = "".join(f"   {verb} {each[-1]:5.2f}x" for verb, each in ratios.items())
        print(f"{workload.__name__:18} check {best['check'] * 1e3:8.1f} ms{shown}", flush=True)
    for verb, each in ratios.items():
        print(f"{verb} over check: geometric mean {statistics.geometric_mean(each):.2f}x, worst {max(each):.2f}x")
    sys.exit(max(*ratios["explain"], statistics.geometric_mean(ratios["page"])) > args.most)


if __name__ == "__main__":
    main()
