"""Names that are real and not built, and those that the key `stub` lists."""

import importlib
import pkgutil

import numpy as np
import pytest
import torch
import torch_npu
import triton
import triton.language as tl
from triton.backends import backends

import ascendcore
from support import command, fails


def test_exactly_one_driver_is_active():
    assert [backend.driver.is_active() for backend in backends.values()] == [True]


@pytest.mark.parametrize(
    "path",
    [
        "triton.experimental.tle.language:anything",
        "triton.tools.tensor_descriptor:TensorDescriptor",
        "triton.compiler:ASTSource",
        "torch_npu:hifloat8",
        "torch_npu:npu_gelu",
        "torch_npu._C:_NPUTaskGroupHandle",
        "torch_npu.op_plugin.atb._atb_ops:_register_atb_extensions",
        "torchair.configs.compiler_config:CompilerConfig",
        "acl:rt.memcpy",
    ],
)
def test_a_name_can_be_mentioned_and_not_called(path):
    name = pkgutil.resolve_name(path)

    class Derived(name):
        def method(self, other: name | None, more: list[name]) -> name[int]: ...

    def passes_through():
        try:
            raise KeyError
        except name:
            pass

    assert (isinstance(3, name), issubclass(Derived, name)) == (False, True)
    with pytest.raises(KeyError):
        passes_through()
    for called in (name, Derived):
        with pytest.raises(ascendcore.AscendcoreError, match=path.rpartition(":")[2]) as caught:
            called(1)
        assert caught.value.code == "unsupported"


def test_a_misspelling_is_still_an_error():
    assert not any(hasattr(module, "lod") for module in (triton, tl, torch_npu, torch.npu))
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("triton.langauge")


def test_a_kernel_cannot_compute_with_such_a_name():
    knobs = importlib.import_module("triton.knobs")

    @triton.jit
    def kernel(out):
        tl.store(out, 1 if knobs.runtime.debug else 2)

    with fails("unsupported", "triton.knobs.runtime", at="tl.store"):
        kernel[(1,)](np.zeros(1))


def test_a_kernel_in_gluon_is_refused_only_when_it_is_launched():
    gluon, gl = map(importlib.import_module, ("triton.experimental.gluon", "triton.experimental.gluon.language"))

    @triton.heuristics({"N": lambda _: 4})
    @gluon.jit
    def kernel(out, N: gl.constexpr):
        gl.store(out, N)

    with fails("unsupported", "gluon.language.store", at="gl.store"):
        kernel[(1,)](np.zeros(1))


STUBBED = """
import torch, ascendcore
import mine._C, absent.deep.er
from absent.deep import Base
torch.ops.load_library("/nowhere/libmine.so")
class Layer(Base): ...
print(mine.real, hasattr(torch.ops.other, "op"))
for name in (mine._C.run, absent.deep.er.f, torch.ops.mine.op, Layer):
    try:
        name()
    except ascendcore.AscendcoreError as error:
        print(error.code, error)
torch.ops.load_library("/nowhere/libother.so")
"""


def test_the_key_and_the_flag_list_what_to_stub(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "__init__.py").write_text("real = 7")
    (tmp_path / "mine" / "_C.py").write_text("raise OSError('no driver')")
    (tmp_path / "ascendcore.toml").write_text('stub = ["mine._C", "libmine.so", "torch.ops.mine"]')
    (tmp_path / "use.py").write_text(STUBBED)
    done = command("run", "--stub", "absent.deep", "use.py", cwd=tmp_path)
    first, *refusals = done.stdout.splitlines()
    assert first == "7 False"
    names = ["mine._C.run", "absent.deep.er.f", "torch.ops.mine.op", "absent.deep.Base"]
    assert [line.partition(" is stubbed")[0] for line in refusals] == [f"unsupported {name}" for name in names]
    assert "libother.so" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("bad", ["absent", ["a b"], ["lib/libmine.so"], [3]])
def test_a_bad_stub(bad):
    with pytest.raises(ascendcore.AscendcoreError, match="stub: "), ascendcore.use(stub=bad):
        pass
