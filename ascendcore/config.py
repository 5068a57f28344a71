"""Settings. Each comes from the first of: `use()`, the command line, the environment, the nearest config file."""

import contextlib
import contextvars
import functools
import json
import os
import pathlib
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

import attrs

from ascendcore.chips import CHIPS, DEFAULT_CHIP, Chip
from ascendcore.diagnostics import FATAL, LEVELS, AscendcoreError, Level, unknown_name
from ascendcore.discovery import catalog
from ascendcore.discovery.plugin_set import plugin_set, replacement
from ascendcore.discovery.setting import Setting

T = TypeVar("T")

_MAX_THREADS = 1024
_STUB = re.compile(r"\w+(\.\w+)*|[^/]+\.so")
_INHERITED = "_ASCENDCORE_FLAGS"  # a spawned process inherits nothing but the environment


@attrs.frozen
class Settings:
    backend: str = "numpy"
    chip: Chip = CHIPS[DEFAULT_CHIP]
    threads: int = 0
    """How many threads a backend may use; 0 is one for each CPU."""
    autotune: str = "first"
    codegen_support_tile_tensor: bool = True
    support_dynamic_aligned: bool = False
    """Plugins declare these two keys. They are fields as well, because version 1 of the API has them."""
    levels: Mapping[str, Level] = attrs.field(factory=dict)
    """The codes that do not have their usual level."""
    origins: Mapping[str, str] = attrs.field(factory=dict)
    """Where each key that the user set was set."""
    toolchain: str | None = None
    """The version of Triton-Ascend that kernels are judged for. None stands for both."""
    stub: tuple[str, ...] = ()
    """The modules, shared libraries and namespaces of `torch.ops` that are stubbed."""
    float64_products: bool = True
    """Whether torch's half-precision products on `npu` are summed in float64, or else in float32."""
    baseline: str | None = None
    """The file of known findings."""
    _values: Mapping[str, Any] = attrs.field(factory=dict)

    def __getitem__(self, setting: Setting[T]) -> T:
        return cast("T", self._values.get(setting.key, setting.default))

    @functools.cached_property
    def implied_errors(self) -> list[str]:
        """The `errors` of the plugins' keys that the user has turned on."""
        keys = [key for key, value in self._values.items() if value and key not in KEYS]
        return [code for key in keys if key in plugin_set().settings for code in plugin_set().settings[key].errors]

    def updated(self, values: Mapping[str, object], origin: str) -> "Settings":
        """These settings under the keys of a config table."""
        settings = self
        for key, value in values.items():
            if not (key in KEYS or key in plugin_set().settings or key in catalog.KEYS):
                raise AscendcoreError(f"{origin}: {unknown_name('key', key, {*KEYS, *plugin_set().settings})}")
            try:
                changes = settings._changes(key, value)
            except ValueError as error:
                raise AscendcoreError(f"{origin}: {key}: {error}") from None
            settings = attrs.evolve(settings, origins={**settings.origins, key: origin}, **changes)
        codes = [code for key in _LEVEL_KEYS for code in set(cast("list[str]", values.get(key, ())))]
        for code in (code for code in codes if codes.count(code) > 1):
            raise AscendcoreError(f"{origin}: {code!r} is given two levels; keep one")
        return settings

    def _changes(self, key: str, value: object) -> dict[str, Any]:
        if key in _LEVEL_KEYS:
            return {"levels": {**self.levels, **_levels(_LEVEL_KEYS[key], value)}}
        if key == "stub":
            return {"stub": (*self.stub, *_stubs(value))}
        setting = _CORE_SETTINGS.get(key) or plugin_set().settings.get(key)
        if setting is None:  # its plugin is not installed
            return {}
        parsed = setting.parsed(value)
        return {"values": {**self._values, key: parsed}} | ({key: parsed} if key in attrs.fields_dict(Settings) else {})


def _backend(name: object) -> str:
    if not isinstance(name, str):
        raise ValueError(f'expected a name in quotes, such as "cpp", not {name!r}')
    return name


def _path(name: object) -> str:
    if not (isinstance(name, str | os.PathLike) and (path := os.fsdecode(name)) and "\0" not in path):
        raise ValueError(f'expected a file name in quotes, such as "known.json", not {name!r}')
    return path


def _chip(name: object) -> Chip:
    if not isinstance(name, str) or name not in CHIPS:
        raise ValueError(unknown_name("chip", name, CHIPS))
    return CHIPS[name]


def _threads(count: object) -> int:
    if type(count) is not int or not 0 <= count <= _MAX_THREADS:
        raise ValueError(f"expected a whole number from 1 to {_MAX_THREADS}, or 0 for every CPU, not {count!r}")
    return count


def _stubs(names: object) -> list[str]:
    if not isinstance(names, list | tuple):
        raise ValueError(f'expected a list of names, such as ["my_package._C", "libmy_ops.so"], not {names!r}')
    for name in names:
        if not (isinstance(name, str) and _STUB.fullmatch(name)):
            raise ValueError(f"{name!r} is not the name of a module, or of a shared library without its folder")
    return list(names)


def _one_of(first: str, second: str, choice: object) -> object:
    if choice not in (first, second):
        raise ValueError(f'expected "{first}" or "{second}", not {choice!r}')
    return choice


def usual_levels() -> Mapping[str, Level]:
    """Every code, those of plugins too. It loads the plugins, so look in `LEVELS` first."""
    return plugin_set().levels


def is_code(code: object) -> bool:
    return isinstance(code, str) and (code in LEVELS or code in usual_levels())


def _levels(level: Level, codes: object) -> dict[str, Level]:
    if not isinstance(codes, list | tuple):
        raise ValueError(f'expected a list of codes, such as ["out-of-bounds"], not {codes!r}')
    for code in codes:
        if not is_code(code):
            raise ValueError(unknown_name("code", code, usual_levels()))
        if code in FATAL and level is not Level.ERROR:
            raise ValueError(f"{code!r} is always an error, since a kernel cannot go on after it")
    return dict.fromkeys(codes, level)


_PARSERS: dict[str, Callable[[object], object] | None] = {
    "backend": _backend,
    "chip": _chip,
    "threads": _threads,
    "autotune": functools.partial(_one_of, "first", "all"),
    "toolchain": functools.partial(_one_of, "3.2", "latest"),
    "float64_products": None,
    "baseline": _path,
}
_CORE_SETTINGS = {key: Setting(key, getattr(Settings(), key), parse) for key, parse in _PARSERS.items()}
_LEVEL_KEYS = {"warn": Level.WARNING, "error": Level.ERROR, "ignore": Level.IGNORED}
KEYS = (*_CORE_SETTINGS, *_LEVEL_KEYS, "stub")
"""The core's own."""

_FILES = {"ascendcore.toml": (), "pyproject.toml": ("tool", "ascendcore")}
"""Each config file, with the path to our table in it."""


def _read_table(path: pathlib.Path) -> Any:
    try:
        table: Any = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise AscendcoreError(f"{path}: cannot be read as TOML in UTF-8: {error}") from None
    for key in _FILES[path.name]:
        table = table.get(key) if isinstance(table, dict) else None
    if not isinstance(table, dict | None):
        raise AscendcoreError(f"{path}: tool.ascendcore must be a table: put its keys under [tool.ascendcore]")
    return table


def _anchored(values: Mapping[str, object], folder: str | pathlib.Path) -> Mapping[str, object]:
    """With its path made absolute, since a script may change its working directory."""
    path = values.get("baseline")
    return {**values, "baseline": os.path.join(folder, path)} if path and isinstance(path, str) else values


def _from_nearest_file(*starts: str) -> Settings:
    folders = (folder for start in map(pathlib.Path, starts) for folder in (start, *start.parents))
    for path in (folder / name for folder in folders for name in _FILES):
        if os.path.isfile(path) and (table := _read_table(path)) is not None:
            return Settings().updated(_anchored(table, path.parent), str(path))
    return Settings()


@attrs.frozen(eq=False)
class _Layer:
    values: Mapping[str, object]
    origin: str
    began_in: str = ""
    """The run's first folder. Its config file still holds after a test moves to a folder that has none."""


_flags: list[_Layer] = []  # not a context variable, so that they reach a script's threads
_uses: contextvars.ContextVar[tuple[_Layer, ...]] = contextvars.ContextVar("uses", default=())


@functools.lru_cache(maxsize=64)
def _resolve(folder: str, backend: str | None, plugins: object, *layers: _Layer) -> Settings:
    """`plugins` is only a key of the cache: other plugins declare other settings."""
    resolved = _from_nearest_file(folder, *(layer.began_in for layer in layers if layer.began_in))
    if inherited := os.environ.get(_INHERITED):
        resolved = resolved.updated(json.loads(inherited), "the parent process's command line")
    if backend:
        resolved = resolved.updated({"backend": backend}, "ASCENDCORE_BACKEND")
    for layer in layers:
        resolved = resolved.updated(layer.values, layer.origin)
    return resolved


def _working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise AscendcoreError("the working directory no longer exists, so no config file can be found") from None


def settings() -> Settings:
    """The settings in force here and now."""
    return _resolve(_working_folder(), os.environ.get("ASCENDCORE_BACKEND"), replacement(), *_flags, *_uses.get())


def set_flags(values: Mapping[str, object]) -> None:
    """Apply the command line's settings to the whole process."""
    folder = _working_folder()
    _flags[:] = [_Layer(_anchored(values, folder), "the command line", began_in=folder)]


def export_flags() -> None:
    """Pass the command line's settings on to child processes."""
    flags = {key: value for layer in _flags for key, value in layer.values.items()}
    if "backend" in flags:
        os.environ["ASCENDCORE_BACKEND"] = str(flags.pop("backend"))
    os.environ[_INHERITED] = json.dumps(json.loads(os.environ.get(_INHERITED, "{}")) | flags)


@contextlib.contextmanager
def overridden(values: Mapping[str, object], origin: str) -> Iterator[Settings]:
    """Apply settings to the current thread or task for the length of a `with` block."""
    token = _uses.set((*_uses.get(), _Layer(values, origin)))
    try:
        yield settings()
    finally:
        _uses.reset(token)
