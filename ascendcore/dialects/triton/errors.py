"""The exceptions that Triton's users catch."""

from ascendcore.diagnostics import AscendcoreError, KernelError

__all__ = [
    "CompilationError", "CompileTimeAssertionFailure", "MLIRCompilationError", "OutOfResources", "TritonError",
    "UnsupportedLanguageConstruct",
]  # fmt: skip

TritonError = AscendcoreError
CompilationError = CompileTimeAssertionFailure = UnsupportedLanguageConstruct = MLIRCompilationError = KernelError


class OutOfResources(AscendcoreError):
    """Never raised: Ascend reports a lack of memory as a compile error."""
