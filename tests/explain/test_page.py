"""What a page holds. How it is drawn is tested in `browser`."""

import json
import pathlib
import re
import subprocess
import sys

import numpy as np
import triton
import triton.language as tl

import ascendcore
from ascendcore.reports.page import contents
from support import command, load_module

SOFTMAX = (pathlib.Path(__file__).parent / "scripts" / "softmax.py").read_text()


def data_of(page):
    return json.loads(re.search('id="report">(.*?)</script>', page)[1])


def test_a_script_that_crashes_still_gets_its_page(tmp_path):
    (tmp_path / "脚本 1.py").write_bytes(f"\ufeff{SOFTMAX}\n1 / 0\n".replace("\n", "\r\n").encode())
    assert command("explain", "--format", "html", "-o", "page.html", "脚本 1.py", cwd=tmp_path).returncode == 1
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    data = data_of(page)
    assert (data["script_status"], data["findings"][0]["code"], len(data["kernels"][0]["maps"])) == (1, "nan-origin", 1)
    assert "    grown = tl.exp(shifted)" in data["sources"][0]["lines"]
    assert not re.search(r"\b(src|href)=|url\(|@import", page)


def test_an_earlier_page_is_gone_before_the_script_starts(explain, tmp_path):
    (page := tmp_path / "report.html").write_text("earlier")
    seen = []
    explain(lambda: seen.append(data_of(page.read_text(encoding="utf-8"))), format="html")
    assert seen[0]["script_status"] is None


def test_source_cannot_end_the_element_that_holds_it(explain, tmp_path):
    line = "tl.store(out, 1)  # </script><!-- $data <script>"
    kernel = load_module(tmp_path, f"@triton.jit\ndef kernel(out):\n    {line}").kernel
    page = explain(kernel[(1,)], np.zeros(1), format="html")
    assert (page.count("</script>"), page.count("<!--")) == (2, 0)
    assert data_of(page)["sources"][0]["lines"][-1].strip() == line


@triton.jit
def poke(out, step):
    tl.store(out + tl.program_id(0).to(tl.int64) * step, 1)


def test_many_programs_and_elements_are_summarised(explain):
    page = explain(poke[(65535,)], np.zeros((10_000, 10_000), np.int8), 1525, format="html")
    (out,) = data_of(page)["kernels"][0]["maps"][0]["arguments"]
    assert len(page) < 500_000
    assert (out["is_summarised"], out["marks"]["unwritten"]["count"]) == (True, 10**8 - 65535)


def test_what_does_not_fit_is_left_out_and_counted(explain, monkeypatch):
    monkeypatch.setattr(contents, "MOST_BYTES", 12_000)
    page = explain(lambda: [poke[(400 + k,)](np.zeros(999), 2) for k in range(3)], format="html")
    data = data_of(page)
    assert (len(data["kernels"][0]["maps"]), data["left_out"]) == (1, {"maps of launches": 2})


def test_a_toolchain_that_cannot_be_used_leaves_the_estimate(explain, tmp_path):
    with ascendcore.use(toolchain_python=str(tmp_path / "absent")):
        report = explain(poke[(1,)], np.zeros(1, np.int16), 2)
    assert [each["code"] for each in report["findings"]] == ["not-compiled"]
    assert report["kernels"][0]["plans"][0]["is_estimate"]


def test_pytest_gathers_the_page_from_its_workers(tmp_path):
    kernel, _, launch = SOFTMAX.rpartition("\nsoftmax")
    tests = f"import pytest\n@pytest.mark.parametrize('k', range(3))\ndef test_it(k): softmax{launch}"
    (tmp_path / "test_it.py").write_text(f"{kernel}\n{tests}")
    arguments = [sys.executable, "-m", "pytest", "-n", "1", "--ascend-report", "page.html"]
    assert "3 launches of 12 programs" in subprocess.check_output(arguments, cwd=tmp_path, text=True)
    (kernel,) = data_of((tmp_path / "page.html").read_text(encoding="utf-8"))["kernels"]
    assert (kernel["launches"], kernel["maps"][0]["has_faults"]) == (3, True)
