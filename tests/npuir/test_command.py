"""The verb and the pytest option, against a fake toolchain."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from support import command, start


def test_a_script_with_children_and_a_late_thread(fake):
    host = f"""
        import multiprocessing, threading
        def launch(mode, block): fill[(1,)](out, 3, mode, block)
        def late(): threading.main_thread().join(); launch("works", 16)
        if __name__ == "__main__":
            launch("waits", 4)
            open({f"{fake.log}.go"!r}, "w").close()  # so that launch did not wait for its verdict
            for method, mode in ("fork", "crashes"), ("spawn", "works"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    pool.apply(launch, (mode, 8))
            threading.Thread(target=late).start()
    """
    environment = fake.environment | {"TRITON_INTERPRET": "1"}
    done = command("compile", "--format", "json", fake.write(host), cwd=fake.folder, **environment)
    findings = [(each["code"], each["level"], each["line"]) for each in json.loads(done.stdout)["findings"]]
    assert (findings, done.returncode) == ([("device-compile", "error", 3)], 1)
    assert "3 compiled, 1 refused, 0 not compiled (4 specialisations of 1 kernel)" in done.stderr
    assert "my compiler 9.9.9" in done.stderr
    assert "Traceback" not in done.stderr
    assert list(fake.temporary.iterdir()) == []
    inherited = {name for each in fake.compilations() for name in each["environment"]}
    assert {name for name in inherited if "ASCENDCORE" in name or name in ("PYTHONPATH", "TRITON_INTERPRET")} == set()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_killed_leaves_no_compiler_behind(fake, number):
    script = fake.write("fill[(1,)](out, 3, 'hangs', 4)")
    with start("compile", script, cwd=fake.folder, **fake.environment) as process:
        fake.until(lambda: fake.log.read_text().endswith("\n"))
        process.send_signal(number)
        _, errors = process.communicate(timeout=30)
    assert (process.returncode, errors) == ((130, "ascendcore: interrupted\n") if number == signal.SIGINT else (-9, ""))
    fake.until(fake.is_idle)


def test_with_no_toolchain_one_message_says_what_to_install(fake):
    shutil.rmtree(fake.site / "triton")
    done = command("compile", fake.write("print('ran')"), cwd=fake.folder, **fake.environment)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert "-m pip install triton-ascend==3.2.0" in done.stderr
    done = run_pytest(fake)
    assert (done.returncode, "pip install" in done.stderr) == (pytest.ExitCode.USAGE_ERROR, True)


def run_pytest(fake, *flags):
    arguments = [sys.executable, "-m", "pytest", "-q", "-rf", "--ascend-compile", *flags]
    options = {"cwd": fake.folder, "env": os.environ | fake.environment, "capture_output": True, "text": True}
    return subprocess.run(arguments, **options, check=False, timeout=300)


def test_under_pytest_each_test_of_a_refused_kernel_fails(fake):
    host = """
        def test_good(): fill[(1,)](out, 3, "works", 4)
        def test_bad(): fill[(1,)](out, 3, "crashes", 4)
        def test_bad_again(): fill[(1,)](out, 5, "crashes", 4)
        def test_good_again(): fill[(1,)](out, 5, "works", 4)
    """
    fake.write(host, "test_kernel.py")
    report = run_pytest(fake, "--ascend-check", "-n", "2").stdout
    assert "test_kernel.py:3: error[device-compile]" in report
    failed = {line.split()[1] for line in report.splitlines() if line.startswith("FAILED")}
    assert failed == {"test_kernel.py::test_bad", "test_kernel.py::test_bad_again"}
    assert "1 compiled, 1 refused, 0 not compiled" in report
