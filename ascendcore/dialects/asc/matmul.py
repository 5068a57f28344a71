"""`asc.adv.Matmul`."""

from typing import Any, Self

import attrs

from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.matmul_types import MatmulConfig, MatmulType, TCubeTiling
from ascendcore.dialects.asc.objects import State, Unique, expect
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.queues import TPipe
from ascendcore.dialects.asc.scalar import PlainValue, converted, integer, integers, truth
from ascendcore.dialects.asc.tensors import (
    BaseTensor,
    GlobalAddress,
    GlobalTensor,
    LocalTensor,
    anywhere,
    local,
    local_or_none,
)
from ascendcore.frontend import Cell, Repetition, RuntimeRange, Traced
from ascendcore.ir import Value, Values, dtypes
from ascendcore.ir.builder import current
from ascendcore.ir.dtypes import float16, float32, int8, int32
from ascendcore.ops import instructions
from ascendcore.ops.instructions import TILING_FIELDS, MatmulKind
from ascendcore.ops.instructions.handles import require_element, require_memory
from ascendcore.ops.instructions.matmul_state import STATE_SIZE, state_of

__all__ = ["Matmul", "register_matmul"]

_RESULTS = {float32: (float32, float16), float16: (float32, float16, int8), int8: (int32, float16, int8)}
_ATOMICS = {0: None, 1: "add", 2: "max", 3: "min"}
_NOT_BUILT = "schedule_type intra_block_part_sum is_partial_output enable_mix_dual_master batch_out_mode".split()
_SWITCHES = {
    "set_org_shape": "enable_set_org_shape",
    "set_bias": "enable_set_bias",
    "set_tail": "enable_set_tail",
    "set_single_shape": "enable_set_tail",
    "set_quant_scalar": "enable_quant_vector",
    "set_quant_vector": "enable_quant_vector",
    "set_self_define_data": "enable_set_define_data",
    "get_tensor_c": "enable_get_tensor_c",
}
"""The methods that a config can turn off."""


class _Given(State):
    """A tensor that a Matmul keeps, or with no values the lack of one."""

    def meeting(self, other: Traced) -> Self:
        if self.values or not other.ir_values:
            return self
        return self.with_ir_values(instructions.matmul_blank(tuple(value.type for value in other.ir_values)))

    def assigned_to(self, name: str) -> None:
        """The name is the Matmul's."""


def _atomic(en_atomic: object) -> str | None:
    require(
        isinstance(en_atomic, int | None) and (en_atomic or 0) in _ATOMICS,
        f"en_atomic must be 0 to 3, not {en_atomic!r}",
    )
    return _ATOMICS[en_atomic or 0]  # type: ignore[index]


def _not_built(is_asked_for: object, what: str) -> None:
    if isinstance(is_asked_for, PlainValue) or is_asked_for:
        raise Refusal(f"{what} is not built", code="unsupported")


def _target(tensor: object) -> Values:
    operand = anywhere("C", tensor)
    require_memory("C", operand, "GM", "UB")
    return operand


class Matmul(Unique):
    def __init__(
        self, a: object = None, b: object = None, c: object = None, bias: object = None, matmul_config: object = None,
        matmul_policy: object = 0,
    ) -> None:  # fmt: skip
        """PyAsc never reads `matmul_policy`."""
        types = [
            expect(*named, MatmulType).in_ops()
            for named in zip("a b c bias".split(), (a, b, c, bias or c), strict=True)
        ]
        config = attrs.asdict(expect("matmul_config", matmul_config or MatmulConfig(), MatmulConfig))
        lhs, rhs, result = (each.dtype for each in types[:3])
        require(
            lhs is rhs and result in _RESULTS.get(lhs, ()), f"the cube cannot multiply {lhs} by {rhs} into {result}"
        )
        for name in _NOT_BUILT:
            _not_built(config[name], f"a Matmul whose config has {name}")
        for each in types:
            _not_built(
                each.position != "GM" and not each.position.startswith("VEC"),
                f"a matrix of a Matmul at {each.position}",
            )
        key, *copy_keys = (current().unique_number() for _ in range(4))
        self._kind = MatmulKind(
            types[0], types[1], types[2], types[3], tuple(config.items()), core().chip.name, key, tuple(copy_keys)
        )
        self._state = Cell(State(instructions.matmul(self._kind)))
        self._given = {
            name: Cell(_Given(()), f"the {name} of a Matmul") for name in ("A", "B", "bias", "scales", "workspace")
        }
        self._block: Cell[PlainValue] = Cell(PlainValue(integer(-1, int32)))
        self._accumulates = Cell(PlainValue(truth(False)))
        self.a_dtype, self.b_dtype, self.c_dtype = (expect("", each, MatmulType).dtype for each in (a, b, c))

    def assigned_to(self, name: str) -> None:
        current().name(self._values[0], name)

    @property
    def _values(self) -> Values:
        return self._state.get().values

    def _tensor(self, name: str) -> Values:
        return self._given[name].get().values

    @property
    def _inputs(self) -> tuple[MatmulKind, Values, Values, Values, Values]:
        return self._kind, self._values, self._tensor("A"), self._tensor("B"), self._tensor("bias")

    def _require_enabled(self, method: str) -> None:
        if method in _SWITCHES:
            require(self._kind.option(_SWITCHES[method]), f"{method} needs a config with {_SWITCHES[method]}")

    def _call(self, method: str, *scalars: Value, tensor: Values = (), keeps_as: str | None = None) -> None:
        self._require_enabled(method)
        results = instructions.matmul_call(self._kind, method, self._values, tensor, scalars)
        self._state.set(State(results[:STATE_SIZE]))
        if keeps_as:
            self._given[keeps_as].set(_Given(results[STATE_SIZE:]))

    def _initialise(self, pipe: Values, workspace: Values, tiling: object) -> None:
        given: Any = tiling is not None and expect("tiling", tiling, TCubeTiling)
        fields = tuple(converted(getattr(given, name), int32) for name in TILING_FIELDS) if given else ()
        self._state.set(State(instructions.matmul_init(self._kind, self._values, pipe, workspace, fields)))

    def init(self, tiling: object) -> None:
        self._initialise((), (), expect("tiling", tiling, TCubeTiling))

    def _set_input(self, side: str, given: object, transpose: object) -> None:
        dtype = getattr(self._kind, side).dtype
        if isinstance(given, BaseTensor):
            require_element(side.upper(), given.operand, (dtype,))
            require_memory(side.upper(), given.operand, "GM", "UB")
            self._call(f"set_tensor_{side}", truth(transpose), tensor=given.operand, keeps_as=side.upper())
        else:
            require(dtype.is_float, f"{side.upper()} of {dtype} must be a tensor, not {given!r}")
            self._call(f"set_scalar_{side}", converted(given, dtype))

    def set_tensor_a(self, tensor: object = None, transpose: object = False, *, scalar: object = None) -> None:
        self._set_input("a", tensor if scalar is None else scalar, transpose)

    def set_tensor_b(self, tensor: object = None, transpose: object = False, *, scalar: object = None) -> None:
        self._set_input("b", tensor if scalar is None else scalar, transpose)

    def set_bias(self, tensor: object) -> None:
        operand = anywhere("the bias", tensor)
        require_memory("the bias", operand, "GM", "UB")
        require_element("the bias", operand, (int32,) if self._kind.a.dtype is int8 else (float16, float32))
        require_element("the bias, whose type is that of C unless it is given,", operand, (self._kind.bias.dtype,))
        self._call("set_bias", tensor=operand, keeps_as="bias")

    def disable_bias(self) -> None:
        self._call("disable_bias")

    def set_quant_scalar(self, quant_scalar: object) -> None:
        self._call("set_quant_scalar", integer(quant_scalar, dtypes.uint64))

    def set_quant_vector(self, quant_vector: object) -> None:
        operand = expect("quant_vector", quant_vector, GlobalTensor).operand
        require_element("quant_vector", operand, (dtypes.uint64,))
        self._call("set_quant_vector", tensor=operand, keeps_as="scales")

    def set_tail(self, tail_m: object = -1, tail_n: object = -1, tail_k: object = -1) -> None:
        self._call("set_tail", *integers(tail_m, tail_n, tail_k))

    def set_single_shape(self, single_m: object, single_n: object, single_k: object) -> None:
        self._call("set_single_shape", *integers(single_m, single_n, single_k))

    def set_org_shape(
        self, org_m: object, org_n: object, org_ka: object, org_kb: object = None, org_kc: object = None
    ) -> None:
        rest = (org_ka, 0) if org_kb is None else (org_kb, 0 if org_kc is None else org_kc)
        self._call("set_org_shape", *integers(org_m, org_n, org_ka, *rest))

    def set_hf32(self, enable_hf32: object = False, trans_mode: object = 0) -> None:
        self._call("set_hf32", truth(enable_hf32), integer(trans_mode))

    def set_batch_num(self, batch_a: object, batch_b: object) -> None:
        self._call("set_batch_num", *integers(batch_a, batch_b))

    def set_workspace(self, addr: object, size: object = None) -> None:
        place = (
            expect("addr", addr, GlobalTensor).operand if size is None else expect("addr", addr, GlobalAddress).place
        )
        self._call("set_workspace", *integers(*[size] * (size is not None)), tensor=place, keeps_as="workspace")

    def set_self_define_data(self, data_ptr: object) -> None:
        """It is for callbacks, which PyAsc cannot give."""
        if isinstance(data_ptr, GlobalAddress):
            self._call("set_self_define_data", tensor=data_ptr.place)
        else:
            self._call("set_self_define_data", integer(data_ptr, dtypes.uint64))

    def set_user_def_info(self, tiling_ptr: object) -> None:
        self._call("set_user_def_info", tensor=expect("tiling_ptr", tiling_ptr, GlobalAddress).place)

    def end(self) -> None:
        self._call("end")

    def wait_iterate_all(self) -> None:
        self._call("wait_iterate_all")

    def wait_iterate_batch(self) -> None:
        self._call("wait_iterate_batch")

    def wait_get_tensor_c(self) -> None:
        self._call("wait_get_tensor_c")

    def iterate_all(
        self, tensor: object, en_atomic: object = 0, sync: bool = True, en_sequential_write: object = None,
        wait_iterate_all: bool | None = None, fake_msg: object = None,
    ) -> None:  # fmt: skip
        others = en_sequential_write, wait_iterate_all, fake_msg
        require(
            isinstance(tensor, GlobalTensor) or all(each is None for each in others),
            "a local C takes en_atomic and sync alone",
        )
        require(not (wait_iterate_all and sync), "wait_iterate_all needs sync=False")
        _not_built(en_sequential_write, "iterate_all with en_sequential_write")
        _not_built(fake_msg, "iterate_all with fake_msg")
        flags = bool(sync), bool(wait_iterate_all)
        instructions.matmul_all(*self._inputs, self._tensor("scales"), _target(tensor), _atomic(en_atomic), flags)

    def iterate(self, en_partial_sum: object = False, sync: bool = True, local_c_matrix: object = None) -> Repetition:
        """An asynchronous block is computed when it is fetched."""
        _not_built(local_c_matrix is not None, "iterate into a tensor of the kernel's own")
        accumulates = truth(en_partial_sum)
        count = instructions.matmul_count_blocks(self._values, accumulates, bool(sync))
        if not sync:
            self._call("rewind")
            self._accumulates.set(PlainValue(accumulates))

        def enter(index: Value) -> PlainValue:
            if sync:
                instructions.matmul_block(*self._inputs, index, accumulates)
                self._block.set(PlainValue(index))
            return PlainValue(index)

        return Repetition(RuntimeRange(integer(0, int32), count, integer(1, int32), enter))

    def _fetch(self, method: str, tensor: Values, copy: Values, en_atomic: object, is_packed: object) -> None:
        self._require_enabled("get_tensor_c")
        index = self._block.get().value
        if method != "sync":
            index = state_of(self._values)["fetched"].value
            instructions.matmul_block(*self._inputs, index, self._accumulates.get().value)
        scales, combine = self._tensor("scales"), _atomic(en_atomic)
        instructions.matmul_fetch(
            self._kind, self._values, scales, tensor, copy, index, truth(is_packed), combine, method
        )
        if method != "sync":
            self._call("advance")

    def get_tensor_c(
        self, tensor: object = None, en_atomic: object = 0, en_sequential_write: object = False, sync: bool = True,
        optional_tensor: object = None,
    ) -> None:  # fmt: skip
        _not_built(not isinstance(tensor, BaseTensor), "get_tensor_c with no tensor, whose result PyAsc drops,")
        require(
            optional_tensor is None or isinstance(tensor, GlobalTensor), "with two results, the first is a GlobalTensor"
        )
        copy = () if optional_tensor is None else local("optional_tensor", optional_tensor)
        self._fetch("sync" if sync else "async", _target(tensor), copy, en_atomic, en_sequential_write)

    def async_get_tensor_c(self, c: object) -> None:
        self._fetch("async_get", local("c", c), (), 0, True)

    def _batch(
        self, c: Values, rounds: Value | None, batches: Values, strides: tuple[object, object], en_atomic: object,
        sync: bool, waits: bool | None,
    ) -> None:  # fmt: skip
        require(not (waits and sync), "wait_iterate_batch needs sync=False")
        flags = bool(sync), bool(waits)
        instructions.matmul_batch(*self._inputs, c, rounds, batches, integers(*strides), _atomic(en_atomic), flags)

    def _iterate_given_batch(
        self, tensor: object, batch_a: object, batch_b: object, en_sequential_write: bool, matrix_stride_a: object = 0,
        matrix_stride_b: object = 0, matrix_stride_c: object = 0, en_partial_sum: object = None,
        en_atomic: object = None, sync: bool = True, wait_iterate_batch: bool | None = None,
    ) -> None:  # fmt: skip
        is_local = isinstance(tensor, LocalTensor)
        require(bool(en_sequential_write) == is_local, f"en_sequential_write must be {is_local} for this tensor")
        if isinstance(batch_a, bool):  # the other form, by position
            self._iterate_set_batch(tensor, batch_a, batch_b, en_sequential_write, matrix_stride_a, matrix_stride_b)
            return
        _not_built(en_partial_sum, "a batch with en_partial_sum")
        batches, strides = integers(batch_a, batch_b), (matrix_stride_a, matrix_stride_b)
        self._batch(_target(tensor), None, batches, strides, en_atomic, sync, wait_iterate_batch)

    def _iterate_set_batch(
        self, tensor: object, en_partial_sum: object, en_atomic: object, en_sequential_write: bool,
        matrix_stride_a: object = 0, matrix_stride_b: object = 0, matrix_stride_c: object = 0,
    ) -> None:  # fmt: skip
        require(not en_sequential_write, "en_sequential_write must be False for this tensor")
        _not_built(en_partial_sum, "a batch with en_partial_sum")
        target = expect("tensor", tensor, GlobalTensor).operand
        self._batch(target, None, (), (matrix_stride_a, matrix_stride_b), en_atomic, True, False)

    iterate_batch = overloaded("iterate_batch", _iterate_given_batch, _iterate_set_batch)

    def iterate_n_batch(
        self, batch_loop: object, batch_a: object, batch_b: object, en_sequential_write: object,
        matrix_stride_a: object = 0, matrix_stride_b: object = 0, matrix_stride_c: object = 0, sync: bool = True,
        wait_iterate_batch: bool = False,
    ) -> None:  # fmt: skip
        _not_built(en_sequential_write, "iterate_n_batch with en_sequential_write")
        batches, strides = integers(batch_a, batch_b), (matrix_stride_a, matrix_stride_b)
        self._batch(self._tensor("workspace"), integer(batch_loop), batches, strides, 0, sync, wait_iterate_batch)
        self._call("rewind")

    def get_batch_tensor_c(self, *args: Any, **kwargs: Any) -> None:
        """With no tensor it only skips a batch, since PyAsc drops its result."""
        has_tensor = "tensor" in kwargs or any(isinstance(each, BaseTensor) for each in args[:1])
        given: Any = args if has_tensor else (None, *args)
        self._get_batch(*given, **kwargs)

    def _get_batch(
        self, tensor: object, batch_a: object, batch_b: object, en_sequential_write: object = False, sync: bool = True
    ) -> None:
        require(not sync, "get_batch_tensor_c needs sync=False")
        target, batches = local_or_none("tensor", tensor), integers(batch_a, batch_b)
        instructions.matmul_fetch_batch(self._kind, self._values, self._tensor("workspace"), target, batches)
        self._call("advance")


def register_matmul(pipe: object, workspace: object, matmul: object, tiling: object = None) -> None:
    """In a mixed launch the cube goes no further than this call: it serves the Matmul from then on."""
    running = core()
    if running.role.programs_per_block > 1 and running.has_asked_its_kind and not running.matmuls:
        text = "code that tells the cube from the vector cores before register_matmul is not built"
        raise Refusal(text, code="unsupported", hint="move it after the call, or launch with matmul_cube_only=True")
    running.matmuls += 1
    place = expect("workspace", workspace, GlobalAddress).place
    expect("matmul", matmul, Matmul)._initialise(expect("pipe", pipe, TPipe)._used("UB"), place, tiling)
