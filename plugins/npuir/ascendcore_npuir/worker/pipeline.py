"""Runs the vendor's own launcher on a job, with a stand-in for the device, as far as the end of `bishengir-compile`.

So the vendor's code specialises the arguments, picks the passes and makes the compiler's flags, in whichever version.
"""

from __future__ import annotations

import functools
import importlib
import json
import os
import pathlib
import subprocess
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from .installation import COMPILER, Unusable
from .names import Lacking
from .rebuild import Decoder

_A5_OPTIONS = {
    "compile_on_910_95": True, "multibuffer": False, "enable_auto_bind_sub_block": False, "enable_select_analysis": True
}  # fmt: skip
"""The defaults on that family. The 3.2.0 wheel has them, but does not look for the device."""

_OWN_FLAGS = ("--enable-memory-display", "--mlir-disable-threading")
"""For the compilers that have them. With threads, 1.2.0 has a data race, and sometimes crashes on a good kernel."""

_run = subprocess.run


class _Finished(BaseException):
    """It passes through the vendor's handlers, with the transcript."""


def _backend() -> dict[str, Any]:
    """The globals of the backend that is in use. Version 3.2.0 loads its module twice."""
    scope: dict[str, Any] = sys.modules["triton.backends"].backends["ascend"].compiler.add_stages.__globals__
    return scope


@functools.cache
def load(family: str) -> None:
    devices = sys.modules["triton.tools.get_ascend_devices"] = types.ModuleType("get_ascend_devices")
    vars(devices)["is_compile_on_910_95"] = family == "A5"
    try:
        importlib.import_module("triton")
        backend = _backend()
    except Exception as error:
        raise Unusable(f"importing its triton gave {error!r}") from None
    for name in ("triton.compiler.compiler", "triton.runtime.cache"):
        if hasattr(sys.modules.get(name), "triton_key"):  # it hashes the whole package, for a cache that starts empty
            vars(sys.modules[name])["triton_key"] = str
    if generator := getattr(sys.modules.get("triton.compiler.code_generator"), "CodeGenerator", None):
        generator.visit = _restoring_location(generator.visit)
    if family == "A5":  # this compiler fails on a `dot` without the attribute mix_mode, which only 3.2.0 removes
        parse = backend["_parse_linalg_metadata"]
        backend["_parse_linalg_metadata"] = lambda linalg, metadata: (linalg, parse(linalg, metadata)[1])


def _restoring_location(visit: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Otherwise a call that spans several lines gets the line of the argument that was evaluated last."""

    def restoring(generator: Any, node: Any) -> Any:
        location = generator.builder.get_loc()
        result = visit(generator, node)
        generator.builder.set_loc(location)
        return result

    return restoring


def run(job: dict[str, Any], compiler: pathlib.Path) -> dict[str, Any]:
    """It changes the process for good, and writes into the working directory."""
    os.environ.update(job["environment"], TRITON_DISABLE_LINE_INFO="0", TRITON_HOME=os.getcwd())
    os.environ["TRITON_CACHE_DIR"] = os.path.abspath("cache")
    _stand_in_for_device(job["chip"])
    _listen_to_tools(compiler)
    decoder = Decoder(job["table"])
    try:
        kernel = decoder.decode(["entry", 0])
        keywords = {name: decoder.decode(value) for name, value in {**job["arguments"], **job["options"]}.items()}
    except Lacking as error:
        return {"raised": {"kind": "Lacking", "message": str(error), "lines": []}}
    if job["family"] == "A5" and not _backend()["is_compile_on_910_95"]:
        keywords = {**_A5_OPTIONS, **keywords}
    try:
        kernel.run(grid=(1,), warmup=True, **keywords)
    except _Finished as end:
        return dict(end.args[0])
    except Exception as error:
        return {"raised": _describe(error, decoder), "output": pathlib.Path("log").read_text(errors="replace")}
    return {"lost": f"the front end never ran {COMPILER}"}


def _stand_in_for_device(chip: str) -> None:
    target = importlib.import_module("triton.backends.compiler").GPUTarget("npu", chip, 0)
    driver = types.SimpleNamespace(
        get_current_device=lambda: 0, get_current_stream=lambda device: 0, get_current_target=lambda: target
    )
    sys.modules["triton.runtime"].driver.set_active(driver)
    _backend()["NPUUtils"] = lambda: types.SimpleNamespace(get_arch=lambda: chip)


def _listen_to_tools(compiler: pathlib.Path) -> None:
    os.mkdir("bin")
    os.symlink(compiler, os.path.join("bin", COMPILER))  # the vendor's code finds it by this name
    os.environ["PATH"] = os.pathsep.join([os.path.abspath("bin"), *os.get_exec_path()])

    @functools.cache
    def help_text() -> str:
        return _run([str(compiler), "--help"], capture_output=True, text=True, errors="replace", check=False).stdout

    def run_tool(command: list[str], **options: Any) -> Any:
        tool, arguments = os.path.basename(command[0]), command[1:]
        if tool == COMPILER and arguments == ["--help"]:
            return subprocess.CompletedProcess(command, 0, help_text(), "")
        if tool == COMPILER and "-o" in arguments:
            raise _Finished(_compile(compiler, arguments + [flag for flag in _OWN_FLAGS if flag in help_text()]))
        try:
            return _run(command, **options)
        except subprocess.CalledProcessError as error:
            said = error.stderr.decode(errors="replace") if isinstance(error.stderr, bytes) else error.stderr or ""
            raise _Finished({"tool": tool, "status": error.returncode, "output": said}) from None

    vars(subprocess)["run"] = run_tool


def _compile(compiler: pathlib.Path, arguments: list[str]) -> dict[str, Any]:
    # We asked for lines in the IR, which also adds this flag. A user's compilation does not have it.
    command = [str(compiler), *(each for each in arguments if each != "--enable-debug-info=true")]
    try:
        done = _run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    except OSError as error:
        return {"lost": f"{compiler} cannot be run: {error.strerror}"}
    result = pathlib.Path(arguments[arguments.index("-o") + 1])
    return {
        "tool": COMPILER,
        "status": done.returncode,
        "output": done.stdout.decode(errors="replace"),
        "has_binary": any(path.stat().st_size for path in result.parent.glob(f"{result.name}*.o")),
        "linalg": pathlib.Path(arguments[0]).read_text(errors="replace"),
        "memory": [record for path in sorted(pathlib.Path().glob("memory_info*.json")) for record in _records(path)],
    }


def _records(path: pathlib.Path) -> list[Any]:
    try:
        return list(json.loads(path.read_bytes())["Record"])
    except (ValueError, LookupError, TypeError):  # the verdict stands without a map
        return []


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _describe(error: Exception, decoder: Decoder) -> dict[str, Any]:
    """The front end wraps an exception once for each jit call that leads to it, with a line of that function."""
    lines: list[tuple[str, int]] = []
    root: BaseException = error
    for each in _causes(error):
        root = each
        if not hasattr(each, "node"):
            if lines:
                break
        elif (entry := decoder.entry_with_source(getattr(each, "src", None))) is not None:
            lines.append((entry["file"], entry["line"] + getattr(each.node, "lineno", 1) - 1))
    message = getattr(root, "error_message", None) or str(root)
    return {"kind": type(root).__name__, "message": str(message), "lines": lines[::-1]}
