"""The vendor's operators, against torch's own functions or a formula in NumPy."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torch_npu
from torch.testing import assert_close

import ascendcore


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def test_rms_norm():
    x, gamma = normal(3, 4, 8), normal(4, 8)
    y, rstd = torch_npu.npu_rms_norm(x.npu(), gamma.npu(), epsilon=0.1)
    assert (y.is_npu, rstd.shape) == (True, (3, 1, 1))
    assert_close(y.cpu(), F.rms_norm(x, (4, 8), gamma, 0.1))
    y, _, total = torch.ops.npu.npu_add_rms_norm(x.npu(), x.npu(), gamma.npu())
    assert_close((y.cpu(), total.cpu()), (F.rms_norm(2 * x, (4, 8), gamma, 1e-6), 2 * x))


def test_swiglu():
    x = normal(6, 3)
    assert_close(torch_npu.npu_swiglu(x.npu(), 0).cpu(), x[:3] / (1 + (-x[:3]).exp()) * x[3:])


def test_quantize():
    x, scales, zeros = 40 * normal(5, 3, 2), torch.tensor([0.25, 1.0, 2.0]), torch.tensor([0, 4, -2])
    expected = torch.fake_quantize_per_channel_affine(x, scales, zeros.int(), 1, -128, 127)
    got = torch_npu.npu_quantize(x.npu(), scales.npu(), zeros.npu(), torch.qint8, 1).cpu()
    assert got.dtype is torch.int8
    assert_close((got - zeros[:, None]) * scales[:, None], expected)
    halves = torch.tensor([1.0, 3.0, 5.0, 999.0]).npu()
    got = torch_npu.npu_quantize(halves, torch.tensor([0.5]).npu(), None, torch.qint8, -1, div_mode=False)
    assert got.tolist() == [0, 2, 2, 127]


def test_dynamic_quant():
    x, smooth = normal(2, 3, 8, dtype=torch.float16), normal(8, dtype=torch.float16)
    y, scale = torch_npu.npu_dynamic_quant(x.npu(), smooth_scales=smooth.npu())
    wide = x.float().numpy() * smooth.float().numpy()
    np.testing.assert_allclose(scale.cpu(), expected := np.abs(wide).max(-1) / 127, rtol=1e-6)
    np.testing.assert_array_equal(y.cpu(), np.rint(wide / expected[..., None]))


def test_quant_matmul():
    a, b, bias = (20 * normal(3, 64)).char(), (20 * normal(64, 5)).char(), torch.arange(5).int()
    scale, rows = normal(5).abs() / 100, normal(3).abs()
    got = torch_npu.npu_quant_matmul(
        a.npu(), b.npu(), scale.npu(), pertoken_scale=rows.npu(), bias=bias.npu(), output_dtype=torch.float16
    )
    assert_close(got.cpu(), ((a.int() @ b.int() + bias) * scale * rows[:, None]).half())


LAYOUTS = {
    "BNSD": lambda x: x,
    "BSND": lambda x: x.transpose(1, 2),
    "BSH": lambda x: x.transpose(1, 2).flatten(2),
    "SBH": lambda x: x.permute(2, 0, 1, 3).flatten(2),
    "TND": lambda x: x.transpose(1, 2).flatten(0, 1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("mode", "diagonal"), [(0, 0), (2, 0), (3, 2)])
def test_fusion_attention(layout, mode, diagonal):
    q, k, v = normal(2, 4, 3, 8), normal(2, 2, 5, 8), normal(2, 2, 5, 8).flip(2)
    seen = torch.ones(3, 5, dtype=torch.bool).tril(diagonal)
    mask = torch.ones(2048, 2048, dtype=torch.bool).triu(1) if mode else ~seen
    ends = {"actual_seq_qlen": [3, 6], "actual_seq_kvlen": [5, 10]} if layout == "TND" else {}
    inputs = (LAYOUTS[layout](each).npu() for each in (q, k, v))
    out, *_ = torch_npu.npu_fusion_attention(
        *inputs, 4, layout, atten_mask=mask.npu(), scale=0.3, sparse_mode=mode, **ends
    )
    assert_close(out.cpu(), LAYOUTS[layout](F.scaled_dot_product_attention(q, k, v, seen, scale=0.3, enable_gqa=True)))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch_npu.npu_fusion_attention(x, x, x, 1, "BSH", keep_prob=0.9),
        lambda x: torch_npu.npu_fusion_attention(x, x, x, 1, "BSH", sparse_mode=6),
        lambda x: torch_npu.npu_quantize(x, x, None, torch.quint4x2),
        lambda x: torch_npu.npu_dynamic_quant(x, dst_type=torch.quint4x2),
        lambda x: torch_npu.npu_quant_matmul(x.char(), x.char(), torch.ones(1).npu(), group_sizes=[1, 1, 2]),
    ],
)
def test_an_argument_that_is_not_built(call):
    with pytest.raises(ascendcore.AscendcoreError) as caught:
        call(torch.ones(1, 2, 2).half().npu())
    assert caught.value.code == "unsupported"
