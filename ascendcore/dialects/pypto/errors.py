"""`pypto.error`. A kernel's errors are of these classes too, so that a program can catch them as on the device."""

import contextlib

from ascendcore.diagnostics import AscendcoreError, KernelError

__all__ = [
    "FeError", "ParserError", "PassError", "PyptoError", "PyptoGeneralError", "PyptoRtError", "RenderedParserError",
    "VerifyError",
]  # fmt: skip


class PyptoError(AscendcoreError):
    pass


class PyptoGeneralError(PyptoError):
    pass


class ParserError(PyptoError):
    pass


class RenderedParserError(ParserError):
    pass


class FeError(PyptoGeneralError):
    """Of the front end."""


class PyptoRtError(PyptoGeneralError):
    """Of the runtime."""


class PassError(PyptoGeneralError):
    pass


class VerifyError(PyptoGeneralError):
    pass


class BuildError(KernelError, FeError, ParserError):
    pass


class RunError(KernelError, PyptoRtError):
    pass


_CLASSES: dict[str, type[KernelError]] = {
    **dict.fromkeys(("compile", "device-differs"), BuildError),
    **dict.fromkeys(("out-of-bounds", "bad-operand", "assertion"), RunError),
}
"""The other codes, such as `unsupported`, are no errors on the device. A handler for PyPTO's must not hide them."""


class as_pyptos(contextlib.AbstractContextManager[None]):
    """Gives a `KernelError` from inside the class that PyPTO would raise."""

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if type(error) is KernelError and error.code in _CLASSES:
            error.__class__ = _CLASSES[error.code]
