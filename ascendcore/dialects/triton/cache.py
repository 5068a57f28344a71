"""What torch asks of Triton to key its own caches."""

from ascendcore.dialects.triton.host import __version__

__all__ = ["triton_key"]


def triton_key() -> str:
    return f"{__version__}+ascendcore"
