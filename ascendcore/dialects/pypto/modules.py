"""Every path under which PyPTO's names can be imported."""

from ascendcore.dialects.modules import StandIn

MODULES: dict[str, StandIn] = {}
