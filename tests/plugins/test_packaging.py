"""Builds each distribution, and installs it outside the checkout with nothing but what it asks for.

No test needs the network: a third-party requirement is linked in from this environment.
"""

import functools
import importlib.metadata
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
import zipfile

import pytest
from packaging.requirements import Requirement

from support import FILL_SCRIPT

pytestmark = pytest.mark.slow

NUMPY, CODEGEN, SYMBOLIC = PLUGINS = ["plugins/numpy_backend", "plugins/codegen_backend", "plugins/symbolic"]
EXAMPLES = ["examples/plugins/popcount", "examples/plugins/serial", "examples/plugins/traffic"]


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300, **options)
    return done.returncode, done.stdout + done.stderr


def must(*command, **options):
    status, output = call(*command, **options)
    assert status == 0, output
    return output


@pytest.fixture(scope="module")
def clone(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("clone") / "ascendcore"
    shutil.copytree(pytestconfig.rootpath, folder, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    return folder


@pytest.fixture(scope="module")
def built(clone, tmp_path_factory):
    @functools.cache
    def build(project):
        """The sdist, and the wheel that is made from it."""
        folder = tmp_path_factory.mktemp("dist")
        must(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, clone / project)
        return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))

    return build


class Environment:
    def __init__(self, folder, clone):
        self._clone, self.folder = clone, folder
        self._bin = folder / "env" / "bin"
        venv.create(self._bin.parent, symlinks=True)
        self._site = sysconfig.get_path("purelib", "venv", {"base": self._bin.parent})
        (folder / "fill.py").write_text(FILL_SCRIPT)

    def link(self, requirements):
        for requirement in map(Requirement, requirements):
            is_wanted = not requirement.marker or requirement.marker.evaluate({"extra": ""})
            if is_wanted and not requirement.name.startswith("ascendcore"):
                installed = importlib.metadata.distribution(requirement.name)
                for top in {file.parts[0] for file in installed.files} - {"..", *os.listdir(self._site)}:
                    os.symlink(installed.locate_file(top), os.path.join(self._site, top))
                self.link(installed.requires or ())

    def install(self, sources):
        """`sources` has what to give pip, by project."""
        for project in sources:
            self.link(tomllib.loads((self._clone / project / "pyproject.toml").read_text())["project"]["dependencies"])
        pip = (sys.executable, "-m", "pip", "--python", self._bin / "python", "--disable-pip-version-check")
        must(*pip, "install", "--no-index", "--no-build-isolation", "--no-compile", *sources.values(), cwd=self.folder)
        assert not {"torch", "pytest"} & set(os.listdir(self._site))

    def ascendcore(self, line):
        """The exit status and the output."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        return call(self._bin / "ascendcore", *line.split(), cwd=self.folder, env=env)


@pytest.fixture
def environment(tmp_path, clone):
    return Environment(tmp_path, clone)


@pytest.fixture
def from_wheels(environment, built):
    def install(*plugins):
        environment.install({project: built(project)[1] for project in (".", *plugins)})
        return environment.ascendcore

    return install


@pytest.mark.parametrize("project", [".", *PLUGINS, "plugins/npuir", *EXAMPLES])
def test_what_a_distribution_holds(project, built, clone):
    sdist, wheel = built(project)
    package = wheel.name.partition("-")[0]
    sources = {path.relative_to(clone / project).as_posix() for path in (clone / project / package).rglob("*.*")}
    with zipfile.ZipFile(wheel) as archive:
        info = f"{package}-0.1.0.dist-info"
        assert {name for name in archive.namelist() if not name.startswith(info)} == {*sources, f"{package}/py.typed"}
        assert archive.read(f"{info}/licenses/LICENSE") == (clone / "LICENSE").read_bytes()
        assert b"License-Expression: Apache-2.0" in archive.read(f"{info}/METADATA")
    with tarfile.open(sdist) as archive:
        assert all(member.isfile() for member in archive)


def test_the_core_alone_says_what_to_install(from_wheels):
    ascendcore = from_wheels()
    for line, status, advice in [
        ("run fill.py 10", 1, "ascendcore-numpy: run `pip install ./plugins/numpy_backend`"),
        ("run --backend cpp fill.py 10", 1, "ascendcore-codegen"),
        ("prove fill.py 10", 1, "ascendcore-symbolic"),
        ("compile fill.py 10", 1, "ascendcore-npuir"),
        ("backends", 0, "Not installed: symbolic"),
    ]:
        got, output = ascendcore(line)
        assert (got, advice in output, "Traceback" in output) == (status, True, False), output


def test_numpy_alone_runs_and_checks(from_wheels):
    ascendcore = from_wheels(NUMPY)
    assert ascendcore("run fill.py 10") == (0, "90\n")
    assert "fill.py:11: error[out-of-bounds]" in ascendcore("check fill.py 11")[1]
    assert ascendcore("conformance flip vector")[0] == 0


def test_codegen_alone_compiles_and_emits(from_wheels, environment):
    status, output = from_wheels(CODEGEN)("emit --backend cpp -o out fill.py 10")
    assert (status, "90" in output.split()) == (0, True), output
    assert {"fill.cpp", "ascendcore.hpp"} <= set(os.listdir(environment.folder / "out"))


def test_symbolic_alone_proves_and_evaluates(from_wheels):
    ascendcore = from_wheels(SYMBOLIC)
    assert ascendcore("prove fill.py 10")[0] == 0
    assert "fill.py:11: error[out-of-bounds]" in ascendcore("prove fill.py 11")[1]
    assert ascendcore("eval n*3 n=14") == (0, "42\n")


def test_the_examples_need_only_what_they_ask_for(from_wheels):
    assert from_wheels(*EXAMPLES[:2])("conformance --backend serial popcount")[0] == 0


def test_installing_from_a_git_url(environment, clone):
    git = ("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=no")
    for step in (["init"], ["add", "."], ["commit", "--message", "all"]):
        must(*git, *step)
    url = f"git+{clone.as_uri()}"
    environment.link(["hatchling"])
    environment.install({".": url, **{project: f"{url}#subdirectory={project}" for project in PLUGINS}})
    for backend in ("numpy", "cpp"):
        assert environment.ascendcore(f"run --backend {backend} fill.py 10") == (0, "90\n")
