import os
import shlex
import stat
import sys
import time

import pytest

from ascendcore_codegen.cpp import cache
from support import FILL_SCRIPT, command, start

RUN = ("run", "--backend", "cpp", "fill.py", 10)

# Stands in for the compiler. It logs each build, and can die with its output half written.
WRAPPER = """
import os, pathlib, signal, subprocess, sys
if "-o" in sys.argv:
    with open("builds.log", "a") as log:
        print("built", file=log)
    if os.path.exists("die"):
        pathlib.Path(sys.argv[sys.argv.index("-o") + 1]).write_bytes(b"\\x7fELF")
        os.kill(os.getppid(), signal.SIGKILL)
        sys.exit(1)
version = ["-DVERSION=" + pathlib.Path("version").read_text()] if os.path.exists("version") else []
sys.exit(subprocess.call(["c++", *sys.argv[1:], *version, "-O0"]))
"""


@pytest.fixture
def where(tmp_path):
    (tmp_path / "fill.py").write_text(FILL_SCRIPT)
    (tmp_path / "wrapper.py").write_text(WRAPPER)
    compiler = shlex.join([sys.executable, "wrapper.py"])
    return {"cwd": tmp_path, "ASCENDCORE_CACHE_DIR": tmp_path / "my cache", "CXX": compiler}


def builds_in_a_run(where):
    log = where["cwd"] / "builds.log"
    log.write_text("")
    assert command(*RUN, **where).stdout == "90\n"
    return len(log.read_text().splitlines())


def test_a_build_is_reused_until_the_source_flags_or_compiler_change(where):
    assert builds_in_a_run(where) == 2  # the kernel and the launcher
    assert builds_in_a_run(where) == 0
    (where["cwd"] / "fill.py").write_text(FILL_SCRIPT.replace("position * 2", "position + position"))
    assert builds_in_a_run(where) == 1
    assert builds_in_a_run(where | {"CXX": where["CXX"] + " -g"}) == 2
    (where["cwd"] / "version").write_text("2")
    assert builds_in_a_run(where) == 2


def test_several_processes_fill_it_at_once(where):
    processes = [start(*RUN, **where) for _ in range(4)]
    assert [process.communicate() for process in processes] == [("90\n", "")] * 4
    assert builds_in_a_run(where) == 0


def test_a_killed_build_and_a_damaged_file_are_built_again(where):
    (where["cwd"] / "die").touch()
    assert command(*RUN, **where).returncode == -9
    (where["cwd"] / "die").unlink()
    assert builds_in_a_run(where) == 2
    for library in where["ASCENDCORE_CACHE_DIR"].glob("cpp/*/*.so"):
        library.write_bytes(library.read_bytes()[:2000])
    assert builds_in_a_run(where) == 2


def test_it_is_private(where):
    builds_in_a_run(where)
    folder = where["ASCENDCORE_CACHE_DIR"] / "cpp"
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o777)
    done = command(*RUN, **where)
    assert (done.returncode, "not private" in done.stderr) == (1, True)


def test_a_cached_kernel_is_not_lowered_until_it_faults(where):
    script = """
from ascendcore.plugins import binding
lower = binding.lower
binding.lower = lambda *args: print("lowered") or lower(*args)
"""
    (where["cwd"] / "fill.py").write_text(script + FILL_SCRIPT)
    assert command(*RUN, **where).stdout == "lowered\n90\n"
    (where["cwd"] / "fill.py").write_text("\n" + script + FILL_SCRIPT)
    assert command(*RUN, **where).stdout == "90\n"
    done = command(*RUN[:-1], 11, **where)
    assert "fill.py:16: error[out-of-bounds]: store to 'out' at offset 10" in done.stderr


def test_the_least_recently_used_libraries_are_evicted(where):
    folder = where["ASCENDCORE_CACHE_DIR"] / "cpp"
    folder.mkdir(mode=0o700, parents=True)
    for days in (1, 2, 3):
        (folder / f"unused for {days}").mkdir()
        with (folder / f"unused for {days}" / "library.so").open("wb") as file:
            file.truncate(cache.MAX_BYTES * 2 // 5)
        os.utime(folder / f"unused for {days}", (time.time() - days * 86400,) * 2)
    builds_in_a_run(where)
    assert sorted(path.name for path in folder.glob("unused*")) == ["unused for 1", "unused for 2"]
