"""The plugin manager."""

from ascendcore.plugins.binding import Binding
from ascendcore.plugins.hookspecs import hookimpl
from ascendcore.plugins.registry import Registry, registered, registry

__all__ = ["Binding", "Registry", "hookimpl", "registered", "registry"]
