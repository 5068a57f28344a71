"""Fills the generated sections of the pages in this folder: `python docs/generate.py`.

A section lies between `<!-- generated: KIND -->` and `<!-- end generated -->`. `SECTIONS` has the kinds.
"""

import importlib
import inspect
import pathlib
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ascendcore.activation import MODULES, activate
from ascendcore.chips import CHIPS
from ascendcore.dialects.modules import ModuleContents, NotBuilt
from ascendcore.dialects.triton.refusals import RULES
from ascendcore.discovery import hookspecs
from ascendcore.ir import Kind, OpSpec
from ascendcore.ops import core_ops, elementwise

PAGES = sorted(pathlib.Path(__file__).parent.glob("*.md"))

_SECTION = re.compile(r"^(<!-- generated: (.+?) -->\n).*?^(<!-- end generated -->)", re.DOTALL | re.MULTILINE)
_MODULE_PREFIX = re.compile(r"\b(?:[a-z_]\w*\.)+(?=[A-Za-z])")


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False)


def names() -> Iterator[str]:
    """What each module of each dialect offers. Modules with the same contents are listed together."""
    paths: dict[ModuleContents, list[str]] = {}
    for path, contents in MODULES.items():
        if contents.sources or contents.not_built:
            paths.setdefault(contents, []).append(path)
    for contents, (path, *aliases) in paths.items():
        module = vars(importlib.import_module(path))
        offered = {name for source in contents.sources for name in importlib.import_module(source).__all__}
        public = sorted({name for name in (*offered, *contents.not_built.split()) if name[0] != "_"}, key=_by_letter)
        missing = [name for name in public if isinstance(module[name], NotBuilt)]
        groups = {"Also at": aliases, "Names": [name for name in public if name not in missing], "Unsupported": missing}
        if public:
            yield f"## `{path}`"
            yield from (_wrapped(f"{label}: {_listed(group)}.") for label, group in groups.items() if group)


def _by_letter(name: str) -> tuple[str, str]:
    return name.lower(), name


def _op(spec: OpSpec[..., Any]) -> Iterator[str]:
    signature = _MODULE_PREFIX.sub("", str(spec.signature.replace(return_annotation=inspect.Signature.empty)))
    effects = spec.effects
    facts = {
        "Has a default.": spec.default_rule,
        "No default.": not spec.default_rule,
        f"Reads {_listed(effects.reads)}.": effects.reads,
        f"Writes {_listed(effects.writes)}.": effects.writes,
        "Observable.": effects.observable,
        f"Traits: {_listed(str(trait.name) for trait in spec.traits)}.": spec.traits,
        f"Only on {', '.join(spec.chips)}.": spec.chips,
    }
    yield f"### `{spec.name}`"
    yield textwrap.fill(spec.name + signature, 120, initial_indent=" " * 4, subsequent_indent=" " * 8)
    yield spec.doc
    yield " ".join(fact for fact, holds in facts.items() if holds)


def ops() -> Iterator[str]:
    """Every op of the core, under the module that declares it."""
    families: dict[str, list[OpSpec[..., Any]]] = {}
    for spec in sorted(core_ops(), key=lambda spec: (spec.type_rule.__module__, spec.name)):
        families.setdefault(spec.type_rule.__module__, []).append(spec)
    for module, specs in families.items():
        yield f"## {module.removeprefix('ascendcore.ops.')}"
        yield inspect.getdoc(importlib.import_module(module)) or ""
        for spec in specs:
            yield from _op(spec)


def primitives() -> Iterator[str]:
    """The ops that have no default."""
    yield _wrapped(_listed(sorted(spec.name for spec in core_ops() if not spec.default_rule)) + ".")


def functions() -> Iterator[str]:
    """The values of `fn` that the elementwise ops take."""
    rows = ["| Op | Elements | `fn` |", "|---|---|---|"]
    for op, table in (("unary", elementwise.UNARY), ("binary", elementwise.BINARY), ("compare", elementwise.COMPARE)):
        for kinds in dict.fromkeys(table.values()):
            elements = ", ".join(str(kind.name).lower() for kind in Kind if kind in kinds)
            rows.append(f"| `{op}` | {elements} | {_listed(sorted(fn for fn in table if table[fn] is kinds))} |")
    yield "\n".join(rows)


def chips() -> Iterator[str]:
    """The chips that `--chip` takes. Those that differ only in name share a row."""
    models: dict[tuple[Any, ...], list[str]] = {}
    for chip in CHIPS.values():
        memories = (size // 1024 for size in (chip.ub, chip.l1, chip.l0a, chip.l0b, chip.l0c))
        models.setdefault((chip.family, chip.cube_cores, chip.vector_cores, *memories), []).append(chip.name)
    rows = ["| Names | Family | Cube cores | Vector cores | UB | L1 | L0A | L0B | L0C |", "|---" * 9 + "|"]
    rows += (f"| {_listed(group)} | {' | '.join(map(str, facts))} |" for facts, group in models.items())
    yield "\n".join(rows)


def refusals() -> Iterator[str]:
    """What Triton-Ascend refuses to compile."""
    rows = ["| What | Element types | Chips | Toolchain | Try |", "|---" * 5 + "|"]
    for what, rules in RULES.items():
        for rule in rules:
            name, types = (
                what.replace("{!r}", "X").format("X") + " *" * rule.needs_chip,
                ", ".join(map(str, rule.types)),
            )
            cells = name, types, ", ".join(rule.families) or "all", rule.toolchain or "both", rule.hint
            rows.append(f"| {' | '.join(cells)} |")
    yield "\n".join(rows)


def hooks() -> Iterator[str]:
    """The hooks through which a plugin adds things."""
    rows = ["| Hook | Meaning |", "|---|---|"]
    for name, spec in vars(hookspecs).items():
        if name.startswith("ascendcore_"):
            rows.append(
                f"| `{name}({', '.join(inspect.signature(spec).parameters)})` | {' '.join(spec.__doc__.split())} |"
            )
    yield "\n".join(rows)


_PUBLIC_MODULES = """
    ascendcore ascendcore.backend ascendcore.backend.faults ascendcore.conformance ascendcore.diagnostics
    ascendcore.estimate ascendcore.ir ascendcore.ir.dtypes ascendcore.ir.terms ascendcore.ops
    ascendcore.ops.instructions ascendcore.passes ascendcore.plugins ascendcore.scalars ascendcore.scripts
    ascendcore.testing ascendcore_codegen.cpp ascendcore_numpy.events ascendcore_numpy.shadows
    ascendcore_symbolic ascendcore_symbolic.evaluator
"""


def public_names() -> dict[str, list[str]]:
    return {path: getattr(importlib.import_module(path), "__all__", []) for path in _PUBLIC_MODULES.split()}


def api() -> Iterator[str]:
    """What plugins may rely on, but for the ops, which have their own page."""
    rows = ["| Module | Names |", "|---|---|"]
    for path, public in public_names().items():
        module = importlib.import_module(path)
        if others := [name for name in public if not isinstance(getattr(module, name), OpSpec)]:
            rows.append(f"| `{path}` | {_listed(sorted(others, key=_by_letter))} |")
    yield "\n".join(rows)


SECTIONS: dict[str, Callable[[], Iterator[str]]] = {
    kind.__name__: kind for kind in (names, ops, primitives, functions, chips, refusals, hooks, api)
}


def filled(page: str) -> str:
    def fill(section: re.Match[str]) -> str:
        return "\n".join((section[1], *(f"{block}\n" for block in SECTIONS[section[2]]() if block), section[3]))

    return _SECTION.sub(fill, page)


if __name__ == "__main__":
    activate()
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
