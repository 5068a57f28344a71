"""Every path under which PyAsc's names can be imported."""

from ascendcore.dialects.modules import StandIn

MODULES: dict[str, StandIn] = {}
