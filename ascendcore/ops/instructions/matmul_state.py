"""Ascend C's Matmul object. Its state is scalars: an op gives the next. What it computes is in `matmul_products`."""

from collections.abc import Callable

from ascendcore.diagnostics import require
from ascendcore.ir import TileType, Values, dtypes, op
from ascendcore.ops._rules import INDEX
from ascendcore.ops.creation import constant
from ascendcore.ops.instructions.handles import Global, element, global_type, is_local
from ascendcore.ops.instructions.numbers import Like, Num, demand, grid, in_chunks, in_range, num, values
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.sync import EVENT_IDS, await_pipe, signal_pipe, use_pipe
from ascendcore.ops.instructions.tilings import TILING_FIELDS, MatmulKind, check_tiling
from ascendcore.ops.pointers import retype

_SET_BY_CALLS = """
    is_ready org_k_c has_a has_b transposes_a transposes_b has_bias scaling scale_word hf32 hf32_ties_away batch_a
    batch_b has_workspace fetched is_registered
""".split()
_FIELDS = dict.fromkeys((*TILING_FIELDS, *_SET_BY_CALLS), INDEX) | dict.fromkeys(
    ("scalar_a", "scalar_b"), TileType(dtypes.float32)
)
STATE_SIZE = len(_FIELDS)

BY_TENSOR, BY_SCALAR = 1, 2
"""What `has_a`, `has_b` and `scaling` hold once they are set."""

_INPUTS = {"set_tensor_a": "A", "set_tensor_b": "B", "set_bias": "the bias"}
_CHUNK = 1024

State = dict[str, Num]
Changes = dict[str, Like]


def state_of(state: Values) -> State:
    return dict(zip(_FIELDS, map(Num, state), strict=True))


def _changed(state: Values, changes: Changes) -> Values:
    return tuple(num(each).to(_FIELDS[name].dtype).value for name, each in (state_of(state) | changes).items())


def _types(operand: Values) -> tuple[TileType, ...]:
    return tuple(value.type for value in operand)


@op(observable=True)
def matmul(kind: MatmulKind) -> tuple[TileType, ...]:
    """The state of a new Matmul."""
    return tuple(_FIELDS.values())


matmul.default_rule = lambda kind: tuple(constant(0, each.dtype) for each in _FIELDS.values())


@op(observable=True)
def matmul_init(
    kind: MatmulKind, state: Values, pipe: Values, workspace: Global, tiling: Values
) -> tuple[TileType, ...]:
    """Registers a Matmul with a pipe and a workspace, gives it a tiling, or both. Gives its state.

    `tiling` has the `TILING_FIELDS` as int32. One that breaks the manual's constraints is a `bad-operand`.
    """
    return _types(state)


@matmul_init.default
def _take_tiling(kind: MatmulKind, state: Values, pipe: Values, workspace: Global, tiling: Values) -> Values:
    state = _changed(state, {"is_registered": 1}) if pipe else state
    if not tiling:
        return state
    fields = {name: Num(value).to(dtypes.int64) for name, value in zip(TILING_FIELDS, tiling, strict=True)}
    check_tiling(kind, fields)
    for name in ("base_m", "base_n", "step_m", "step_n"):  # if that is only a warning, they must still divide
        fields[name] = fields[name].max(1)
    return _changed(state, {**fields, "is_ready": 1, "org_k_c": 0})


def _tensor(side: str) -> Callable[..., Changes]:
    def change(kind: MatmulKind, state: State, transposes: Num) -> Changes:
        matrix = kind.a if side == "a" else kind.b
        if matrix.dtype is dtypes.float16:
            agrees = transposes.eq(0) | matrix.is_trans
        else:
            agrees = transposes.eq(int(matrix.is_trans))
        text = (
            f"the type of {side.upper()} has is_trans={matrix.is_trans}, so transpose cannot be {not matrix.is_trans}"
        )
        demand(agrees, "bad-operand", text, hint="only float16 with is_trans=True may be given either way")
        return {f"has_{side}": BY_TENSOR, f"transposes_{side}": transposes if matrix.is_trans else 0}

    return change


def _bias(kind: MatmulKind, state: State) -> Changes:
    hint = "call enable_bias(True) on the host, or set is_bias=1"
    demand(state["is_bias"].ne(0), "bad-operand", "set_bias needs a tiling whose is_bias is 1", hint=hint)
    return {"has_bias": 1}


def _single_shape(kind: MatmulKind, state: State, *extents: Num) -> Changes:
    changes: Changes = {}
    for axis, extent in zip("mnk", extents, strict=True):
        text = f"a core's {axis.upper()} must be above 0, or -1 to keep it, not {{}}"
        demand((extent > 0) | extent.eq(-1), "bad-operand", text, extent, hint="skip the cores that have no work")
        changes[f"single_core_{axis}"] = extent.eq(-1).where(state[f"single_core_{axis}"], extent)
    return changes


def _org_shape(kind: MatmulKind, state: State, *extents: Num) -> Changes:
    names = "m", "n", "k_a", "k_b", "org_k_c"
    return {
        name: in_range(name, extent, int(name != "org_k_c"), dtypes.int32.max)
        for name, extent in zip(names, extents, strict=True)
    }


def _hf32(kind: MatmulKind, state: State, is_on: Num, mode: Num) -> Changes:
    return {"hf32": is_on, "hf32_ties_away": in_range("trans_mode", mode, 0, 1)}


def _nothing(kind: MatmulKind, state: State, *_: Num) -> Changes:
    return {}


METHODS: dict[str, Callable[..., Changes]] = {
    "set_tensor_a": _tensor("a"),
    "set_tensor_b": _tensor("b"),
    "set_scalar_a": lambda kind, state, value: {"has_a": BY_SCALAR, "scalar_a": value},
    "set_scalar_b": lambda kind, state, value: {"has_b": BY_SCALAR, "scalar_b": value},
    "set_bias": _bias,
    "disable_bias": lambda kind, state: {"has_bias": 0},
    "set_quant_scalar": lambda kind, state, word: {"scaling": BY_SCALAR, "scale_word": word},
    "set_quant_vector": lambda kind, state: {"scaling": BY_TENSOR},
    "set_tail": _single_shape,
    "set_single_shape": _single_shape,
    "set_org_shape": _org_shape,
    "set_hf32": _hf32,
    "set_batch_num": lambda kind, state, a, b: {"batch_a": a, "batch_b": b},
    "set_workspace": lambda kind, state, *_: {"has_workspace": 1},
    "rewind": lambda kind, state: {"fetched": 0},
    "advance": lambda kind, state: {"fetched": state["fetched"] + 1},
    **dict.fromkeys(("end", "wait_iterate_all", "wait_iterate_batch", "wait_get_tensor_c"), _nothing),
    **dict.fromkeys(("set_self_define_data", "set_user_def_info"), _nothing),
}
"""What each changes in the state. "rewind" and "advance" count the results that an asynchronous call has left."""


def kept(kind: MatmulKind, name: str, tensor: Values) -> Operand:
    """Where a Matmul reads "A", "B" or "the bias"."""
    operand = Operand.of(name, tensor)
    return operand.mirrored(kind.copy_keys[[*_INPUTS.values()].index(name)]) if is_local(tensor) else operand


def _copy_out(source: Operand, target: Operand) -> None:
    """The cube cannot read the unified buffer, so the call that gives it a tensor there sends it all of that."""
    assert source.extent is not None
    count, event = source.extent - source.offset, num(EVENT_IDS).value
    signal_pipe("V", "MTE3", event, True)
    await_pipe("V", "MTE3", event, True)
    use_pipe("MTE3")

    def move(first: Num) -> None:
        places = first + grid(_CHUNK)[0]
        target.store(places, source.load(places, places < count), places < count)

    in_chunks(count, _CHUNK, move)


@op(reads=("tensor",), observable=True)
def matmul_call(kind: MatmulKind, method: str, state: Values, tensor: Values, scalars: Values) -> tuple[TileType, ...]:
    """Calls one of the `METHODS`, none of which computes. Gives the state, and then `tensor` as the Matmul keeps it."""
    require(method in METHODS, f"a Matmul has no method {method}")
    return _types(state) + (global_type(kind.c.dtype) if method == "set_workspace" else _types(tensor))


@matmul_call.default
def _change_state(kind: MatmulKind, method: str, state: Values, tensor: Values, scalars: Values) -> Values:
    given = (Num(each) if each.dtype.is_float else Num(each).to(dtypes.int64) for each in scalars)
    if method == "set_workspace":  # it holds results, whatever its own type
        offset = Num(tensor[1]) * element(tensor).size // kind.c.dtype.size
        tensor = values(retype(tensor[0], kind.c.dtype), offset)
    if method in _INPUTS and is_local(tensor):
        _copy_out(Operand.of(_INPUTS[method], tensor), kept(kind, _INPUTS[method], tensor))
    return *_changed(state, METHODS[method](kind, state_of(state), *given)), *tensor


@op()
def matmul_blank(types: tuple[TileType, ...]) -> tuple[TileType, ...]:
    """Stands for a tensor that a Matmul has not been given, where that meets one that it has."""
    return types


matmul_blank.default_rule = lambda types: tuple(constant(0, each.dtype) for each in types)
