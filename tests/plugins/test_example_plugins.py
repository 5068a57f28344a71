import pytest

from ascendcore import ops
from support import PRELUDE, command

COUNT = (
    PRELUDE
    + """
from ascendcore_popcount import popcount

@triton.jit
def count(x, out, n):
    lane = tl.program_id(0) * 4 + tl.arange(0, 4)
    bits = popcount(tl.load(x + lane, mask=lane < n))
    tl.store(out + bits, bits, mask=lane < n)

out = np.zeros(17, np.int32)
count[(2,)](np.int16([0, 1, 6, 7, -1]), out, 5)
print(np.flatnonzero(out))
"""
)


@pytest.fixture
def ascendcore(example_plugins, tmp_path):
    (tmp_path / "count.py").write_text(COUNT)

    def run(line):
        done = command(*line.split(), cwd=tmp_path, PYTHONPATH=example_plugins, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(("name", "limit"), [("popcount", 80), ("serial", 400), ("traffic", 80)])
def test_each_is_short(name, limit, pytestconfig):
    files = (pytestconfig.rootpath / "examples" / "plugins" / name).rglob("*.py")
    assert 0 < sum(len(file.read_text().splitlines()) for file in files) < limit


def test_the_new_op_runs_on_numpy_by_its_default(ascendcore):
    assert ascendcore("run count.py") == "[ 1  2  3 16]\n"


def test_the_new_op_has_its_own_code_on_cpp(ascendcore, tmp_path):
    assert ascendcore("run --backend cpp count.py") == "[ 1  2  3 16]\n"
    ascendcore("emit --backend cpp -o out count.py")
    assert "__builtin_popcountll" in (tmp_path / "out" / "count.cpp").read_text()
    ascendcore("conformance --backend cpp popcount")


def test_the_new_op_is_analysed_on_symbolic(ascendcore):
    assert "line 12: store out [4]" in ascendcore("run --backend symbolic count.py")
    ascendcore("prove count.py")


def test_the_new_backend_is_chosen_in_config_and_conforms(ascendcore, tmp_path):
    (tmp_path / "ascendcore.toml").write_text('backend = "serial"\n')
    assert ascendcore("run count.py") == "[ 1  2  3 16]\n"
    assert ascendcore("conformance").endswith("Backend 'serial' conforms.\n")


def test_the_new_backend_has_the_primitives_and_no_more(ascendcore):
    hooks = ascendcore("backends serial").partition("own hooks:")[2].partition("by default:")[0]
    assert set(hooks.replace(",", " ").split()) == {spec.name for spec in ops.core_ops() if not spec.default_rule}


def test_the_listener_counts_live_lanes(ascendcore):
    assert ascendcore("traffic count.py").splitlines()[1:] == [
        f"count.py:11: load {5 * 2} bytes",
        f"count.py:12: store {5 * 4} bytes",
    ]
