import pytest

import ascendcore
from ascendcore import config


@pytest.fixture(autouse=True)
def _in_a_subfolder(tmp_path, monkeypatch):
    (tmp_path / "sub folder").mkdir()
    monkeypatch.chdir(tmp_path / "sub folder")


def test_the_default():
    assert (config.settings().backend, config.settings().chip.name) == ("numpy", "Ascend910B1")


def test_the_nearest_file_with_our_table_wins(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.ascendcore]\nbackend = "far"\nthreads = 3')
    (tmp_path / "ascendcore.toml").write_bytes('\ufeff# 后端\r\nbackend = "near"\r\n'.encode())
    (tmp_path / "sub folder" / "pyproject.toml").write_text("[tool.other]")
    assert (config.settings().backend, config.settings().threads) == ("near", 0)


def test_use_beats_the_flag_beats_the_environment_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.ascendcore]\nbackend = "file"\nchip = "Ascend910_9599"')
    monkeypatch.setattr(config, "_flags", [])
    assert config.settings().backend == "file"
    monkeypatch.setenv("ASCENDCORE_BACKEND", "environment")
    assert config.settings().backend == "environment"
    config.set_flags({"backend": "flag"})
    with ascendcore.use("cpp"):
        assert (config.settings().backend, config.settings().chip.ub) == ("cpp", 248 * 1024)
    assert config.settings().backend == "flag"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('backned = "cpp"', "unknown key 'backned'; did you mean 'backend'"),
        ("backend = cpp", "line 1"),
        ("backend = 3", "backend: expected a name in quotes"),
        ('chip = "910B1"', "did you mean 'Ascend910B1'"),
        ("threads = true", "threads: expected a whole number"),
        ('warn = "out-of-bounds"', "expected a list"),
        ('warn = ["out-of-bound"]', "did you mean 'out-of-bounds'"),
        ('ignore = ["compile"]', "always an error"),
    ],
)
def test_a_bad_file_is_named(text, message, tmp_path):
    (tmp_path / "ascendcore.toml").write_text(text)
    with pytest.raises(ascendcore.AscendcoreError, match=rf"ascendcore\.toml: .*{message}"):
        config.settings()


def test_use_refuses_an_unknown_backend_at_once():
    with pytest.raises(ascendcore.AscendcoreError, match="did you mean 'numpy'"), ascendcore.use("nunpy"):
        pass
