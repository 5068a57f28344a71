import pathlib
import subprocess
import sys

ROOT = pathlib.Path(__file__).parent.parent


def test_the_demo_checks_both_backends():
    done = subprocess.run(
        [sys.executable, ROOT / "examples/embedding_softmax.py"], capture_output=True, text=True, check=True
    )
    assert done.stdout.count("matches NumPy") == 2
