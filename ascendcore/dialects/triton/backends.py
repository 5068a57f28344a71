"""`triton.backends`. Libraries count its active drivers to learn whether Triton can run."""

import attrs

from ascendcore.dialects.modules import NotBuilt
from ascendcore.dialects.triton.driver import NPUDriver

__all__ = ["Backend", "backends"]


@attrs.frozen
class Backend:
    compiler: type
    driver: type


backends = {"ascend": Backend(NotBuilt("triton.backends.ascend.compiler.AscendBackend"), NPUDriver)}
