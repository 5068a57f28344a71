import concurrent.futures
import copy
import importlib.metadata
import io
import pickle

import pytest
import torch
import torch.utils.checkpoint
import torch_npu
import triton
import triton.language as tl
from tbe.common import platform

import ascendcore
from ascendcore import plugins
from ascendcore.backend import Backend
from ascendcore.backend.buffers import as_buffer
from support import command, fails


def reloaded(tensor, **options):
    file = io.BytesIO()
    torch.save(tensor, file)
    return torch.load(io.BytesIO(file.getvalue()), **options)


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(2).npu(),
        lambda: torch.ones(2).to("npu:0"),
        lambda: torch.ones(2).to(torch.device("npu"), torch.float16),
        lambda: torch.ones(2).to(device="npu", non_blocking=True),
        lambda: torch.ones(2).to(torch.ones(1).npu()),
        lambda: torch.ones(2).type_as(torch.ones(1).npu()),
        lambda: torch.ones(2, device=torch.npu.current_device()),
        lambda: torch.tensor([1, 1], device="npu"),
        lambda: torch.ones_like(torch.zeros(2).npu()),
        lambda: torch.zeros(1).npu().new_ones(2),
        lambda: (torch.zeros(3).npu() + 1)[1:].to(torch.float16),
        lambda: torch.cat([torch.ones(1).npu()] * 2),
        lambda: torch.ones(2, 2).npu().max(0).values,
        lambda: copy.deepcopy(torch.ones(2).npu()),
        lambda: torch.nn.LayerNorm(2).npu().weight,
        lambda: torch.nn.LayerNorm(2, device="npu").weight,
        lambda: torch.rand(2, device="npu", generator=torch.Generator(device="npu")).ceil(),
        lambda: torch.ones(2, pin_memory=True).pin_memory().npu(),
        lambda: reloaded(torch.ones(2).npu()),
        lambda: reloaded(torch.ones(2), map_location="npu"),
        lambda: reloaded(torch.ones(2), map_location=torch.device("npu:0")),
        lambda: pickle.loads(pickle.dumps(torch.ones(2).npu())),
    ],
)
def test_ways_onto_the_device_and_back(make):
    tensor = make()
    assert (tensor.device, tensor.is_npu, tensor.is_cpu) == (torch.device("npu:0"), True, False)
    assert (tensor.cpu().device.type, tensor.to("cpu").is_npu, tensor.tolist()) == ("cpu", False, [1, 1])


def test_crossing_copies_and_staying_does_not():
    host = torch.zeros(2)
    for moved in (host.npu(), torch.as_tensor(host, device="npu")):
        moved += 1
        moved.cpu().add_(5)
        assert moved.npu() is moved
        assert (host.tolist(), moved.tolist()) == ([0, 0], [1, 1])
    assert not host.copy_(moved).is_npu
    assert not reloaded(moved, map_location="cpu").is_npu


def test_a_number_from_the_device_does_not_move_an_op_there():
    two, cpu = torch.tensor(2.0, device="npu"), torch.ones(3)
    results = torch.add(cpu, cpu, alpha=two), two.expand_as(cpu), torch.tensor(1.0) + two
    assert [each.device.type for each in results] == ["cpu", "npu", "npu"]


def test_a_factory_that_torch_keeps_from_its_modes():
    with pytest.warns(UserWarning, match="deprecated"):
        made = torch.range(1, 3, device="npu")
    assert (made.device.type, made.tolist()) == ("npu", [1, 2, 3])


def test_the_default_device():
    with torch.device("npu"):
        assert (torch.ones(1).is_npu, torch.ones(1, device="cpu").is_npu) == (True, False)
    assert not torch.ones(1).is_npu


def test_the_device_outlives_a_bad_default():
    try:
        torch.set_default_device("npu")
        with pytest.raises(RuntimeError, match="nup"):
            torch.set_default_device("nup")
    finally:
        torch.set_default_device(None)
    assert torch.ones(1, device="npu").is_npu


@triton.jit
def scale(x, out, factor):
    tl.store(out + tl.arange(0, 2), tl.load(x + tl.arange(0, 2)) * factor)


def scaled(x, factor):
    assert x.is_npu
    out = torch.empty(2, device=x.device)
    scale[(1,)](x.contiguous(), out, factor)
    return out


class Triple(torch.autograd.Function):
    forward = backward = staticmethod(lambda _, x: scaled(x, 3.0))


def test_kernels_in_a_backward_pass_and_an_optimizer():
    x = torch.ones(2, device="npu", requires_grad=True)
    Triple.apply(x).sum().backward()
    assert (x.grad.tolist(), x.grad.is_npu) == ([3, 3], True)
    torch.optim.Adam([x], lr=0.5).step()
    torch.testing.assert_close(x.detach().cpu(), torch.full((2,), 0.5))


def test_the_device_in_another_thread():
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: scaled(torch.ones(2, device="npu"), 2.0).tolist()).result() == [2, 2]


def test_autocast():
    with torch.autocast("npu", dtype=torch.bfloat16):
        assert (torch.ones(2, 2).npu() @ torch.ones(2, 2).npu()).dtype is torch.bfloat16
        assert (torch.is_autocast_enabled("npu"), torch.get_autocast_dtype("npu")) == (True, torch.bfloat16)
    with torch.npu.amp.autocast():
        assert (torch.ones(2, 2).npu() @ torch.ones(2, 2).npu()).dtype is torch.float16


def test_devices_streams_events_and_the_profiler():
    assert (torch.npu.is_available(), torch.npu.device_count(), torch.npu.get_device_name()) == (True, 1, "Ascend910B1")
    torch_npu.npu.utils.set_device("npu:0")
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    activities = [torch_npu.profiler.ProfilerActivity.NPU]
    with torch.npu.stream(torch.npu.Stream()), torch_npu.profiler.profile(activities=activities) as profile:
        start.record()
        profile.step()
        end.record()
    torch.npu.current_stream().synchronize()
    assert start.elapsed_time(end) >= 0
    with pytest.raises(ascendcore.AscendcoreError, match="no NPU 1"):
        torch.ones(1, device="npu:1")


def test_a_vendor_operator_says_that_it_is_missing():
    with pytest.raises(ascendcore.AscendcoreError, match="npu_gelu is one of the vendor's operators"):
        torch_npu.npu_gelu(torch.ones(1))


@pytest.mark.parametrize("reentrant", [False, True])
def test_kernels_under_a_checkpoint_and_in_a_hook(reentrant):
    x = torch.zeros(2, device="npu", requires_grad=True)
    x.register_hook(lambda gradient: scaled(gradient, 2.0))
    torch.utils.checkpoint.checkpoint(lambda x: Triple.apply(x).exp(), x, use_reentrant=reentrant).sum().backward()
    assert x.grad.tolist() == [6, 6]


def test_a_registered_op_runs_the_kernel_of_its_side():
    with torch.library._scoped_library("sides", "FRAGMENT") as library:
        library.define("scale(Tensor x) -> Tensor")
        library.impl("scale", lambda x: scaled(x, 2.0), "PrivateUse1")
        library.impl("scale", lambda x: x * 5, "CPU")
        assert [torch.ops.sides.scale(torch.ones(2, device=side))[0] for side in ("npu", "cpu")] == [2, 5]


def test_a_library_can_replace_torchs_own_ops_on_the_device_only():
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("neg", lambda x: scaled(x, 7.0), "PrivateUse1")
        library.impl("eye", lambda n, device, **_: scaled(torch.ones(2, device=device), 9.0), "PrivateUse1")
        assert [(-torch.ones(2, device=side))[0] for side in ("npu", "cpu")] == [7, -1]
        assert [torch.eye(2, device=side).max() for side in ("npu", "cpu")] == [9, 1]
    assert (-torch.ones(2).npu())[0] == -1


def test_a_generators_state_is_a_seed_and_an_offset():
    generator = torch.Generator("npu").manual_seed(5)
    state = generator.get_state()
    assert (generator.device.type, state.view(torch.int64).tolist()) == ("npu", [5, 0])
    first, second = (torch.rand(4, device="npu", generator=generator).tolist() for _ in range(2))
    assert torch.rand(4, device="npu", generator=generator.set_state(state)).tolist() == first != second
    torch.manual_seed(11)
    assert torch.npu.default_generators[0].initial_seed() == 11


def test_the_random_state_of_every_device_can_be_restored():
    states, first = torch.npu.get_rng_state_all(), torch.rand(4, device="npu")
    torch.npu.set_rng_state_all(states)
    assert torch.equal(torch.rand(4, device="npu"), first)


def test_a_loader_that_pins_its_batches():
    loader = torch.utils.data.DataLoader(torch.arange(4), batch_size=2, pin_memory=True, num_workers=1)
    assert [(batch.is_pinned(), batch.npu().tolist()) for batch in loader] == [(True, [0, 1]), (True, [2, 3])]


def test_a_compiled_function_runs_eagerly():
    assert torch.compile(scaled, backend="eager")(torch.ones(2).npu(), 2.0).tolist() == [2, 2]


def test_what_libraries_ask_before_they_choose_their_kernels():
    assert importlib.metadata.version("torch_npu") == torch_npu.__version__ == torch.__version__.split("+")[0]
    assert importlib.metadata.version("Triton_Ascend") == triton.__version__
    assert "triton-ascend" not in {each.name for each in importlib.metadata.distributions()}
    assert torch.get_device_module() is torch.npu
    assert torch.npu.get_device_capability(0) is None
    assert torch_npu.float8_e8m0fnu is torch.float8_e8m0fnu
    with ascendcore.use(chip="Ascend910_9579"):
        platform.set_current_compile_soc_info(torch.npu.get_device_name())
        assert platform.get_soc_spec("UB_SIZE") == 248 * 1024


def test_narrow_products_do_not_depend_on_the_order_of_the_sum():
    generator = torch.Generator().manual_seed(0)
    a, b = (torch.randn(shape, generator=generator).bfloat16().npu() for shape in ((64, 700), (700, 600)))
    product = a @ b
    assert (product.dtype, product.device.type) == (torch.bfloat16, "npu")
    assert torch.equal(product, torch.matmul(a.flip(1), b.flip(0)))


@pytest.mark.parametrize("in_float64", [True, False])
@pytest.mark.parametrize(
    "product",
    [
        lambda a, b: a @ b,
        lambda a, b: torch.nn.functional.linear(a, b.t()),
        lambda a, b: torch.einsum("ij,jk->ik", a, b),
        lambda a, b: torch.tensordot(a, b, 1),
        lambda a, b: torch.mm(input=a, mat2=b, out=a.new_empty(0)),
        lambda a, b: a.new_zeros(1, 8, 8).baddbmm_(a[None], b[None])[0],
    ],
)
def test_one_rule_for_every_spelling_of_a_product(product, in_float64):
    a, b = torch.ones(8, 3).bfloat16(), torch.tensor([[2.0**30], [1], [-(2.0**30)]]).expand(3, 8).bfloat16()
    with ascendcore.use(float64_products=in_float64):
        got = product(a.npu(), b.npu())
    assert torch.equal(got.cpu(), torch.ones_like(got).cpu() if in_float64 else (a.float() @ b.float()).bfloat16())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("shape", [(4096, 8), (4, 8, 32, 32)])
def test_a_loss_in_half_precision_is_summed_in_float32(shape, dtype):
    scores = torch.full(shape, -7.75, dtype=dtype, device="npu", requires_grad=True)
    target = torch.zeros_like(scores[:, 0], dtype=torch.int64)
    (loss := torch.nn.functional.nll_loss(scores, target)).backward()
    assert (loss.item(), loss.dtype, scores.grad[:, 0].unique().tolist()) == (7.75, dtype, [-1 / 4096])


def test_an_override_of_a_composite_op_runs_on_the_device_only():
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("hstack", lambda parts: scaled(torch.cat(parts), 7.0), "PrivateUse1")
        assert [torch.hstack([torch.ones(1, device=side)] * 2)[0] for side in ("npu", "cpu")] == [7, 1]
    assert torch.hstack([torch.ones(1).npu()] * 2)[0] == 1


def test_a_kernel_cannot_read_a_blocked_format():
    blocked = torch_npu.npu_format_cast(plain := torch.ones(2).npu(), 29)
    assert [str(torch_npu.get_npu_format(each)) for each in (plain, blocked)] == ["ND", "FRACTAL_NZ"]
    with fails("unsupported", "FRACTAL_NZ"):
        scaled(blocked, 2.0)
    assert scaled(torch_npu.npu_format_cast(blocked, torch_npu.Format.ND), 2.0).tolist() == [2, 2]


@pytest.mark.parametrize(("chip", "version"), [("Ascend910B1", 220), ("Ascend910_9362", 255), ("Ascend910_9579", 260)])
def test_the_soc_version(chip, version):
    with ascendcore.use(chip=chip):
        assert torch_npu.npu.get_soc_version() == version


def test_transfer_to_npu(tmp_path):
    (tmp_path / "cuda.py").write_text(
        "import torch\nfrom torch_npu.contrib import transfer_to_npu\n"
        "print(torch.cuda.is_available(), torch.ones(1).cuda().device, torch.ones(1, device='cuda:0').is_cuda)"
    )
    assert command("run", "cuda.py", cwd=tmp_path).stdout == "True npu:0 True\n"


class Watcher:
    @ascendcore.hookimpl
    def ascendcore_backends(self):
        return [Backend(name="watcher", summary="", extends="numpy", sees_unwritten=True)]


@pytest.mark.parametrize("dtype", [torch.int8, torch.float16, torch.float32, torch.int64])
def test_memory_from_empty_is_unwritten_until_anything_writes_it(dtype):
    assert as_buffer("x", torch.empty(12, dtype=dtype, device="npu")).allocated_at is None
    with plugins.registered(Watcher(), "watcher"), ascendcore.use("watcher"):
        x = torch.empty(12, dtype=dtype, device="npu")
    x[4:8] = 0
    buffer = as_buffer("x", x[4:])
    assert buffer.allocated_at.source.startswith("x = torch.empty")
    assert buffer.unwritten().tolist() == [True] * 4 + [False] * 4 + [True] * 4
    assert buffer.unwritten([[-1, 0], [3, 7]]).tolist() == [[True, False], [False, True]]


def test_topk_sorts_and_rand_takes_integers():
    x = torch.randperm(200, generator=torch.Generator().manual_seed(0)).npu()
    assert x.topk(8, sorted=False).values.tolist() == list(range(199, 191, -1))
    assert torch.topk(x, 8, -1, False, False).values.tolist() == list(range(8))
    assert torch.ones(200).npu().topk(3).indices.tolist() == [0, 1, 2]
    assert torch.rand((2,), dtype=torch.int32, device="npu").tolist() == [0, 0]


def test_each_result_is_on_the_side_of_its_storage():
    host, x = torch.ones(2, 1), torch.ones(2, device="npu")
    results = x + 1, x.view(1, 2), *x.sort(), *x.unbind(), torch.cat([x, x]), torch.add(x, x, alpha=2)
    assert {each.device.type for each in results} == {"npu"}
    assert [each.device.type for each in torch.broadcast_tensors(x, host)] == ["npu", "cpu"]
    assert (x.shape, x.size(dim=0), x.stride(), len(x), (host + 1).device.type) == ((2,), 2, (1,), 2, "cpu")
