import json
import pathlib
import re
import subprocess
import sys

import pytest

from ascendcore.diagnostics import LEVELS
from support import PRELUDE, command

SCRIPT = (
    PRELUDE
    + """
@triton.jit
def kernel(x, out):
    v = tl.load(x + tl.arange(0, 8), mask=tl.arange(0, 8) < 5)
    tl.store(out, tl.program_id(0)){comment}
    tl.store(out + 1 + tl.program_id(0), tl.sum(v))

def test_it():
    for _ in range(2):
        kernel[(3,)](np.zeros(5), np.zeros(4))

if __name__ == "__main__":
    test_it()
    print("done")
"""
)


@pytest.fixture
def check(tmp_path):
    def run(*options, comment=""):
        (tmp_path / "my kernel.py").write_text(SCRIPT.format(comment=comment))
        return command("check", *options, "my kernel.py", cwd=tmp_path)

    return run


def test_it_goes_on_after_an_error_and_ends_with_a_count(check):
    done = check()
    assert (done.returncode, done.stdout) == (1, "done\n")
    assert done.stderr.count("kernel.py:9: error[race]") == done.stderr.count("kernel.py:10: warning[undefined-v") == 1
    assert done.stderr.endswith("ascendcore: 1 error, 1 warning\n")


def test_a_comment_silences_one_code_on_one_line(check):
    done = check(comment="  # ascendcore: ignore[race, undefined-value]")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, "ascendcore: 0 errors, 1 warning")


def test_json_has_standard_output_to_itself(check):
    report = json.loads(check("--format", "json", "--warn", "race", "--error", "undefined-value").stdout)
    findings = [(each["code"], each["level"], each["line"], each["related"][0]["line"]) for each in report["findings"]]
    assert findings == [("race", "warning", 9, 9), ("undefined-value", "error", 10, 8)]


def test_sarif_has_paths_that_a_code_host_can_match(check, tmp_path):
    assert check("--format", "sarif", "-o", "report.sarif").returncode == 1
    (run,) = json.loads((tmp_path / "report.sarif").read_text())["runs"]
    place = {"artifactLocation": {"uri": "my%20kernel.py"}, "region": {"startLine": 9}}
    assert (run["results"][0]["ruleId"], run["results"][0]["locations"]) == ("race", [{"physicalLocation": place}])


def test_under_pytest_an_error_fails_the_test(tmp_path):
    (tmp_path / "test_kernel.py").write_text(SCRIPT.format(comment=""))
    arguments = [sys.executable, "-m", "pytest", "-q", "--ascend-check"]
    report = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert "test_kernel.py:9: error[race]" in report
    assert "1 failed" in report


def test_the_manual_has_a_section_for_every_code():
    page = (pathlib.Path(__file__).parents[2] / "docs" / "diagnostics.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^### `(.+)`$", page, re.MULTILINE)) == set(LEVELS)
