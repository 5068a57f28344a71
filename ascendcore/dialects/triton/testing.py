"""`triton.testing`. Its times are this CPU's, and say nothing of an NPU's."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from ascendcore.diagnostics import AscendcoreError, unknown_name

__all__ = ["Benchmark", "assert_close", "do_bench", "perf_report"]

_SUMMARIES: dict[str, Callable[[list[float]], Any]] = {
    "min": min,
    "max": max,
    "mean": lambda times: float(np.mean(times)),
    "median": lambda times: float(np.median(times)),
    "all": list,
}


def do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """Milliseconds for one call. It calls `fn` for `warmup` ms, then for `rep` ms, and at least once in each."""
    if return_mode not in _SUMMARIES:
        raise AscendcoreError(unknown_name("return_mode", return_mode, _SUMMARIES))

    def times_within(budget: float) -> list[float]:
        times: list[float] = []
        deadline = time.perf_counter() + budget / 1000
        while not times or time.perf_counter() < deadline:
            for tensor in grad_to_none or ():
                tensor.grad = None
            start = time.perf_counter()
            fn()
            times.append(1000 * (time.perf_counter() - start))
        return times

    times_within(warmup)
    times = times_within(rep)
    if quantiles is None:
        return _SUMMARIES[return_mode](times)
    found = np.quantile(times, quantiles).tolist()
    return found[0] if len(found) == 1 else found


def assert_close(x: Any, y: Any, atol: Any = None, rtol: Any = None, err_msg: str = "") -> None:
    a, b = (np.asarray(side.detach().cpu().double() if hasattr(side, "detach") else side) for side in (x, y))
    rtol, atol = (limit(x.dtype) if callable(limit) else limit for limit in (rtol, atol))
    np.testing.assert_allclose(a, b, rtol or 0.0, 1e-2 if atol is None else atol, err_msg=err_msg)


class Benchmark:
    def __init__(
        self, x_names: Sequence[str], x_vals: Sequence[Any], line_arg: str, line_vals: Sequence[object],
        line_names: Sequence[str], plot_name: str, args: dict[str, object], *_: object, **_style: object,
    ) -> None:  # fmt: skip
        self.x_names, self.x_vals, self.plot_name, self.args = x_names, x_vals, plot_name, args
        self.line_arg, self.line_vals, self.line_names = line_arg, line_vals, line_names


@attrs.frozen
class _Report:
    _fn: Callable[..., Any]
    _benchmarks: Sequence[Benchmark]

    def run(self, show_plots: bool = False, print_data: bool = False, save_path: str = "", **extra: object) -> None:
        """Prints a table. It draws and saves nothing."""
        for each in self._benchmarks:
            print(f"{each.plot_name} (on this CPU):", "\t".join((*each.x_names, *each.line_names)), sep="\n")
            for x in each.x_vals:
                point = dict(
                    zip(each.x_names, x if isinstance(x, tuple | list) else [x] * len(each.x_names), strict=True)
                )
                results = (self._fn(**point, **{each.line_arg: line}, **each.args, **extra) for line in each.line_vals)
                print(*point.values(), *(np.ravel(result)[0] for result in results), sep="\t")


def perf_report(benchmarks: Benchmark | Sequence[Benchmark]) -> Callable[[Callable[..., Any]], _Report]:
    return lambda fn: _Report(fn, [benchmarks] if isinstance(benchmarks, Benchmark) else benchmarks)
