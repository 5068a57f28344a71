import pytest
import torch
import torch_npu
import triton
import triton.language as tl

import ascendcore


@triton.jit
def add(x, out, amount):
    tl.store(out + tl.arange(0, 4), tl.load(x + tl.arange(0, 4)) + amount)


def step(x, weight):
    middle = torch.empty_like(x)
    add[(1,)](x * 2, middle, 1.0)
    values, places = (middle.view(2, 2).half() @ weight).float().max(1)
    return values + places


def test_a_replay_computes_from_the_new_values_of_the_same_tensors():
    x, weight = torch.zeros(4, device="npu"), torch.tensor([[1, 2], [3, -4]]).half().npu()
    with torch.npu.graph(graph := torch.npu.NPUGraph()):
        assert torch.npu.is_current_stream_capturing()
        out = step(x, weight)
    for values in ([1, 2, 3, 4], [0, -5, 2, 1]):
        x.copy_(torch.tensor(values))
        graph.replay()
        largest, places = ((2 * torch.tensor(values) + 1).view(2, 2) @ torch.tensor([[1, 2], [3, -4]])).max(1)
        assert (out.is_npu, out.tolist()) == (True, (largest + places).tolist())


def test_a_capture_runs_nothing_and_a_replay_runs_no_host_code():
    x, amount = torch.zeros(4, device="npu"), 1.0
    with torch.npu.graph(graph := torch.npu.NPUGraph()):
        add[(1,)](x, x, amount)
        x.mul_(2)
        total, on_host = x.sum(), torch.ones(1) + 1
    assert (x.tolist(), total.isnan().item(), on_host.item()) == ([0] * 4, True, 2)
    amount = 5.0
    graph.replay()
    graph.replay()
    assert (x.tolist(), total.item()) == ([6] * 4, 24)


@pytest.mark.parametrize(
    "read", ["x.sum().item()", "x.cpu()", "x.to('cpu')", "x.tolist()", "x.nonzero()", "bool(x[0])"]
)
def test_a_capture_cannot_read_values(read):
    x, graph = torch.ones(4, device="npu"), torch.npu.NPUGraph()
    with pytest.raises(ascendcore.AscendcoreError, match="being captured"), torch.npu.graph(graph):
        eval(read, {"x": x})
    assert (x + 1).tolist() == [2] * 4
    with pytest.raises(ascendcore.AscendcoreError, match="only after its capture"):
        graph.replay()


def replayed(function, change=lambda: None):
    with torch.npu.graph(graph := torch.npu.NPUGraph()):
        out = function()
    change()
    graph.replay()
    return out


def test_a_replay_copies_from_the_host_again():
    pinned = torch.ones(4).pin_memory()
    assert replayed(lambda: pinned.npu(non_blocking=True) * 2, lambda: pinned.fill_(3)).tolist() == [6] * 4


def test_a_replay_has_the_bits_of_an_eager_product():
    torch.manual_seed(0)
    a, b = torch.randn(128, 1024).half().npu(), torch.randn(1024, 128).half().npu()
    assert torch.equal(replayed(lambda: a @ b), (a.double() @ b.double()).float().half())


def test_a_replay_runs_the_override_of_an_op():
    def plus_seven(x):
        add[(1,)](x, out := torch.empty_like(x), 7.0)
        return out

    x, library = torch.zeros(4, device="npu"), torch.library.Library("aten", "IMPL")
    library.impl("neg", plus_seven, "PrivateUse1")
    try:
        assert replayed(x.neg, lambda: x.fill_(1)).tolist() == [8] * 4
    finally:
        library._destroy()


def test_an_operator_that_checks_its_values_can_be_captured():
    q, mask = torch.randn(1, 2, 4, 8).npu(), torch.ones(4, 4).triu(1).bool().npu()
    out = replayed(lambda: torch_npu.npu_fusion_attention(q, q, q, 2, "BNSD", atten_mask=mask, next_tockens=0)[0])
    torch.testing.assert_close(out, torch.nn.functional.scaled_dot_product_attention(q, q, q, is_causal=True, scale=1))
