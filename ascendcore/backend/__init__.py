"""The API for backends."""

from ascendcore.backend import faults
from ascendcore.backend.buffers import Buffer, StandIn
from ascendcore.backend.cores import Core, run_cores
from ascendcore.backend.findings import collecting, raising, report
from ascendcore.backend.interface import Backend, Executable, implements
from ascendcore.backend.journal import Entries, count, has_sections, remember
from ascendcore.backend.launch import Call, Launch
from ascendcore.backend.walker import Block, Context, Walker
from ascendcore.backend.writers import Store, Writers
from ascendcore.chips import Chip
from ascendcore.config import Settings, settings
from ascendcore.diagnostics import Finding
from ascendcore.discovery.setting import Setting
from ascendcore.progress import working

__all__ = [
    "Backend",
    "Block",
    "Buffer",
    "Call",
    "Chip",
    "Context",
    "Core",
    "Entries",
    "Executable",
    "Finding",
    "Launch",
    "Setting",
    "Settings",
    "StandIn",
    "Store",
    "Walker",
    "Writers",
    "collecting",
    "count",
    "faults",
    "has_sections",
    "implements",
    "raising",
    "remember",
    "report",
    "run_cores",
    "settings",
    "working",
]
