import os
import subprocess
import sys
import tempfile

import pytest

import ascendcore
from ascendcore import plugins
from ascendcore.backend import findings
from primitive_backend import PrimitiveBackend

ascendcore.activate()


def pytest_configure(config):
    os.environ.pop("ASCENDCORE_BACKEND", None)
    if not hasattr(config, "workerinput"):  # xdist's workers inherit the folder
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["ASCENDCORE_CACHE_DIR"] = cache.name


@pytest.fixture(scope="session", autouse=True)
def _primitive_backend():
    with plugins.registered(PrimitiveBackend(), "tests"):
        yield


@pytest.fixture(autouse=True)
def _forget_warnings():
    findings.warned.clear()


@pytest.fixture
def windows_at_any_size(monkeypatch):
    """Or the interpreter and the quick build would run small arguments lane by lane."""
    from ascendcore_codegen.cpp import launcher, tiers  # noqa: PLC0415 - `make test-toolchain` has no such plugin

    monkeypatch.setattr(tiers, "Library", lambda walker, level, plain=False: launcher.Library(walker, level))
    monkeypatch.setattr("ascendcore_numpy.interpreter._WORTH_WINDOWS", 0)


@pytest.fixture(params=["numpy", "cpp", "primitive"])
def backend(request):
    """Runs the test on each backend. `primitive` runs every op's default."""
    with ascendcore.use(request.param):
        yield request.param


@pytest.fixture(scope="session")
def example_plugins(tmp_path_factory, pytestconfig):
    """A folder for PYTHONPATH, into which pip has installed them."""
    folder, projects = tmp_path_factory.mktemp("site"), (pytestconfig.rootpath / "examples" / "plugins").iterdir()
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *projects], check=True)
    return folder
