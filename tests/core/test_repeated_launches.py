"""Each test launches once, so that all is kept, changes one thing, and launches again.

What a kernel reads from outside itself is in test_stale_kernels.py.
"""

import concurrent.futures
import inspect
import itertools
import os
import signal
import types

import numpy as np
import pytest
import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl

import ascendcore
from ascendcore import hookimpl, plugins, runtime
from ascendcore.backend import Backend, collecting, count, counters, journal, raising
from ascendcore.binder import binder
from support import fails, same


@triton.jit
def shift(x, out, n):
    i = tl.arange(0, 8)
    tl.store(out + i + 1, tl.load(x + i, mask=i < n), mask=i < n)


@triton.jit
def stray(x, out):
    tl.store(x + 1, 0)
    tl.store(out, 7)


def shifted(n=3, room=4):
    out = np.zeros(room, np.float32)
    shift[(1,)](np.arange(1, 9, dtype=np.float32), out, n)
    return out.tolist()


def plugin(**hooks):
    return plugins.registered(types.SimpleNamespace(**hooks), "mine")


@pytest.fixture(params=["numpy", "cpp"])
def _launched(request):
    with ascendcore.use(request.param):
        assert shifted() == [0, 1, 2, 3]
        yield


@pytest.mark.usefixtures("_launched")
@pytest.mark.parametrize("device", ["cpu", "npu"])
def test_a_storage_that_is_resized_or_replaced(device):
    x, out = torch.arange(1.0, 9.0, device=device), torch.zeros(4, device=device)
    shift[(1,)](x, out, 3)
    with fails("out-of-bounds"):
        shift[(1,)](x, out, 8)
    shift[(1,)](x, out.resize_(4096).zero_(), 8)
    assert out[:10].tolist() == [*range(9), 0]
    x.data, other = -x, torch.zeros(6, device=device)
    shift[(1,)](x, out.set_(other.untyped_storage(), 2, (4,)), 3)
    assert other.tolist() == [0, 0, 0, -1, -2, -3]
    x.untyped_storage().resize_(0)
    with fails("out-of-bounds"):
        shift[(1,)](x, out, 3)


@pytest.mark.usefixtures("_launched")
def test_an_array_that_becomes_read_only_or_an_alias():
    x, out = np.arange(1, 10, dtype=np.float32), np.zeros(9, np.float32)
    shift[(1,)](x, out, 8)
    out.flags.writeable = False
    with pytest.raises(ascendcore.KernelError, match="read-only"):
        shift[(1,)](-x, out, 8)
    same(out, range(9))
    shift[(1,)](x, x, 8)
    same(x, [1, *range(1, 9)])


@pytest.mark.usefixtures("_launched")
def test_a_tensor_with_no_memory_after_one_with():
    with fails("compile", "on meta"):
        shift[(1,)](torch.ones(8, device="meta"), torch.ones(9), 8)


@pytest.mark.usefixtures("_launched")
def test_whether_a_fault_stops_the_launch():
    def reaches_the_end():
        out = np.zeros(1, np.float32)
        stray[(1,)](np.ones(1, np.float32), out)
        return out[0] == 7

    with fails("out-of-bounds"):
        reaches_the_end()
    with collecting() as found:
        assert reaches_the_end()
        with raising(), fails("out-of-bounds"):
            reaches_the_end()
    assert [each.diagnostic.code for each in found] == ["out-of-bounds"]
    with ascendcore.use(ignore=["out-of-bounds"]):
        assert reaches_the_end()
    out = np.zeros(1, np.float32)
    with fails("out-of-bounds"):
        stray[(1,)](np.ones(1, np.float32), out)
    assert out[0] == 0


def test_an_argument_that_changes_its_type():
    @triton.jit
    def describe(out, x, n, kind: tl.constexpr):
        tl.store(out, x.dtype.element_ty.primitive_bitwidth)
        tl.store(out + 1, 0 if n is None else n.dtype.primitive_bitwidth)
        tl.store(out + 2, kind is tl.float16)

    out, x, seen = np.zeros(3, np.int32), torch.zeros(1), []
    for dtype, n, kind in [
        (torch.float32, 2**31 - 1, tl.float16),
        (torch.float32, 2**31, tl.float16),
        (torch.float16, -(2**31), tl.float16),
        (torch.float16, True, tl.bfloat16),
        (torch.float16, None, tl.float16),
        (torch.float16, None, tl.dtype("fp16")),
    ]:
        x.data = x.to(dtype)
        describe[(1,)](out, x, n, kind)
        seen.append(out.tolist())
    assert seen == [[32, 32, 1], [32, 64, 1], [16, 32, 1], [16, 1, 0], [16, 0, 1], [16, 0, 0]]


def test_each_way_to_choose_another_backend(tmp_path, monkeypatch):
    ran = []
    backends = [
        Backend(name=name, summary="", extends="numpy", compile=lambda _, name=name: lambda _: ran.append(name))
        for name in ("file", "variable", "use")
    ]
    (tmp_path / "ascendcore.toml").write_text('backend = "file"')
    with plugin(ascendcore_backends=hookimpl(lambda: backends)):
        assert shifted() == [0, 1, 2, 3]
        monkeypatch.chdir(tmp_path)
        shifted()
        monkeypatch.setenv("ASCENDCORE_BACKEND", "variable")
        shifted()
        with ascendcore.use("use"), concurrent.futures.ThreadPoolExecutor(1) as pool:
            shifted()
            pool.submit(shifted).result()
            shifted()
        monkeypatch.delenv("ASCENDCORE_BACKEND")
        shifted()
    assert ran == ["file", "variable", "use", "variable", "use", "file"]


@pytest.mark.usefixtures("_launched")
def test_a_hook_that_comes_and_goes():
    skips = [True, False]
    with plugin(ascendcore_launching=hookimpl(lambda launch, kernel: skips.pop(0) and launch.passed == 2)):
        assert [shifted(), shifted()] == [[0, 0, 0, 0], [0, 1, 2, 3]]
    assert shifted() == [0, 1, 2, 3]


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_hooks_are_all_called_in_pluggys_order(is_wrapped):
    called = []

    def hook(name, **options):
        function = hookimpl(**options)(lambda: called.append(name) or name == "first")
        return plugins.registered(types.SimpleNamespace(ascendcore_launching=function), name)

    @hookimpl(wrapper=True)
    def overrule():
        yield
        return []

    wrapper = {"ascendcore_launching": overrule} if is_wrapped else {}
    with hook("first", tryfirst=True), hook("last", trylast=True), hook("plain"), plugin(**wrapper):
        assert shifted() == ([0, 1, 2, 3] if is_wrapped else [0, 0, 0, 0])
    assert called == ["first", "plain", "last"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.usefixtures("_launched")
def test_launches_are_counted_in_threads_and_in_a_child_that_is_killed():
    with journal.keeping(collects=False) as outer:
        shifted()
        if (child := os.fork()) == 0:
            try:
                for _ in range(50):
                    shifted()
            finally:
                os.kill(os.getpid(), signal.SIGKILL)
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            same(list(pool.map(shifted, [1, 2] * 50)), [[0, 1, 0, 0], [0, 1, 2, 0]] * 50)
        os.waitpid(child, 0)
        with journal.keeping(collects=False) as inner:
            shifted()
            with plugin(ascendcore_launching=hookimpl(lambda: True)):
                shifted()
            assert runtime.launches_in(inner) == {(__file__, "shift"): 1}
        shifted()
        assert runtime.launches_in(outer) == {(__file__, "shift"): 152}


def test_a_follower_passes_each_count_on_once(monkeypatch):
    monkeypatch.setattr(counters, "_PAGE_BYTES", 16)
    with journal.keeping(collects=False) as far:
        follower, news = journal.Follower(far), []
        for keys in ("abca", "", "aed"):
            for key in keys:
                count(key, amount=2)
            news += follower.news()
    with journal.keeping(collects=False) as near:
        count("a")
        for entry in news:
            near.append(entry)
        assert near.counts() == {("a",): 7, ("b",): 2, ("c",): 2, ("d",): 2, ("e",): 2}


@pytest.mark.parametrize(
    "function",
    [lambda: 0, lambda a, b=1: 0, lambda a, /, _others=1, *rest, b, c=2: 0, lambda a=1, *, b=2, **c: 0],
)
def test_binding_agrees_with_inspect(function):
    signature = inspect.signature(function)
    bind, takes_any = binder(signature), function.__code__.co_flags & inspect.CO_VARKEYWORDS
    for length, names in itertools.product(range(4), ("", "b", "c b", "_others b", "z b", "z")):
        args, kwargs = range(10, 10 + length), {name: name.upper() for name in names.split()}
        known = {name: value for name, value in kwargs.items() if takes_any or name in signature.parameters}
        try:
            expected = signature.bind(*args, **known)
        except TypeError:
            with pytest.raises(TypeError):
                bind(*args, **kwargs)
        else:
            expected.apply_defaults()
            given, others = bind(*args, **kwargs)
            assert (list(given.items()), known | others) == (list(expected.arguments.items()), kwargs)
