"""Measures every figure of docs/performance.md. Run it on a quiet machine.

python benchmarks/report.py [--upstream VENV] [--write]
"""

import argparse
import importlib.metadata
import json
import os
import pathlib
import platform
import re
import shlex
import subprocess
import sys
import tempfile
import textwrap
from statistics import geometric_mean, median

from chart import chart

HERE = pathlib.Path(__file__).absolute().parent
DOCS = HERE.parent / "docs"
SUITES = ("speed", "idioms", "serving", "dialects", "layers")
SHRINK = 64
TIMED_IMPORT = "import time; start = time.perf_counter(); {}; print((time.perf_counter() - start) * 1e3)"


def output_of(*command):
    """The last line, as JSON."""
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def probe(backend, *arguments):
    print(f"{backend}: {' '.join(map(str, arguments[:3]))}", file=sys.stderr)
    return output_of(sys.executable, "-m", "ascendcore", "run", "--backend", backend, HERE / "probes.py", *arguments)


def ratios(times):
    return {name: ours / theirs for name, (ours, theirs) in times.items()}


def summary_table(cpp, numpy):
    def cells(times):
        found = ratios(times)
        worst = max(found, key=found.get)
        return f"{geometric_mean(found.values()):.2f}x", f"{found[worst]:.2f}x, {worst}"

    def row(label, suites):
        both = [{name: ms for suite in suites for name, ms in side[suite].items()} for side in (cpp, numpy)]
        return [label, str(len(both[0])), *cells(both[0]), *cells(both[1])]

    header = ["Set", "Kernels", "`cpp` over PyTorch", "at worst", "`numpy` over NumPy", "at worst"]
    return table(header, *(row(f"{suite}.py", [suite]) for suite in SUITES), row("All", SUITES))


def launch_figures(names):
    with tempfile.TemporaryDirectory() as cache:
        before, os.environ["ASCENDCORE_CACHE_DIR"] = os.environ["ASCENDCORE_CACHE_DIR"], cache
        cold = median(probe("cpp", "first_launches", *names).values())
        warm = median(probe("cpp", "first_launches", name)[name] for name in names)
        os.environ["ASCENDCORE_CACHE_DIR"] = before
    yield "A small first launch on `cpp`, compile included, median", f"{cold / 1e3:.2f} s"
    yield "The same in a new process, cache warm", f"{warm:.0f} ms"
    ours, bare, on_npu = probe("cpp", "tiny_launch")
    yield "A repeated tiny launch on `cpp`, over a bare `torch.add`", f"{ours / bare:.0f}x, {ours:.0f} µs"
    yield "A tiny `torch.add` on `npu`, over a bare one", f"{on_npu / bare:.1f}x, {on_npu:.1f} µs"


def other_figures(names):
    yield "speed.py on `auto`, over `cpp`, geometric mean", f"{geometric_mean(probe('cpp', 'auto').values()):.2f}x"
    for name, gain in probe("cpp", "threads").items():
        yield f"`cpp`, 2 threads against 1, {name}", f"{gain:.2f}x as fast"
    yield from launch_figures(names)
    statements = "from ascendcore.plugins import registry; registry()", "import numpy"
    runs = [[output_of(sys.executable, "-c", TIMED_IMPORT.format(each)) for each in statements] for _ in range(7)]
    ours, theirs = map(min, zip(*runs, strict=True))
    yield "`import ascendcore` and finding the plugins, over `import numpy`", f"{ours / theirs:.2f}x, {ours:.0f} ms"
    for backend in ("cpp", "numpy", "check"):
        small, large = (probe(backend, "memory", scale) for scale in (1, 10))
        what = f"Memory beyond the arguments on `{backend}`, at 1 and 10 times the size"
        yield what, f"{small:.0f} and {large:.0f} MB"


def table(*rows):
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in ruled)


def kernel_table(suite, least_ms, cpp, numpy):
    def cells(ours, theirs):
        return f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}x"

    header = [f"{suite}.py, ms", "Limit", "PyTorch", "`cpp`", "ratio", "NumPy", "`numpy`", "ratio"]
    return table(header, *([name, f"{least_ms[name]:.2f}", *cells(*cpp[name]), *cells(*numpy[name])] for name in cpp))


def upstream_table(python):
    """At a small size, since one of its launches would otherwise take minutes."""
    theirs = output_of(python, HERE / "upstream.py", SHRINK)
    cpp, numpy = (probe(backend, "kernels", "speed", "torch", SHRINK) for backend in ("cpp", "numpy"))
    rows = [[f"speed.py, shrunk by {SHRINK}, ms", "`cpp`", "`numpy`", "Triton-Ascend's interpreter"]]
    for name in cpp:
        upstream = f"{theirs[name]:.0f}" if name in theirs else "cannot run it"
        rows.append([name, f"{cpp[name][0]:.2f}", f"{numpy[name][0]:.2f}", upstream])
    return table(*rows)


def machine(upstream, limits):
    info = pathlib.Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    compiler = subprocess.check_output([*shlex.split(os.environ.get("CXX", "c++")), "--version"], text=True)
    software = [compiler.splitlines()[0], f"Python {platform.python_version()}"]
    software += (f"{name} {importlib.metadata.version(name)}" for name in ("numpy", "torch"))
    if upstream:
        asked = "import importlib.metadata as m, json; print(json.dumps(m.version('triton-ascend')))"
        software.append(f"triton-ascend {output_of(upstream, '-c', asked)}")
    processor = model[1] if model else platform.machine()
    load = f"{os.cpu_count()} cores of {processor} at a load average of {os.getloadavg()[1]:.1f}"
    peaks = f"It copies large arrays at {limits['GB/s']:.0f} GB/s, and peaks at {limits['GFLOP/s']:.0f} GFLOP/s."
    return textwrap.fill(f"Measured on {load}, with {', '.join(software)}. {peaks}", 120)


def write(text, cpp, numpy):
    page = DOCS / "performance.md"
    marked = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)
    page.write_text(marked.sub(lambda _: f"{text}\n", page.read_text(encoding="utf-8")), encoding="utf-8")
    torch_ms = {name: times[1] for suite in SUITES for name, times in cpp[suite].items()}
    series = {
        label: {name: times[0] for suite in SUITES for name, times in backend[suite].items()}
        for label, backend in (("cpp", cpp), ("numpy", numpy))
    }
    over_torch = {label: {name: ms / torch_ms[name] for name, ms in each.items()} for label, each in series.items()}
    (DOCS / "performance.svg").write_text(chart("Time over PyTorch's; left is faster", over_torch), encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--upstream", type=pathlib.Path, metavar="VENV", help="has triton-ascend, torch and numpy")
    parser.add_argument("--write", action="store_true", help="put the figures and the chart in docs/")
    args = parser.parse_args()
    python = args.upstream and args.upstream / "bin" / "python"
    if python and not python.exists():
        parser.error(f"{args.upstream} is not a venv: it has no bin/python")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as os.environ["ASCENDCORE_CACHE_DIR"]:
        cpp = {suite: probe("cpp", "kernels", suite, "torch") for suite in SUITES}
        numpy = {suite: probe("numpy", "kernels", suite, "numpy") for suite in SUITES}
        limits = probe("cpp", "limits")
        tables = [summary_table(cpp, numpy), table(("What", "Measured"), *other_figures(list(cpp["speed"])))]
        tables += [kernel_table(suite, limits["ms"], cpp[suite], numpy[suite]) for suite in SUITES]
        tables += [upstream_table(python)] if python else []
    text = "\n\n".join([machine(python, limits), *tables])
    print(text)
    if args.write:
        write(text, cpp, numpy)


if __name__ == "__main__":
    main()
