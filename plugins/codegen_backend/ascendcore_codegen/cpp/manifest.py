"""What the launcher must know of a compiled kernel. It is stored in the library, so a cached one needs no lowering."""

import ctypes
import json

import attrs

from ascendcore import ops
from ascendcore.backend import Walker
from ascendcore.ir import Trait
from ascendcore_codegen.cpp.translation import Translation

_SYMBOL = "ascendcore_manifest"
_FORKING = (
    ops.parallel_loop, ops.map_tensors, ops.reduce_tensors, ops.scan_tensor, ops.argsort_tensor, ops.multiply_tensors,
)  # fmt: skip


@attrs.frozen
class Manifest:
    symbol: str
    codes: list[str]
    """The diagnostic code of each fault site."""
    fault_width: int
    scratch_bytes: int
    work: int
    unused: list[tuple[bool, bool]]
    """For each buffer parameter, whether the kernel never writes it, and whether it never reads it."""
    has_cores: bool
    has_loops: bool
    has_wide_atomics: bool
    forks: bool
    """Whether one program can use several threads."""
    swaps: bool
    """Whether it has atomics that do not commute, so that threads would leave other values in each run."""

    @classmethod
    def of(cls, walker: Walker, translation: Translation) -> "Manifest":
        kernel, every_op = walker.kernel, list(walker.kernel.body.walk())
        buffers = [k for k, param in enumerate(kernel.body.params) if param.dtype.pointee]
        return cls(
            translation.symbol,
            [site.code for site in translation.sites],
            2 + max((site.values for site in translation.sites), default=0),
            translation.scratch_bytes,
            translation.work,
            [(k not in walker.written_params, k not in walker.read_params) for k in buffers],
            bool(kernel.cores),
            any(op.has(Trait.LOOP) for op in every_op),
            any(op.spec is ops.atomic and op.result.size > 1 for op in every_op),
            any(op.spec in _FORKING for op in every_op),
            any(op.spec is ops.atomic_cas or (op.spec is ops.atomic and op.args["fn"] == "xchg") for op in every_op),
        )

    def as_cpp(self) -> str:
        """In hexadecimal, so that no text needs escaping."""
        return f'extern "C" const char* const {_SYMBOL} = "{json.dumps(attrs.astuple(self)).encode().hex()}";\n'

    @classmethod
    def read(cls, library: ctypes.CDLL) -> "Manifest":
        return cls(*json.loads(bytes.fromhex((ctypes.c_char_p.in_dll(library, _SYMBOL).value or b"").decode())))
