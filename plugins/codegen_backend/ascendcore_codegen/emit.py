"""`ascendcore emit`: writes the source of each kernel that a script launches."""

import argparse
import itertools
import pathlib
import sys
import weakref

from ascendcore import AscendcoreError, hookimpl, plugins, scripts
from ascendcore.backend import Launch
from ascendcore.ir import Kernel


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", metavar="NAME", required=True, help="the backend whose source is wanted")
    parser.add_argument("-o", "--output", metavar="DIR", required=True, type=pathlib.Path, help="where to write it")
    scripts.add_script_arguments(parser)


def run(args: argparse.Namespace) -> int:
    registry = plugins.registry()
    backend = registry.backend(args.backend)
    if backend.emit is None:
        able = ", ".join(each.name for each, _ in registry.backends if each.emit)
        raise AscendcoreError(f"backend {backend.name!r} emits no source; choose one of {able}")
    settings = scripts.apply_flags(args)
    if "backend" not in settings.origins and all(each.name != settings.backend for each, _ in registry.backends):
        scripts.apply_flags(args, "cpp")  # the default is not installed, and this plugin can compute too
    with plugins.registered(_Writer(backend.name, args.output.absolute()), "emit"):
        return scripts.run_script(args)


class _Writer:
    def __init__(self, backend: str, folder: pathlib.Path) -> None:
        self._backend = backend
        self._folder = folder
        self._seen: weakref.WeakSet[Kernel] = weakref.WeakSet()
        self._written: dict[str, str] = {}

    @hookimpl
    def ascendcore_launching(self, kernel: Kernel, launch: Launch) -> None:
        if kernel in self._seen:
            return
        self._seen.add(kernel)
        binding = plugins.registry().binding(self._backend)
        files = binding.backend.emit(binding.lower(kernel)) if binding.backend.emit else {}
        if not files:
            text = f"{kernel.name} has nothing for backend {self._backend!r}, which {binding.backend.summary}"
            print(f"ascendcore: wrote no file: {text}", file=sys.stderr)
        for name, text in files.items():
            self._write(pathlib.PurePath(name), text)

    def _write(self, name: pathlib.PurePath, text: str) -> None:
        """A kernel that is compiled again, for other constants or types, gets a numbered file."""
        candidates = itertools.chain([name], (name.with_stem(f"{name.stem}.{n}") for n in itertools.count(2)))
        name = next(each for each in candidates if self._written.get(str(each).casefold(), text) == text)
        if str(name).casefold() in self._written:
            return
        self._written[str(name).casefold()] = text
        path = self._folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise AscendcoreError(
                f"cannot write {path}: {error.strerror}; give -o a folder that can be written"
            ) from None
        if path.suffix != ".hpp":
            print(f"ascendcore: wrote {path}", file=sys.stderr)
