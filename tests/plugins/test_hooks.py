import argparse
import types

import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from ascendcore import cli, hookimpl, ops, plugins
from ascendcore.backend import Backend, implements
from ascendcore.diagnostics import require
from ascendcore.discovery import catalog
from ascendcore.ir import Value, dtypes, op
from ascendcore_codegen import cpp
from support import FILL_SCRIPT, command, fails, mapped, same


@op()
def softsign(tile, softness):
    """`tile / (softness + |tile|)`."""
    require(tile.dtype.is_float, "softsign is for floats")
    return tile.type


@softsign.default
def _from_primitives(tile, softness):
    return ops.apply("div", tile, ops.apply("add", ops.unary("abs", tile), softness))


@op()
def mystery(tile):
    """Has no default."""
    return tile.type


def plugin(**members):
    return types.SimpleNamespace(ascendcore_ops=hookimpl(lambda: [softsign, mystery]), **members)


@triton.jit
def soften(x):
    return (softsign(x, 2.0),)


@triton.jit
def mystify(x):
    return (mystery(x),)


X = np.float32([-6, 0, 2])


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_new_op_runs_everywhere_through_its_default(dtype):
    with plugins.registered(plugin(), "soft"):
        assert mapped(soften, (X.astype(dtype),), [dtype])[0].tolist() == [-0.75, 0, 0.5]


def test_its_type_rule_refuses_at_the_kernels_line():
    with plugins.registered(plugin(), "soft"), fails("compile", "softsign is for floats", at="softsign(x"):
        mapped(soften, (np.int32([1]),), [np.float32])


def test_an_op_that_a_backend_lacks_is_reported_before_the_kernel_starts(backend):
    with plugins.registered(plugin(), "soft"), fails("unsupported", "'mystery'", repr(backend), at="mystery(x)"):
        mapped(mystify, (X,), [np.float32])


@pytest.mark.parametrize("name", ["numpy", "cpp"])
def test_a_plugin_gives_each_backend_its_own_hook(name):
    on_numpy = implements("numpy", "mystery")(lambda tile: np.maximum(tile, -tile))
    on_cpp = implements("cpp", "mystery")(lambda ctx, tile: cpp.lanewise(ctx, lambda x: cpp.call("ac::abs", x), tile))
    with plugins.registered(plugin(on_numpy=on_numpy, on_cpp=on_cpp), "soft"), ascendcore.use(name):
        assert mapped(mystify, (X,), [np.float32])[0].tolist() == [6, 0, 2]


def test_a_wrapper_sees_each_call_once():
    seen = []

    @implements("numpy", wrapper=True)
    def store_window(ctx, tile):
        seen.append((ctx.location.function, tile.tolist()))
        return (yield)

    with plugins.registered(plugin(store_window=store_window), "soft"):
        assert mapped(soften, (X,), [np.float32])[0].any()
    assert seen == [("_map_kernel", [[-0.75, 0, 0.5]])]


@triton.jit
def chain(x):
    square = tl.reshape(x, 128, 128)
    return (tl.reshape(tl.dot(square, square, tl.abs(square * 2 - 5)) * 2, 128 * 128),)


@pytest.mark.parametrize("name", ["binary", "dot"])
def test_what_a_wrapper_sees_is_not_overwritten_by_a_later_result(name):
    seen = []

    @implements("numpy", name, wrapper=True)
    def watcher(lhs):
        seen.append((lhs, lhs.copy()))
        result = yield
        seen.append((result, result.copy()))
        return result

    with plugins.registered(plugin(watcher=watcher), "soft"):
        same(mapped(chain, (np.ones(128 * 128, np.float32),), [np.float32])[0], 262)
    assert seen
    for array, as_it_was in seen:
        same(array, as_it_was)


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        (implements("numpy", "mistery")(lambda tile: tile), "did you mean 'mystery'"),
        (implements("numpy", "mystery")(lambda tyle: tyle), "unknown parameter 'tyle'; did you mean 'tile'"),
        (implements("numpy", "mystery")(lambda *tile: tile), "would never receive"),
        (implements("numpy", "acess")(lambda access: None), "did you mean 'access'"),
        (implements("numpy", "access")(lambda event: None), "the choices are access"),
        (implements("numpy", "mystery")(lambda tile=None: tile), "would never receive"),
        (implements("numpy", "iota")(lambda extent: extent), "both have a hook for 'iota'"),
    ],
)
def test_a_bad_hook_names_its_plugin(hook, message):
    with (
        plugins.registered(plugin(hook=hook), "soft"),
        pytest.raises(ascendcore.AscendcoreError, match=message) as caught,
    ):
        mapped(soften, (X,), [np.float32])
    assert "'soft'" in str(caught.value)


def test_an_optional_hook_for_an_absent_op_is_dropped():
    hook = implements("numpy", "absent", optional=True)(lambda tile: tile)
    with plugins.registered(plugin(hook=hook), "soft"):
        assert "absent" not in plugins.registry().binding("numpy").hooks


def test_two_backends_of_one_name():
    twin = hookimpl(lambda: [Backend(name="numpy", summary="")])
    with plugins.registered(plugin(ascendcore_backends=twin), "twin"):
        with pytest.raises(ascendcore.AscendcoreError, match="twin both provide"):
            plugins.registry().binding("numpy")
        assert plugins.registry().binding("cpp").hooks


def test_a_plugin_that_fails_to_import_is_named_and_the_others_work(tmp_path):
    info = tmp_path / "broken_thing-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken-thing\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[ascendcore]\nbroken = broken_thing\n")
    (tmp_path / "broken_thing.py").write_text("import no_such_module")
    (tmp_path / "fill.py").write_text(FILL_SCRIPT)
    done = command("run", "fill.py", 10, cwd=tmp_path, PYTHONPATH=tmp_path)
    assert (done.returncode, done.stdout) == (0, "90\n")
    (warning,) = done.stderr.splitlines()
    assert "broken-thing" in warning
    assert "no_such_module" in warning


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"ascendcore_backend": hookimpl(lambda: None)}, "did you mean 'ascendcore_backends'"),
        ({"ascendcore_backends": lambda: None}, "not marked with @ascendcore.hookimpl"),
        ({"ascendcore_backends": hookimpl(lambda name: [])}, "takes no parameters"),
        ({"ascendcore_launching": hookimpl(lambda kernal: None)}, "did you mean 'kernel'"),
        ({"ascendcore_launching": hookimpl(lambda kernel=None: None)}, "would never receive"),
        ({"ASCENDCORE_API": 2, "ascendcore_new": hookimpl(lambda: None)}, "version 2 of the plugin API"),
    ],
)
def test_a_bad_plugin_is_named_and_left_out(members, message, capsys):
    with plugins.registered(plugin(**members), "soft"):
        assert "softsign" not in plugins.registry().ops
    (warning,) = capsys.readouterr().err.splitlines()
    assert "'soft'" in warning
    assert message in warning


def test_a_verb_that_is_taken_breaks_no_other(capsys):
    twin = hookimpl(lambda add_command: add_command("backends", "", lambda _: 9))
    with plugins.registered(plugin(ascendcore_commands=twin), "soft"):
        assert cli.main(["backends"]) == 0
    assert "already a verb 'backends'" in capsys.readouterr().err


def test_the_catalog_names_the_plugin_of_each_backend_and_verb(pytestconfig):
    registry = plugins.registry()
    for backend, origin in registry.backends:
        assert origin == "tests" or f"({catalog.BACKENDS[backend.name].name} " in origin
    verbs = []
    registry.add_commands(lambda name, *_: verbs.append(name) or argparse.ArgumentParser())
    assert set(verbs) <= catalog.VERBS.keys()
    assert all((pytestconfig.rootpath / "plugins" / each.folder).is_dir() for each in catalog.CATALOG)


@op(reads=("source",), observable=True)
def fetch(source, shift: Value, scale: int, dtype):
    """`source[shift]`, and that times `scale` as `dtype`."""
    element = source[1].type.of(source[0].dtype.pointee)
    return element, element.of(dtype)


@fetch.default
def _load_and_scale(source, shift, scale, dtype):
    tile = ops.load(source[0], ops.apply("add", source[1], ops.cast(shift, dtypes.int64)))
    return tile, ops.apply("mul", ops.cast(tile, dtype), scale)


@triton.jit
def fetches(x, out):
    plain, scaled = fetch(x + tl.arange(0, 2), 1, dtype=tl.int32, scale=10)
    tl.store(out + tl.arange(0, 2), plain + scaled // 4)


def test_a_kernel_gives_an_op_pointers_numbers_and_dtypes():
    out = np.zeros(2, np.float32)
    with plugins.registered(types.SimpleNamespace(ascendcore_ops=hookimpl(lambda: [fetch])), "fetch"):
        fetches[(1,)](np.float32([9, 1.5, 2.5]), out)
    assert out.tolist() == [3.5, 7.5]


def test_a_hook_for_a_backend_that_nobody_has(capsys):
    with plugins.registered(plugin(hook=implements("nunpy", "mystery")(lambda tile: tile)), "soft"):
        assert "unknown backend 'nunpy'; did you mean 'numpy'" in capsys.readouterr().err
