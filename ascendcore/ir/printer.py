"""Prints the IR."""

import collections
from collections.abc import Iterator

from ascendcore.ir.nodes import Kernel, Op, Region, Value, Values


def format_kernel(kernel: Kernel) -> str:
    options = (f"# {name}={value!r}" for name, value in kernel.options.items())
    return "\n".join((*options, *_Printer(kernel).region(f"kernel {kernel.name}", kernel.body, indent="")))


class _Printer:
    def __init__(self, kernel: Kernel) -> None:
        self._hints = kernel.names
        self._labels: dict[Value, str] = {}
        self._taken: collections.Counter[str] = collections.Counter()

    def region(self, title: str, region: Region, indent: str) -> Iterator[str]:
        yield f"{indent}{title}({self._declare(region.params)}):"
        for op in region.ops:
            yield from self._op(op, indent + "  ")
        if region.results:
            yield f"{indent}  yield {', '.join(map(self._show, region.results))}"

    def _op(self, op: Op, indent: str) -> Iterator[str]:
        regions = {name: arg for name, arg in op.args.items() if isinstance(arg, Region)}
        shown = ", ".join(self._show(arg) for name, arg in op.args.items() if name not in regions)
        target = f"{self._declare(op.results)} = " if op.results else ""
        yield f"{indent}{target}{op.name}({shown})  # line {op.location.line}"
        for name, region in regions.items():
            yield from self.region(name, region, indent + "  ")

    def _declare(self, values: Values) -> str:
        for value in values:
            hint = self._hints.get(value, "")
            count = self._taken[hint]
            self._taken[hint] += 1
            self._labels[value] = f"%{hint}.{count}" if hint and count else f"%{hint or count}"
        return ", ".join(f"{self._labels[value]}: {value.type}" for value in values)

    def _show(self, arg: object) -> str:
        if isinstance(arg, Value):
            return self._labels[arg]
        if isinstance(arg, tuple):
            return f"[{', '.join(map(self._show, arg))}]"
        return repr(arg)
