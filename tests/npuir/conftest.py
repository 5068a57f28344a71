import json
import os
import pathlib
import shutil
import sys
import sysconfig
import textwrap
import time
import venv

import pytest

collect_ignore = ["real"]  # those need the vendor's wheels: `make test-toolchain` names the folder

FAKE = pathlib.Path(__file__).with_name("fake")
KERNEL = """\
import numpy as np, triton, triton.language as tl
@triton.jit
def fill(p, n, MODE: tl.constexpr, BLOCK: tl.constexpr):
    tl.store(p + tl.arange(0, BLOCK), 7, mask=tl.arange(0, BLOCK) < n)
out = np.zeros(64, np.int32)
"""


def is_running(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class FakeToolchain:
    """A project whose config file names a toolchain that is not the vendor's."""

    def __init__(self, folder):
        self.folder, self.temporary, self.log = folder, folder / "tmp", folder / "log"
        self.temporary.mkdir()
        self.log.touch()
        venv.create(folder / "env", symlinks=True)
        self.site = pathlib.Path(sysconfig.get_path("purelib", "venv", {"base": folder / "env"}))
        shutil.copytree(FAKE / "triton", self.site / "triton")
        self.compiler = folder / "my compiler"
        self.compiler.write_text(f"#!{sys.executable} -S\n{(FAKE / 'compiler.py').read_text()}")
        self.compiler.chmod(0o755)
        keys = 'toolchain_python = "env/bin/python"\ntoolchain_compiler = "my compiler"\n'
        (folder / "ascendcore.toml").write_text(keys)
        self.environment = {
            "FAKE_LOG": str(self.log),
            "TMPDIR": str(self.temporary),
            "ASCENDCORE_CACHE_DIR": str(folder / "cache"),
        }

    def write(self, host, name="script.py"):
        (self.folder / name).write_text(KERNEL + textwrap.dedent(host))
        return os.fspath(self.folder / name)

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def is_idle(self):
        """Whether every compilation's processes and files are gone."""
        pids = (pid for each in self.compilations() for pid in each["pids"])
        return not any(map(is_running, pids)) and not list(self.temporary.glob("ascendcore-compile-*"))

    def compilations(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.fixture
def fake(tmp_path):
    return FakeToolchain(tmp_path)
