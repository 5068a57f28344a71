import asc
import numpy as np
import pytest
import torch

from on_chip import on_gm
from support import fails, same

A, B = np.arange(6, dtype=np.int32).reshape(2, 3), np.arange(50, 70, dtype=np.int32).reshape(4, 5)


@asc.jit
def describe(tensors, out, room: asc.ConstExpr):
    listed, desc = asc.ListTensorDesc(tensors), asc.TensorDesc(asc.int32)
    desc.set_shape_addr(asc.array(asc.uint64, room))
    for i in range(listed.get_size()):
        listed.get_desc(desc, i)
        data = desc.get_data_obj()
        facts = desc.get_dim() + 1, desc.get_index(), desc.get_shape(0), desc.get_shape(1), data.get_size()
        for k in asc.static_range(5):
            on_gm(out).set_value(7 * i + k, facts[k])
        on_gm(out).set_value(7 * i + 5, data.get_value(0))
        on_gm(out).set_value(7 * i + 6, on_gm(desc.get_data_ptr() + 1).get_value(0))


def described(tensors, room=2):
    out = np.zeros((2, 7), np.int64)
    describe[1](tensors, out, room)
    return out.tolist()


def test_a_python_list_is_packed_and_described(backend):
    assert described([A, torch.from_numpy(B)]) == [[3, 0, 2, 3, 6, 0, 1], [3, 1, 4, 5, 20, 50, 51]]


@asc.jit
def dump(words, out, count):
    for k in range(count):
        on_gm(out).set_value(k, on_gm(words).get_value(k))


def test_the_packed_words_are_the_devices():
    out, one, other = np.zeros(9, np.uint64), np.array(1.0), np.array(2.0)
    dump[1]([A, B], out, 9)
    assert out.tolist() == [56, 2, 2, 3, 2 + (1 << 32), 4, 5, A.ctypes.data, B.ctypes.data]
    dump[1]([one, other], out, 5)
    assert out[:5].tolist() == [24, 2 << 32, 0xFFFFFFFF, one.ctypes.data, other.ctypes.data]


@asc.jit
def bump(table, a, b, index, length, size):
    listed = asc.ListTensorDesc()
    listed.init(table, length, size)
    chosen = on_gm(listed.get_data_ptr(index, asc.int32))
    chosen.set_value(3, chosen.get_value(3) + listed.get_size())


def bumped(header, index=1, length=0xFFFFFFFF, size=2, shift=0, pointers=2):
    a, b = np.zeros(4, np.int32), np.zeros(5, np.int32)
    table = np.array([*header, *[a.ctypes.data, b.ctypes.data + shift][:pointers]], np.uint64)
    bump[1](table.view(np.uint8), a, b, index, np.uint32(length), size)
    return b


INDEXED = (40, 1, 4, 1 + (1 << 32), 5)


def test_both_encodings_and_rank_zero(backend):
    for header in (INDEXED, (40, 1 + (2 << 32), 4, 1, 5), (24, 2 << 32, 0xFFFFFFFF)):
        same(bumped(header, length=8 * len(header) + 16), [0, 0, 0, 2, 0])
    same(bumped(INDEXED, shift=4), [0, 0, 0, 0, 2])


@pytest.mark.parametrize(
    ("header", "others", "code", "text"),
    [
        (INDEXED, {"index": 2}, "out-of-bounds", "index 2 is outside a list of 2 tensors"),
        (INDEXED, {"index": -1}, "out-of-bounds", "index -1"),
        (INDEXED, {"shift": 8}, "out-of-bounds", "load from 'b' at offset 5"),
        (INDEXED, {"shift": 1 << 44}, "out-of-bounds", ""),
        (INDEXED, {"shift": 2}, "misaligned", "not a multiple of 4"),
        (INDEXED, {"length": 48}, "bad-operand", "the list has 56 bytes and 2 tensors"),
        (INDEXED, {"pointers": 1}, "bad-operand", "reach past the end"),
        ((4000, *INDEXED[1:]), {}, "bad-operand", "at byte 4000"),
        ((40, 2, 4, 1, 5), {}, "bad-operand", "no whole number of rank 2"),
        ((40, 1, 4, 1 + (6 << 32), 5), {}, "bad-operand", "2 headers, and claims 7 tensors"),
    ],
)
def test_corrupt_lists(backend, header, others, code, text):
    with fails(code, text):
        bumped(header, **others)


@pytest.mark.parametrize(
    ("tensors", "room", "code", "text"),
    [
        ([A, B], 1, "out-of-bounds", "rank 2, but the descriptor's array holds 1"),
        ([A[0], B[0]], 2, "out-of-bounds", "no axis 1 in a tensor of rank 1"),
        ([np.array(1, np.int32)], 2, "bad-operand", "addresses alone"),
        ([A, B[0]], 2, "compile", "one rank"),
        ([A.T], 2, "compile", "not contiguous"),
        ([A, 3], 2, "compile", "tensors[1] is a int"),
        ([], 2, "compile", "empty list"),
    ],
)
def test_lists_that_cannot_be_described(tensors, room, code, text):
    with fails(code, text):
        described(tensors, room)
