"""What a backend is written against."""

from ascendcore.backend import faults
from ascendcore.backend.buffers import Buffer
from ascendcore.backend.cores import Core, run_cores
from ascendcore.backend.interface import Backend, Executable, implements
from ascendcore.backend.launch import Launch
from ascendcore.backend.walker import Block, Context, Walker

__all__ = [
    "Backend",
    "Block",
    "Buffer",
    "Context",
    "Core",
    "Executable",
    "Launch",
    "Walker",
    "faults",
    "implements",
    "run_cores",
]
