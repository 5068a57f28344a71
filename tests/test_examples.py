import pathlib
import subprocess
import sys

from support import command

ROOT = pathlib.Path(__file__).parent.parent


def test_the_demo_checks_both_backends():
    done = subprocess.run(
        [sys.executable, ROOT / "examples/embedding_softmax.py"], capture_output=True, text=True, check=True
    )
    assert done.stdout.count("matches NumPy") == 2


def test_the_proof_finds_the_first_batch_that_wraps():
    done = command("run", "examples/all_sizes.py", cwd=ROOT)
    assert "the smallest sizes that break it: sequences = 2049, n = 1048576" in done.stdout
    assert done.stdout.endswith("proved\n  line 14: store state: proved\n")
