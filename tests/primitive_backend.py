"""A backend with only the ops that have no default, borrowed from `numpy`."""

import contextvars
import types

from ascendcore import hookimpl, plugins
from ascendcore.backend import Backend, implements


class PrimitiveBackend:
    @hookimpl
    def ascendcore_backends(self):
        def compile(walker):
            return plugins.registry().backend("numpy").compile(walker)

        return [Backend(name="primitive", summary="only the primitives", compile=compile)]

    @hookimpl
    def ascendcore_op_modules(self, backend):
        if backend != "primitive":
            return []
        registry, hooks = plugins.registry(), {}
        plain = contextvars.Context().run(registry.binding, "numpy")  # without the checks that conformance adds
        for name, hook in plain.hooks.items():
            if registry.ops[name].default_rule is None:
                copy = types.FunctionType(hook.call.__code__, hook.call.__globals__, name)
                hooks[name] = implements("primitive")(copy)
        return [types.SimpleNamespace(**hooks)]
