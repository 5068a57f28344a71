"""The body of the kernel's function, as it is being written."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

from ascendcore.backend import Context, implements
from ascendcore.ir import DType, Kernel, Op, Value
from ascendcore.ops.instructions import (
    element,
    get_value,
    is_local,
    matmul_all,
    matmul_batch,
    set_value,
    trans_data_to_5hd,
)
from ascendcore_codegen.ascendc.items import NOTHING, ZERO, Item, Items, static_cast, type_name, view, widened
from ascendcore_codegen.cpp.code import Code
from ascendcore_codegen.cpp.syntax import Expr, call

hook = implements("ascendc")

_LONGEST_INLINE = 80
_THE_DEVICES = re.compile(r"half|block_idx|block_num|AscendC|SoftMaxTiling|g_\w+|\w+_t")


class Function(Code):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel.location)
        self.kernel = kernel
        self.includes = {"kernel_operator.h": None}
        self.prologue: list[str] = []
        """What must happen once, whatever loop its op is in."""
        self.pipe: str | None = None
        """The name of the pipe, if the prologue has made it."""

    def fresh(self, hint: str) -> str:
        """Names in capitals, like those of the device's types, may be its macros."""
        hint = hint.lower() if hint.isupper() else hint
        return super().fresh(f"v_{hint}" if _THE_DEVICES.fullmatch(hint.strip("_")) else hint)

    def name_for(self, value: Value, otherwise: str) -> str:
        return self.fresh(self.kernel.names.get(value, otherwise))

    def name_in_prologue(self, hint: str) -> str:
        name = self.fresh(hint)
        self._scopes[0].names.add(name)
        return name

    def release(self, name: str) -> None:
        self._scopes[-1].names.remove(name)

    @contextlib.contextmanager
    def preceded(self) -> Iterator[Callable[[str], None]]:
        """Gives a way to add lines before those that are written inside."""
        position, earlier = len(self._lines), list[str]()
        yield earlier.append
        indent = "  " * (len(self._scopes) - 1)
        self._lines[position:position] = [indent + line for line in earlier]


Ctx: TypeAlias = Context[Function]


def _touches_tensors(op: Op) -> bool:
    effects = op.spec.effects
    accessed = (op.args[name] for name in (*effects.reads, *effects.writes))
    return op.spec in (get_value, set_value, trans_data_to_5hd, matmul_all, matmul_batch) or any(
        map(is_local, accessed)
    )


def begin(ctx: Ctx) -> Function:
    """With `insert_sync`, each access of a tensor waits for all that came before it."""
    function = ctx.state
    function.location = ctx.location
    if function.kernel.options.get("insert_sync") and _touches_tensors(ctx.op):
        function.line("AscendC::PipeBarrier<PIPE_ALL>();")
    return function


def element_of(ctx: Ctx, operand: str) -> str:
    return type_name(element(ctx.op.args[operand]))


def ascend(name: str, *arguments: object) -> Expr:
    return call(f"AscendC::{name}", *arguments)


def statement(ctx: Ctx, expr: object) -> None:
    begin(ctx).line(f"{expr};")


def variable(ctx: Ctx, expr: object, hint: str, result: int = 0, type: str | None = None) -> Item:
    """One of the op's results, read now."""
    function, value = begin(ctx), ctx.op.results[result]
    name, spelled = function.name_for(value, hint), type or type_name(value.dtype)
    function.line(f"{'' if type or value.dtype.pointee else 'const '}{spelled} {name} = {expr};")
    return Item(Expr(name), spelled)


def computed(ctx: Ctx, item: Item, *operands: Item) -> Item:
    """The result of a pure op stays an expression, unless the user named it or it has grown long."""
    if any(operand.type is None for operand in operands):  # only checks read an object's state
        return NOTHING
    if ctx.op.result in ctx.state.kernel.names or len(item.expr.text) > _LONGEST_INLINE:
        return variable(ctx, item.expr, "value", type=item.type if "Tensor" in (item.type or "") else None)
    return item


def declare(ctx: Ctx, type: str, hint: str, *arguments: object) -> Item:
    """An object that stands for all of the op's results."""
    function = begin(ctx)
    name = function.name_for(ctx.op.results[0], hint)
    function.line(f"{type} {call(name, *arguments) if arguments else name};")
    return Item(Expr(name), None)


def filled(ctx: Ctx, type: str, hint: str, fields: Mapping[str, object]) -> str:
    """A record whose other fields keep their defaults. Its constructors differ from chip to chip."""
    function = ctx.state
    function.location, name = ctx.location, function.fresh(hint)
    function.line(f"{type} {name};")
    for field, value in fields.items():
        function.line(f"{name}.{field} = {value};")
    return name


def listed(ctx: Ctx, dtype: DType, hint: str, members: Items) -> str:
    function = ctx.state
    function.location, name = ctx.location, function.fresh(hint)
    function.line(f"{type_name(dtype)} {name}[] = {{{', '.join(str(static_cast(dtype, each)) for each in members)}}};")
    return name


def mutable(ctx: Ctx, tensor: Items) -> str:
    """For the few calls that take a tensor by a reference that is not constant."""
    function = ctx.state
    function.location, name = ctx.location, function.fresh("work")
    function.line(f"auto {name} = {view(tensor)};")
    return name


def tensor_type(kind: str, dtype: DType) -> str:
    return f"AscendC::{kind}Tensor<{type_name(dtype)}>"


def local_result(ctx: Ctx, expr: object) -> Items:
    """The tensor that the op gives first."""
    tensor = variable(ctx, expr, "tensor", 1, tensor_type("Local", element(ctx.op.results)))
    return NOTHING, tensor, ZERO, widened(call(f"{tensor}.GetSize"))
