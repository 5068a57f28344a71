"""The direct hooks of `symbolic` give the verdicts that the ops' defaults give."""

import asc
import numpy as np
import pypto
import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

from ascendcore import plugins
from ascendcore_symbolic import prove, size, tensor


def texts_of(verdicts):
    """Only a default loads a descriptor's extents from their array."""
    return sorted(text for text in map(str, verdicts) if not text.endswith("load stack: proved"))


@pytest.fixture
def both_ways(monkeypatch):
    def decide(name, *args):
        proofs = [prove(*args)]
        with monkeypatch.context() as patch:
            patch.delitem(plugins.registry().binding("symbolic").hooks, name)
            proofs.append(prove(*args))
        direct, default = (
            (texts_of(each.verdicts), each.sizes, each.diagnostic and each.diagnostic.text) for each in proofs
        )
        assert direct == default
        return proofs[0]

    return decide


@triton.jit
def pick(out, row, column):
    tile = tl.arange(0, 4)[:, None] * 8 + tl.arange(0, 8)[None, :]
    tl.store(out + al.get_element(tile, (row, column)), 1.0)


@pytest.mark.parametrize(("rows", "room", "sizes"), [(3, 32, {}), (4, 32, {"i": 4, "j": 0}), (3, 21, {"i": 2, "j": 5})])
def test_extract_scalar(both_ways, rows, room, sizes):
    proof = both_ways("extract_scalar", pick, (1,), tensor(room), size("i", 0, rows), size("j", 0, 7))
    assert (bool(proof), proof.sizes) == (not sizes, sizes)


@triton.jit
def select(table, ids, out, n, first):
    rows = al.index_select_simd(table, 1, tl.load(ids + tl.arange(0, 2)), (3, n, 6), (1, -1, first), (4, -1, 8))
    tl.store(out + tl.arange(0, 64), tl.reshape(rows, (64,)))


@pytest.mark.parametrize(
    ("spare", "ids", "first", "answer"),
    [(0, 1, 2, "proved"), (0, 0, 2, "refuted"), (-1, 1, 5, "refuted"), (-1, 1, 6, "proved"), (0, None, 0, "unproved")],
)
def test_index_select_simd(both_ways, spare, ids, first, answer):
    n = size("n", 1, 1000)
    index = tensor(2, dtype="int32", values=None if ids is None else (0, n - ids))
    proof = both_ways("index_select_simd", select, (1,), tensor(18 * n + spare), index, tensor(64), n, first)
    assert proof.answer == answer


@pytest.mark.parametrize("mode", ["PA_BSND", "PA_NZ"])
@pytest.mark.parametrize(("excess", "answer"), [(0, "proved"), (1, "refuted"), (None, "unproved")])
def test_index_out_cast(both_ways, mode, excess, answer):
    @pypto.frontend.jit
    def update(cache, index, rows):
        pypto.set_vec_tile_shapes(4, 16)
        cache.move(pypto.scatter_update(cache, -2, index, rows, cache_mode=mode, block_size=4))

    index = tensor(2, 2, dtype="int64", values=None if excess is None else (-1, 7 + excess))
    assert both_ways("index_out_cast", update, None, tensor(8, 16), index, tensor(4, 16)).answer == answer


@asc.jit
def past_the_last(tensors: asc.GlobalAddress, axis: int, beyond: int):
    listed, desc = asc.ListTensorDesc(tensors), asc.TensorDesc(asc.int32)
    desc.set_shape_addr(asc.array(asc.uint64, 2))
    listed.get_desc(desc, 1)
    data, again = desc.get_data_obj(), asc.GlobalTensor()
    again.set_global_buffer(desc.get_data_ptr())
    data.set_value(data.get_size() - 1, 1)
    again.set_value(desc.get_shape(0) * desc.get_shape(axis) - desc.get_dim() + desc.get_index() + beyond, 1)


@pytest.mark.parametrize("read", ["dim", "index", "shape", "data_ptr", "data_obj"])
@pytest.mark.parametrize(("axis", "beyond", "answer"), [(1, 0, "proved"), (1, 1, "refuted"), (2, 0, "refuted")])
def test_the_reads_of_a_descriptor(both_ways, read, axis, beyond, answer):
    tensors = [np.zeros((2, 3), np.int32), np.zeros((4, 5), np.int32)]
    assert both_ways(f"tensor_desc_get_{read}", past_the_last, 1, tensors, axis, beyond).answer == answer
