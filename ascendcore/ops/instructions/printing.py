"""What a core prints on the host."""

from typing import Any

from ascendcore.ir import Value, Values, dtypes, op
from ascendcore.ops.host import host_call
from ascendcore.ops.instructions.handles import Global, Local, element, memory_of
from ascendcore.ops.instructions.numbers import Num, chunk_size, grid, in_chunks, in_range, values
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.sync import pipe_barrier, use_pipe

_CHUNK = 1024


@op(observable=True)
def printf(text: str, scalars: Values) -> None:
    """Prints `text % scalars`."""


@printf.default
def _print_on_host(text: str, scalars: Values) -> None:
    host_call(lambda _, *arrays: print(text % tuple(array.item() for array in arrays), end=""), scalars)


@op(reads=("tensor",), observable=True)
def dump_tensor(tensor: Global | Local, label: Value, count: Value) -> None:
    """Waits for every pipe, and prints a line about the tensor and then its first `count` elements."""


@dump_tensor.default
def _print_elements(tensor: Global | Local, label: Value, count: Value) -> None:
    pipe_barrier("ALL")
    use_pipe("S")
    total, memory = in_range("dump_size", count, 0, dtypes.int32.max), memory_of(tensor)
    source, size = Operand.of("the tensor", tensor).checked(total), chunk_size(total, _CHUNK, _CHUNK)
    form = "%f" if source.dtype.is_float else "%d"

    def show(_: object, first: Any, end: Any, tile: Any) -> None:
        print(", " * bool(first) + ", ".join(form % each for each in tile[: end - first].tolist()), end="")

    def some(first: Num) -> None:
        places = first + grid(size)[0]
        host_call(show, values(first, total, source.load(places, places < total)))

    header = f"DumpTensor: desc=%d, data_type={element(tensor)}, position={memory}, dump_size=%d"
    printf(f"{header}\n[", values(label, total))
    in_chunks(total, size, some)
    printf("]\n", ())
    pipe_barrier("ALL")
