"""Runs the fenced blocks of each page, in order, in an empty folder that has `examples` and `benchmarks`.

A block whose first line is a file's name in a comment is saved under that name. Other blocks go by their language:

    python    runs, with the names that the page's earlier blocks defined
    output    is what the `python` block before it printed
    console   has commands after `$ `, each followed by what it prints; one may fail only if that shows an error
    toml      is parsed, and its `[tool.ascendcore]` must be valid

In output, `...` stands for any text. Blocks in other languages, such as `sh` for installing, are not run.
"""

import contextlib
import doctest
import io
import os
import pathlib
import re
import runpy
import shutil
import subprocess
import sys
import tomllib

import pytest

from ascendcore import config
from ascendcore.discovery.plugin_set import plugin_set
from support import command

ROOT = pathlib.Path(__file__).parent.parent
GENERATOR = runpy.run_path(str(ROOT / "docs" / "generate.py"))
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|//) ([\w/]+\.\w+)\n")

filled = GENERATOR["filled"]
every_page = pytest.mark.parametrize("path", [ROOT / "README.md", *GENERATOR["PAGES"]], ids=lambda path: path.name)


class Reader:
    """Does what a page says, in the working directory."""

    def __init__(self):
        self.names = {"__name__": "__main__"}
        self.printed = ""

    def follow(self, page):
        for number, (language, text) in enumerate(FENCE.findall(page)):
            if named := FILE_NAME.match(text):
                save(named[1], text)
            elif language == "python":
                self.run(save(f"block_{number}.py", text))
            elif language == "output":
                expect(text, self.printed)
            elif language == "console":
                for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                    enter(*step.split("\n", 1))
            elif language == "toml":
                config.Settings().updated(tomllib.loads(text).get("tool", {}).get("ascendcore", {}), "the page")

    def run(self, path):
        stream = io.StringIO()
        with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
            exec(compile(path.read_bytes(), path, "exec"), self.names)
        self.printed = stream.getvalue()


def save(name, text):
    path = pathlib.Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def enter(command, shown):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"}
    done = subprocess.run(
        command, shell=True, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    assert done.returncode == 0 or re.search("error|failed", shown), done.stdout
    if shown.strip():
        expect(shown, done.stdout)


def expect(shown, printed):
    printed = printed.replace(os.getcwd() + os.sep, "")
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(shown, printed, flags), f"it printed:\n{printed}"


@pytest.fixture
def reader(tmp_path, monkeypatch):
    for folder in ("examples", "benchmarks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return Reader()


@every_page
def test_snippets_run(path, reader, request, monkeypatch):
    if path.name == "plugins.md":  # it starts by installing them
        monkeypatch.setenv("PYTHONPATH", str(request.getfixturevalue("example_plugins")))
    reader.follow(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page",
    [
        "```python\nassert 1 == 2\n```",
        "```python\nprint(1)\n```\n```output\n2\n```",
        "```console\n$ echo one\ntwo\n```",
        "```python\n# a.py\nraise SystemExit(3)\n```\n```console\n$ python a.py\n```",
    ],
)
def test_a_wrong_snippet_is_caught(page, reader):
    with pytest.raises(AssertionError):
        reader.follow(page)


@every_page
def test_generated_sections_are_fresh(path):
    page = path.read_text(encoding="utf-8")
    is_fresh = filled(page) == page
    assert is_fresh, "run `python docs/generate.py`"


@every_page
def test_links_lead_somewhere(path):
    def exists(target, anchor):
        page = path.parent / (target or path.name)
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
        anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
        return page.exists() and anchor in ("", *anchors)

    links = re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", FENCE.sub("", path.read_text(encoding="utf-8")))
    assert [link for link in links if not exists(*link)] == []


def test_usage_has_every_verb_and_key():
    page = (ROOT / "docs" / "usage.md").read_text(encoding="utf-8")
    verbs = re.findall(r"^    (\w+) ", command("--help", cwd=ROOT).stdout, re.MULTILINE)
    assert "run" in verbs
    keys = (*config.KEYS, *plugin_set().settings)
    rows = [*(f"| `ascendcore {verb}" for verb in verbs), *(f"| `{key}` |" for key in keys)]
    assert [row for row in rows if row not in page] == []


def test_architecture_names_real_files():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    names = re.findall(r"`([\w/]+(?:/|\.py))`", page)
    assert "ops/" in names
    assert [name for name in names if not ((ROOT / name).exists() or (ROOT / "ascendcore" / name).exists())] == []


def test_only_a_section_is_rewritten():
    page = filled("before\n<!-- generated: names -->\nstale\n<!-- end generated -->\nafter\n")
    assert (page.split()[0], page.split()[-1], "stale" in page) == ("before", "after", False)
    language = page.partition("## `triton.language`")[2].partition("##")[0]
    offered, missing = language.split("Unsupported:")
    assert ("`load`" in offered, "`inline_asm_elementwise`" in missing) == (True, True)
