import signal
import subprocess
import sys

import pytest

from ascendcore import cli
from support import FILL_SCRIPT, PRELUDE, command, start


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "fill.py").write_text(FILL_SCRIPT)
    return tmp_path


@pytest.mark.parametrize("name", ["numpy", "cpp"])
def test_a_file_as_people_save_it(name, tmp_path):
    script = tmp_path / "my 脚本 .py"
    script.write_bytes(("\ufeff" + FILL_SCRIPT.replace("position", "位置")).replace("\n", "\r\n").encode())
    done = command("run", "--backend", name, script, 10, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "90\n", "")


def test_a_module_and_its_own_options(tmp_path):
    (tmp_path / "echo.py").write_text("import sys, triton\nprint(__name__, sys.argv[1:])\nsys.exit(3)")
    for target in (["-m", "echo"], ["echo.py"]):
        done = command("run", *target, "--backend", "x", "-m", "--", "y", cwd=tmp_path)
        assert (done.returncode, done.stdout) == (3, "__main__ ['--backend', 'x', '-m', '--', 'y']\n")


def test_both_backends_word_a_fault_alike(folder):
    first, second = (command("run", "--backend", name, "fill.py", 11, cwd=folder) for name in ("numpy", "cpp"))
    assert first.returncode == second.returncode == 1
    assert first.stderr == second.stderr
    assert first.stderr.splitlines()[:3] == [
        "fill.py:11: error[out-of-bounds]: store to 'out' at offset 10, outside its storage",
        "    tl.store(out + position, position * 2, mask=position < n)",
        "  in program (2, 0, 0) of fill",
    ]


def test_a_flag_turns_an_error_into_a_warning(folder):
    done = command("run", "--warn", "out-of-bounds", "fill.py", 11, cwd=folder)
    assert (done.returncode, done.stdout) == (0, "90\n")
    assert done.stderr.startswith("fill.py:11: warning[out-of-bounds]")


@pytest.mark.parametrize(
    ("args", "env", "message"),
    [
        (["run", "--backend", "cp", "fill.py"], {}, "did you mean 'cpp'"),
        (["run", "fill.py"], {"ASCENDCORE_BACKEND": "gpu"}, "ASCENDCORE_BACKEND: unknown backend 'gpu'"),
        (["run", "--chip", "A100", "fill.py"], {}, "unknown chip"),
        (["run", "absent.py"], {}, "there is no file 'absent.py'"),
        (["run", "-m", "absent"], {}, "there is no module 'absent'"),
        (["run"], {}, "name a script"),
        (["run", "--backend", "cpp", "fill.py", 10], {"CXX": "no-such-compiler"}, "name it in CXX"),
        (["run", "--backend", "cpp", "fill.py", 10], {"CXX": "false"}, "name it in CXX"),
        (["run", "--backend", "cpp", "fill.py", 10], {"CXX": "true"}, "wrote no library"),
        (["run", "--backend", "cpp", "fill.py", 10], {"ASCENDCORE_CACHE_DIR": "fill.py/cache"}, "ASCENDCORE_CACHE_DIR"),
        (["emit", "--backend", "numpy", "-o", "out", "fill.py", 10], {}, "emits no source; choose one of "),
        (["emit", "--backend", "cpp", "-o", "fill.py", "fill.py", 10], {}, "cannot write"),
    ],
)
def test_a_bad_set_up_gives_one_line(args, env, message, folder):
    done = command(*args, cwd=folder, **env)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert message in line


def test_the_scripts_own_exception_shows_only_its_frames(tmp_path):
    (tmp_path / "bad.py").write_text("raise ValueError('mine')")
    done = command("run", "bad.py", cwd=tmp_path)
    assert done.returncode == 1
    assert [line.strip() for line in done.stderr.splitlines() if "File" in line] == [
        'File "bad.py", line 1, in <module>'
    ]


def test_a_name_that_is_not_built_is_unsupported_on_the_host_too(tmp_path):
    (tmp_path / "host.py").write_text("import triton\ntriton.compile(None)")
    assert command("run", "host.py", cwd=tmp_path).stderr.startswith("host.py:2: error[unsupported]")


def test_backends_fits_one_screen(tmp_path):
    listing = command("backends", cwd=tmp_path).stdout
    assert all(text in listing for text in ("cpp:", "ascendcore-codegen", "numpy:", "ascendcore-numpy"))
    assert len(listing.splitlines()) <= 24


def test_backends_lists_the_ops_of_one(capsys):
    assert cli.main(["backends", "numpy"]) == 0
    own, by_default = capsys.readouterr().out.split("by default:")
    assert "extract_scalar" in own
    assert "each_element" in by_default
    assert cli.main(["backends", "nunpy"]) == 1
    assert "did you mean 'numpy'" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["numpy", "cpp"])
@pytest.mark.parametrize("waiting", ["", "al.sync_block_all('all', 0)", "tl.store(flag, 0)"])
def test_ctrl_c_stops_an_endless_kernel(name, waiting, tmp_path):
    endless = f"""
import signal, threading, time

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN

@triton.jit
def spin(flag, started):
    {waiting}
    tl.store(started, 1)
    while tl.load(flag) == 0:
        pass

def announce():
    while not started[0]:
        time.sleep(0.01)
    print("spinning", flush=True)

started = np.zeros(1)
threading.Thread(target=announce, daemon=True).start()
spin[(8,)](np.zeros(1, np.int32), started)
"""
    (tmp_path / "spin.py").write_text(PRELUDE + endless)
    with start("run", "--backend", name, "spin.py", cwd=tmp_path) as process:
        try:
            assert process.stdout.readline() == "spinning\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1] == "ascendcore: interrupted\n"
        finally:
            process.kill()
    assert process.returncode == 130


def test_importing_is_light_and_installs_no_triton():
    code = """
import sys, ascendcore.plugins
ascendcore.plugins.registry()
assert not {"torch", "triton", "ascendcore_codegen.cpp"} & set(sys.modules)
ascendcore.activate()
import triton.language, torch._dynamo
"""
    subprocess.run([sys.executable, "-c", code], check=True)
