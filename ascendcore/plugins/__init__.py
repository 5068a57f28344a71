"""The plugin manager. Plugins may rely only on what `__all__` lists."""

from ascendcore.plugins.binding import Binding as Binding
from ascendcore.plugins.registry import Registry as Registry
from ascendcore.plugins.registry import registered, registry

__all__ = ["registered", "registry"]
