"""A whole file of Ascend C."""

import os
import textwrap
from collections.abc import Mapping
from typing import Any

from ascendcore.backend import Walker
from ascendcore.ops.instructions import auto_tensor
from ascendcore_codegen.ascendc.function import Function
from ascendcore_codegen.ascendc.items import Item, type_name
from ascendcore_codegen.cpp.code import comment, identifier
from ascendcore_codegen.cpp.syntax import Expr

_C_LIBRARY = frozenset("abs ceil cos div erf exp floor index log main pow printf round select sin sqrt tanh".split())


def _kernel_type(given: Any) -> str:
    return str(given.name).replace("HARD_SYNC", "1_0")


def files(walker: Walker) -> Mapping[str, str]:
    kernel = walker.kernel
    function, name = Function(kernel), identifier(kernel.name)
    name = f"{name}_kernel" if name in _C_LIBRARY else name
    params = [Item(Expr(function.name_for(each, "argument")), type_name(each.dtype)) for each in kernel.body.params]
    if any(op.spec is auto_tensor for op in kernel.body.walk()):
        function.pipe = function.fresh("pipe")
        function.prologue.append(f"AscendC::TPipe {function.pipe};")
    if kernel_type := kernel.options.get("kernel_type"):
        function.prologue.insert(0, f"KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{_kernel_type(kernel_type)});")
    walker.run(function, params)
    lines = [
        comment(f"{kernel.name}, from {os.path.basename(kernel.location.file)}, line {kernel.location.line}."),
        *["#define ASCENDC_CUBE_ONLY"] * bool(kernel.options.get("matmul_cube_only")),
        *(f'#include "{header}"' for header in function.includes),
        "",
        f'extern "C" __global__ __aicore__ void {name}({", ".join(f"{each.type} {each}" for each in params)}) {{',
        textwrap.indent("".join(f"{line}\n" for line in function.prologue) + str(function), "  ") + "}",
    ]
    return {f"{name}.cpp": "\n".join(lines) + "\n"}
