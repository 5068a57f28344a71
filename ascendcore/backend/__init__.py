"""The API for backends."""

from ascendcore.backend import faults
from ascendcore.backend.buffers import Buffer, StandIn
from ascendcore.backend.cores import Core, run_cores
from ascendcore.backend.findings import collecting, raising, report
from ascendcore.backend.interface import Backend, Executable, implements
from ascendcore.backend.journal import count
from ascendcore.backend.launch import Call, Launch
from ascendcore.backend.walker import Block, Context, Walker
from ascendcore.chips import Chip
from ascendcore.config import Settings, settings
from ascendcore.diagnostics import Finding
from ascendcore.discovery.setting import Setting

__all__ = [
    "Backend",
    "Block",
    "Buffer",
    "Call",
    "Chip",
    "Context",
    "Core",
    "Executable",
    "Finding",
    "Launch",
    "Setting",
    "Settings",
    "StandIn",
    "Walker",
    "collecting",
    "count",
    "faults",
    "implements",
    "raising",
    "report",
    "run_cores",
    "settings",
]
