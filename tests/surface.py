"""The public surface of the installed ascendcore. As a script it prints the file that pins a release."""

import argparse
import contextlib
import importlib
import inspect
import io
import json
import pathlib
import re
import runpy
import types

import ascendcore
from ascendcore import cli, config, diagnostics, plugins, pytest_plugin
from ascendcore.backend import Finding
from ascendcore.chips import CHIPS
from ascendcore.ir import OpSpec
from ascendcore.reports.formats import FORMATS, Outcome

_PREFIXES = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}


def parameters(function):
    """As in a `def`. A default is shown only if it is a plain value."""
    shown = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(text.startswith("*") for text in shown):
            shown.append("*")
        default = repr(each.default) if type(each.default) in (int, bool, str, tuple, type(None)) else "..."
        shown.append(_PREFIXES.get(each.kind, "") + each.name + ("" if each.default is each.empty else f"={default}"))
    return shown


def _described(name, thing):
    if isinstance(thing, OpSpec):
        yield name, parameters(thing.type_rule)
    elif inspect.isclass(thing) and thing.__module__.startswith("ascendcore"):
        yield name, parameters(thing.__init__)[1:] if inspect.isfunction(thing.__init__) else []
        ours = [base for base in thing.__mro__ if base.__module__.startswith("ascendcore")]
        for member in {each for base in ours for each in (*vars(base), *_set_by_init(base)) if each[0] != "_"}:
            method = getattr(thing, member, None)
            yield f"{name}.{member}", parameters(method) if inspect.isfunction(method) else []
    else:
        yield name, parameters(thing) if callable(thing) and inspect.isfunction(inspect.unwrap(thing)) else []


def _set_by_init(cls):
    with contextlib.suppress(OSError, TypeError, KeyError):
        yield from re.findall(r"self\.(\w+)(?::[^=]+)? = ", inspect.getsource(vars(cls)["__init__"]))
    yield from inspect.get_annotations(cls)


def _names():
    generate = pathlib.Path(ascendcore.__file__).parents[1] / "docs" / "generate.py"
    for path, names in runpy.run_path(str(generate))["public_names"]().items():
        for name in names:
            yield from _described(f"{path}.{name}", getattr(importlib.import_module(path), name))
    registry = plugins.registry()
    for owner, thing in (("registry()", registry), ("binding()", registry.binding("numpy"))):
        members = {"registry()": ("backends", "backend", "ops", "hook", "binding"), "binding()": ("backend", "lower")}
        for member in members[owner]:
            method = getattr(thing, member)
            yield f"{owner}.{member}", parameters(method) if inspect.ismethod(method) else []


def _help(*verb):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        cli.main([*verb, "--help"])
    return text.getvalue()


def _flags():
    for verb in re.findall(r"^ {4}(\w+)", _help(), re.M):
        yield f"verb {verb}", sorted(set(re.findall(r"(?<=[ \[])--?[a-z][\w-]*", _help(verb))))
    parser = argparse.ArgumentParser(add_help=False)
    group = types.SimpleNamespace(addoption=parser.add_argument)
    pytest_plugin.pytest_addoption(types.SimpleNamespace(getgroup=lambda *_: group, addini=lambda *_, **__: None))
    yield "pytest", sorted(set(re.findall(r"--[\w-]+", parser.format_usage())))


def _fields(value, path=""):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _fields(member, f"{path}.{key}")
    elif isinstance(value, list):
        for member in value:
            yield from _fields(member, f"{path}[]")
    else:
        yield f"{path[1:]}: {type(value).__name__}"


def _reports():
    place = diagnostics.Location("k.py", 2, "inner", diagnostics.Location("k.py", 9, "outer"))
    full = diagnostics.Diagnostic("race", "text", place, "hint", program=(0, 0, 0), details=("a",), related=(place,))
    for name in ("json", "sarif"):
        outcome = Outcome([Finding(full, diagnostics.Level.ERROR)], 0, is_complete=True, root=pathlib.Path.cwd())
        yield name, sorted(set(_fields(json.loads(FORMATS[name](outcome)))))


def _config_keys():
    """Those in the manual's table that are accepted."""
    manual = (pathlib.Path(ascendcore.__file__).parents[1] / "docs" / "usage.md").read_text(encoding="utf-8")
    for key in re.findall(r"^\| `([a-z_0-9]+)` \|", manual.partition("## Settings")[2].partition("\n## ")[0], re.M):
        try:
            config.Settings().updated({key: None}, "")
        except ascendcore.AscendcoreError as error:
            if "unknown key" in str(error):
                continue
        yield key


def surface():
    """`signatures` may gain optional parameters, and `sets` may gain members. `primitives` may only shrink."""
    registry = plugins.registry()
    hooks = {name: caller.spec.argnames for name, caller in vars(registry.hook).items() if caller.spec}
    hooks |= {each.__name__: parameters(each) for each in registry.backend("numpy").events}
    sets = {
        **{f"hook {name}": sorted(names) for name, names in hooks.items()},
        **dict(_flags()),
        **dict(_reports()),
        "config keys": sorted(_config_keys()),
        "codes": sorted(diagnostics.LEVELS),
        "chips": sorted(CHIPS),
        "backends": sorted(backend.name for backend, _ in registry.backends),
    }
    primitives = {"ops": sorted(name for name, spec in registry.ops.items() if not spec.default_rule)}
    return {"signatures": dict(sorted(_names())), "sets": sets, "primitives": primitives}


if __name__ == "__main__":
    print(json.dumps(surface()).replace('], "', '],\n  "').replace('}, "', '},\n"'))
