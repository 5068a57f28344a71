"""`torch_npu.npu_fusion_attention`, as the vendor's manual defines it."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch

from ascendcore.npu import graphs, operators
from ascendcore.npu.operators import FLOATS, operator

__all__ = ["npu_fusion_attention"]
__tracebackhide__ = True

_refuse = functools.partial(operators.refuse, "npu_fusion_attention")
_expect = functools.partial(operators.expect, "npu_fusion_attention")

_ORDERS = {"BNSD": (0, 1, 2, 3), "BSND": (0, 2, 1, 3), "BSH": (0, 2, 1, 3), "SBH": (1, 2, 0, 3), "TND": (0, 2, 1, 3)}
"""The permutation that gives batch, head, position and feature, once a layout has four axes."""
_EVERY = 2**31 - 1
_GIVEN_BAND, _WHOLE_MASK, _LEFT_CAUSAL, _RIGHT_CAUSAL, _RIGHT_BAND = _SPARSE_MODES = range(5)
_COMPRESSED_MASK = (2048, 2048)
_COPIES = 8
"""How many times the device repeats each row's maximum and sum."""


@operator
def npu_fusion_attention(
    query: Any, key: Any, value: Any, head_num: int, input_layout: str, pse: Any = None, padding_mask: Any = None,
    atten_mask: Any = None, scale: float = 1.0, keep_prob: float = 1.0, pre_tockens: int = _EVERY,
    next_tockens: int = _EVERY, inner_precise: int = 0, prefix: Any = None, actual_seq_qlen: Any = None,
    actual_seq_kvlen: Any = None, sparse_mode: int = 0, gen_mask_parallel: bool = True, sync: bool = False,
    softmax_layout: str = "", sink: Any = None, dropout_mask: Any = None, seed: int = 0, offset: int = 0,
) -> tuple[Any, ...]:  # fmt: skip
    """A row that is masked whole gives zeros."""
    layout = input_layout.upper()
    _refuse(padding_mask=padding_mask, keep_prob=keep_prob != 1, prefix=prefix, sink=sink, dropout_mask=dropout_mask)
    _refuse(sparse_mode=sparse_mode not in _SPARSE_MODES, softmax_layout=softmax_layout != "")
    _expect(layout in _ORDERS, f"input_layout must be one of {', '.join(_ORDERS)}, not {input_layout!r}")
    _expect(query.dim() == key.dim() == value.dim() == len(layout), f"each input needs {len(layout)} dimensions")
    _expect(query.dtype is key.dtype is value.dtype in FLOATS, "query, key and value must have one float type")
    q = _by_head(query, layout, head_num)
    kv_heads = key.shape[-1] // q.shape[-1] if "H" in layout else key.shape[layout.index("N")]
    _expect(q.shape[1] == head_num, f"query has {q.shape[1]} heads, and head_num is {head_num}")
    _expect(kv_heads and head_num % kv_heads == 0, f"head_num must be a multiple of the {kv_heads} heads of key")
    k, v = (_by_head(each, layout, kv_heads).repeat_interleave(head_num // kv_heads, 1) for each in (key, value))
    _refuse(pse=pse is not None and (layout == "TND" or pse.dim() != 4 or pse.shape[2] not in (1, q.shape[2])))

    def attend(rows: slice, columns: slice) -> tuple[Any, Any, Any]:
        scores = q[:, :, rows] @ k[:, :, columns].mT
        scores = scale * (scores if pse is None else scores + pse.float())
        if atten_mask is not None:
            hidden = _hidden(atten_mask, scores.shape[-2], scores.shape[-1], sparse_mode, pre_tockens, next_tockens)
            scores = scores.masked_fill(hidden, -torch.inf)
        top = scores.detach().amax(-1, keepdim=True).clamp(min=torch.finfo(torch.float32).min)
        weights = (scores - top).exp()
        total = weights.sum(-1, keepdim=True)
        return weights @ v[:, :, columns] / total.clamp(min=1), top, total.detach()

    if layout == "TND":
        spans = zip(_spans(actual_seq_qlen, q.shape[2]), _spans(actual_seq_kvlen, k.shape[2]), strict=True)
        outs, *statistics = zip(*(attend(*each) for each in spans if each[0].start < each[0].stop), strict=True)
        out = torch.cat(outs, 2)
        # The device keeps each sequence's statistics by head, though it gives them the shape of TND.
        top, total = (torch.cat([part.flatten() for part in each]).view(-1, head_num, 1) for each in statistics)
    else:
        out, top, total = attend(slice(None), slice(None))
    out = out.movedim((0, 1, 2, 3), _ORDERS[layout]).reshape(*query.shape[:-1], -1).to(query.dtype).contiguous()
    top, total = (each.repeat_interleave(_COPIES, -1) for each in (top, total))
    return out, top, total, query.new_empty(0), seed, offset, 0


def _by_head(tensor: Any, layout: str, heads: int) -> Any:
    if "H" in layout:
        _expect(tensor.shape[-1] % heads == 0, f"a hidden size of {tensor.shape[-1]} does not hold {heads} heads")
        tensor = tensor.unflatten(-1, (heads, -1))
    return (tensor[None] if layout == "TND" else tensor).permute(_ORDERS[layout]).float()


def _spans(ends: Sequence[int] | None, length: int) -> list[slice]:
    _expect(ends is not None, "the layout TND needs actual_seq_qlen and actual_seq_kvlen")
    bounds = [0, *map(int, () if ends is None else ends)]
    _refuse(actual_seq_qlen=bounds != sorted(bounds) or bounds[-1] != length)
    return [slice(start, stop) for start, stop in itertools.pairwise(bounds)]


def _hidden(mask: Any, rows: int, columns: int, mode: int, before: int, after: int) -> Any:
    """Which scores are left out. From sparse mode 2 on, `mask` is a fixed triangle that stands for any size."""
    ahead = torch.arange(columns) - torch.arange(rows)[:, None]
    if mode in (_GIVEN_BAND, _WHOLE_MASK):
        hidden = mask[..., :rows, :columns].bool()
        if mode == _GIVEN_BAND and (before < rows - 1 or after < columns - 1):
            agrees = (hidden | ((-before <= ahead) & (ahead <= after))).all()
            text = "atten_mask must hide all that lies outside pre_tockens and next_tockens"
            graphs.once_computed(functools.partial(_expect, agrees, text))
        return hidden
    _expect(mask.shape[-2:] == _COMPRESSED_MASK, f"sparse_mode {mode} needs the triangular mask of 2048 by 2048")
    if mode != _LEFT_CAUSAL:
        ahead = ahead - (columns - rows)
    return (ahead < -before) | (ahead > after) if mode == _RIGHT_BAND else ahead > 0
