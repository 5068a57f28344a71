"""`torch.npu.NPUGraph`. As on the device, a capture runs nothing, and a replay runs no host code."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from ascendcore import runtime
from ascendcore.diagnostics import AscendcoreError, Refusal
from ascendcore.npu.marks import is_marked, mark, storage_of
from ascendcore.npu.mode import by_the_vendor, ends_on_npu, npu_call, on_the_cpu

__all__ = ["NPUGraph", "graph", "graph_pool_handle", "is_current_stream_capturing"]
__tracebackhide__ = True

Step = Callable[[], object]

_NOT_COMPUTED = 0xFF
"""The bytes of a result before the first replay: NaN in every float, so that no test passes on them."""
_HOST_READS = (torch.Tensor.cpu, torch.Tensor.numpy, torch.Tensor.tolist)
_MOVES = (torch.Tensor.to, torch.Tensor.type_as)
_NEEDS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_pools = itertools.count(1)


def is_current_stream_capturing() -> bool:
    return runtime.deferred.get() is not None


def once_computed(step: Step) -> None:
    """Runs host code that reads values: at once, or at each replay of the graph that is being captured."""
    if (steps := runtime.deferred.get()) is None:
        step()
    else:
        steps.append(step)


def graph_pool_handle() -> tuple[int, int]:
    return 0, next(_pools)


def _waits(name: str) -> AscendcoreError:
    return AscendcoreError(f"{name} needs values from the NPU, which has none while a graph is being captured")


class _Crossings(TorchFunctionMode):
    """Refuses a copy to the host, and keeps a copy from the host for later."""

    def __init__(self, steps: list[Step]) -> None:
        super().__init__()
        self._steps = steps

    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        crosses = func in _MOVES and ends_on_npu(*args, **kwargs) != is_marked(args[0])
        if (crosses or func in _HOST_READS) and is_marked(args[0]):
            raise _waits(f"Tensor.{func.__name__}")
        result = func(*args, **kwargs)
        if crosses:
            self._steps.append(functools.partial(by_the_vendor, torch.Tensor.copy_, result.data, args[0].data))
        return result


class _Recorder(TorchDispatchMode):
    """Gives each op on the NPU the memory for its results, and keeps the op for later."""

    def __init__(self, steps: list[Step]) -> None:
        super().__init__()
        self._steps = steps

    def __torch_dispatch__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        tensors = [each for each in pytree.tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        if (npu_call.get() is None and not any(map(is_marked, tensors))) or _moves_no_data(func):
            return func(*args, **kwargs)
        if func.namespace != "aten":  # host code that launches kernels, or a mark for the profiler
            with self:
                return func.redispatch(_CPU, *args, **kwargs)
        with on_the_cpu():
            return self._record(func, args, kwargs, tensors)

    def _record(self, func: Any, args: Any, kwargs: dict[str, Any], tensors: list[Any]) -> Any:
        shadows = {id(each): _like(each, "meta") for each in tensors}
        meta_args, meta_kwargs = pytree.tree_map_only(torch.Tensor, lambda each: shadows[id(each)], (args, kwargs))
        try:
            shapes = func(*meta_args, **meta_kwargs | ({"device": "meta"} if "device" in kwargs else {}))
        except (RuntimeError, NotImplementedError) as error:
            if _NEEDS_VALUES.intersection(func.tags):
                raise _waits(func.name()) from None
            if isinstance(error, NotImplementedError):
                raise Refusal(f"ascendcore cannot capture {func.name()} in a graph", code="unsupported") from None
            raise
        given = {id(shadows[id(each)]): each for each in tensors}

        def result_for(shadow: Any) -> Any:
            if (tensor := given.get(id(shadow))) is not None:
                return tensor if tensor.shape == shadow.shape else tensor.resize_(shadow.shape)
            result = mark(_like(shadow, "cpu"))
            result.untyped_storage().fill_(_NOT_COMPUTED if result.dtype is not torch.bool else 0)
            return result

        results = pytree.tree_map_only(torch.Tensor, result_for, shapes)
        # Aliases keep today's shapes, whatever the program does to its tensors later.
        kept = pytree.tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs, results))
        step = functools.partial(_run, func, *kept)
        self._steps.append(functools.partial(by_the_vendor, step) if npu_call.get() is None else step)
        return results


def _moves_no_data(op: Any) -> bool:
    return bool(op.is_view or torch.Tag.inplace_view in op.tags or "empty" in op.name() or "_unsafe_view" in op.name())


def _like(tensor: Any, device: str) -> Any:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=device)


def _run(op: Any, args: Any, kwargs: dict[str, Any], results: Any) -> None:
    """Inference mode is the only one in which every tensor may be written."""
    with torch.inference_mode(), torch.autocast("cpu", enabled=False):
        for kept, computed in zip(pytree.tree_leaves(results), pytree.tree_leaves(op(*args, **kwargs)), strict=True):
            if isinstance(kept, torch.Tensor) and storage_of(kept) is not storage_of(computed):
                kept.copy_(computed)


class NPUGraph:
    def __init__(self) -> None:
        self._steps: list[Step] | None = None
        self._capture = contextlib.ExitStack()
        self._pool = graph_pool_handle()

    def capture_begin(self, pool: Any = None, capture_error_mode: str = "global") -> None:
        if is_current_stream_capturing() or self._steps is not None:
            raise AscendcoreError("a capture needs a new or reset graph, and cannot begin inside another capture")
        self._steps, self._pool = [], pool or self._pool
        self._capture.callback(runtime.deferred.reset, runtime.deferred.set(self._steps))
        self._capture.enter_context(_Crossings(self._steps))
        self._capture.enter_context(_Recorder(self._steps))

    def capture_end(self) -> None:
        self._capture.close()

    def replay(self) -> None:
        if self._steps is None or is_current_stream_capturing():
            raise AscendcoreError("a graph can be replayed only after its capture, and outside any other")
        for step in self._steps:
            step()

    def reset(self) -> None:
        self._steps = None

    def pool(self) -> tuple[int, int]:
        return self._pool

    def update(self, cpu_update_input: object) -> None:
        raise Refusal("NPUGraph.update is valid on the device, and ascendcore does not have it", code="unsupported")


@contextlib.contextmanager
def graph(npu_graph: NPUGraph, pool: Any = None, stream: object = None, *_: object, **__: object) -> Iterator[None]:
    npu_graph.capture_begin(pool)
    try:
        yield
    except BaseException:
        npu_graph.reset()
        raise
    finally:
        npu_graph.capture_end()
