"""Finds the toolchain without importing it, so that a run with only cached verdicts starts quickly."""

from __future__ import annotations

import hashlib
import importlib.metadata
import importlib.util
import os
import pathlib
import re
import shutil
import subprocess
import sys

COMPILER = "bishengir-compile"
_SECONDS_FOR_VERSION = 5


class Unusable(Exception):
    def __init__(self, problem: str, advice: str = "") -> None:
        super().__init__(problem)
        self.advice = advice


def _folder_of(package: str) -> pathlib.Path | None:
    spec = importlib.util.find_spec(package)
    return pathlib.Path(spec.origin).parent if spec and spec.origin else None


def _version_of(distribution: str) -> str:
    return next((each.version for each in importlib.metadata.distributions(name=distribution)), "of unknown version")


class Installation:
    def __init__(self, compiler: str) -> None:
        triton, self._wheel = _folder_of("triton"), _folder_of("ascendnpuir")
        if triton is None:
            raise Unusable(f"{sys.executable} has no Triton-Ascend")
        if not (triton / "backends" / "ascend").is_dir():
            raise Unusable(f"{triton} is not Triton-Ascend, and the two cannot share an environment")
        if compiler and not shutil.which(compiler):
            raise Unusable(f"{compiler} is not a program", f"Set toolchain_compiler to the path of {COMPILER}")
        folders = [triton / "backends/ascend/bishengir/bin", *([self._wheel / "bin"] if self._wheel else [])]
        found = compiler or shutil.which(COMPILER, path=os.pathsep.join([*map(str, folders), *os.get_exec_path()]))
        if not found:
            raise Unusable(f"there is no {COMPILER}, in the wheel ascendnpu-ir or on PATH")
        self._triton, self.compiler = triton, pathlib.Path(found)
        os.environ["PATH"] = os.pathsep.join([str(self.compiler.parent), *os.get_exec_path()])  # it calls its siblings

    def greeting(self) -> dict[str, str]:
        version = _version_of("triton-ascend")
        name = f"triton-ascend {version} and {self._compiler_name()}"
        return {"front_end_version": version, "name": name, "fingerprint": self._fingerprint()}

    def _compiler_name(self) -> str:
        if self._wheel and self._wheel in self.compiler.parents:
            return f"ascendnpu-ir {_version_of('ascendnpu-ir')}"
        try:
            command = [str(self.compiler), "--version"]
            said = subprocess.run(command, input=b"", capture_output=True, timeout=_SECONDS_FOR_VERSION, check=False)
            version = re.search(r"\d+(\.\d+)+", said.stdout.decode(errors="replace"))
        except (OSError, subprocess.TimeoutExpired):
            version = None
        return f"{self.compiler} {version[0] if version else 'of unknown version'}"

    def _fingerprint(self) -> str:
        """It changes when a file of the toolchain does, or when the closed last step appears."""
        siblings = (shutil.which(name) for name in (f"{COMPILER}-a5", "hivmc", "hivmc-a5"))
        files = [str(self.compiler), *filter(None, siblings)]
        for folder, children, names in os.walk(self._triton):
            children[:] = (child for child in children if child != "__pycache__")
            files += (os.path.join(folder, name) for name in names)
        stats = ((file, os.stat(file)) for file in sorted(files) if os.path.exists(file))
        facts = [(file, stat.st_size, stat.st_mtime_ns) for file, stat in stats]
        return hashlib.sha256(ascii((sys.version, facts)).encode()).hexdigest()
