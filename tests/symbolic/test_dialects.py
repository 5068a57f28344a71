"""PyAsc and PyPTO, on backend `symbolic` and in proofs."""

import asc
import numpy as np
import pypto
import pytest

import ascendcore
from ascendcore_symbolic import prove, reports, size, tensor


@asc.jit
def on_gm(address: asc.GlobalAddress):
    memory = asc.GlobalTensor()
    memory.set_global_buffer(address)
    return memory


@asc.jit
def double(x: asc.GlobalAddress, out: asc.GlobalAddress, share: int, tiles: int, room: asc.ConstExpr[int]):
    source, target = on_gm(x + asc.get_block_idx() * share), on_gm(out + asc.get_block_idx() * share)
    pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECIN, 2)
    pipe.init_buffer(queue, 2, room * 4)
    for i in range(tiles):
        if i % 3 != 1:
            local = queue.alloc_tensor(asc.float32)
            asc.data_copy(local, source[i * 64 :], 64)
            queue.enque(local)
            local = queue.deque(asc.float32)
            asc.add(local, local, local, 64)
            asc.data_copy(target[i * 64 :], local, 64)
            queue.free_tensor(local)


def doubled(share, room=64):
    cores, tiles = size("cores", 1, 48), size("tiles", 1, 10**5)
    x, out = tensor(cores * tiles * 64), tensor(cores * tiles * 64)
    return prove(double, cores, x, out, share(tiles), tiles, room)


def test_a_queue_is_followed_for_any_number_of_tiles():
    proof = doubled(lambda tiles: tiles * 64)
    assert proof, proof


def test_a_copy_that_overruns_its_buffer():
    proof = doubled(lambda tiles: tiles * 64, room=32)
    assert (proof.diagnostic.code, proof.sizes) == ("out-of-bounds", {"cores": 1, "tiles": 1})


def test_cores_whose_shares_overlap():
    proof = doubled(lambda tiles: tiles * 64 + 8)
    assert (proof.diagnostic.code, proof.sizes) == ("out-of-bounds", {"cores": 2, "tiles": 1})


def test_real_arrays_are_not_run_either_so_what_a_run_would_find_is_decided():
    @asc.jit
    def shifted(x: asc.GlobalAddress, shift: int):
        pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECIN, 1)
        pipe.init_buffer(queue, 1, 256)
        asc.data_copy(queue.alloc_tensor(asc.float32)[shift:], on_gm(x), 8)

    x = np.zeros(8, np.float32)
    with ascendcore.use("numpy"), pytest.raises(ascendcore.KernelError, match="misaligned"):
        shifted[1](x, 3)
    assert prove(shifted, 1, x, 8)
    assert prove(shifted, 1, x, 3).diagnostic.code == "misaligned"


@asc.jit
def last_elements(tensors: asc.GlobalAddress, extra: int, beyond: int):
    listed, desc = asc.ListTensorDesc(tensors), asc.TensorDesc(asc.int32)
    desc.set_shape_addr(asc.array(asc.uint64, 2))
    for i in range(listed.get_size() + extra):
        listed.get_desc(desc, i)
        desc.get_data_obj().set_value(desc.get_shape(0) * desc.get_shape(1) - 1 + beyond, 1)


@pytest.mark.parametrize(
    ("extra", "beyond", "text"), [(0, 0, "proved"), (1, 0, "outside a list of 2"), (0, 1, "'tensors[0]' at offset 6")]
)
def test_a_list_of_tensors_is_read(extra, beyond, text):
    proof = prove(last_elements, 1, [np.zeros((2, 3), np.int32), np.zeros((4, 5), np.int32)], extra, beyond)
    assert proof.answer == ("refuted" if extra or beyond else "proved")
    assert text in repr(proof)


def test_the_report_on_pyasc():
    with reports() as found:
        double[4](np.zeros(1024, np.float32), np.zeros(1024, np.float32), 256, 4, 64)
    (report,) = found
    assert (report.reads["x"].last.least, report.writes["out"].last.least) == (1023, 1023)
    assert [loop.trips.expression for loop in report.loops] == ["tiles"]


Rows = pypto.Tensor([pypto.DYNAMIC, 8], pypto.DT_FP32)


@pypto.frontend.jit
def normalise(x: Rows, out: Rows):
    pypto.set_vec_tile_shapes(4, 8)
    for i in pypto.loop((x.shape[0] + 3) // 4):
        block = pypto.view(x, [4, 8], [i * 4, 0])
        pypto.assemble(block / pypto.sum(block, 1, True), [i * 4, 0], out)


@pypto.frontend.jit
def centre(x: Rows, out: Rows):
    pypto.set_vec_tile_shapes(4, 8)
    out.move(x - pypto.amax(x, 1, True))


@pytest.mark.parametrize("kernel", [normalise, centre])
def test_dynamic_axes(kernel):
    rows, room = size("rows", 1, 2**24), size("room", 1, 2**24)
    assert prove(kernel, None, tensor(rows, 8), tensor(rows, 8))
    proof = prove(kernel, None, tensor(rows, 8), tensor(room, 8), assume=room <= rows)
    assert (proof.diagnostic.code, proof.sizes) == ("out-of-bounds", {"rows": 2, "room": 1})


@pypto.frontend.jit
def whole_blocks(x: Rows, out: Rows):
    pypto.set_vec_tile_shapes(4, 8)
    for i in pypto.loop((x.shape[0] + 3) // 4):
        pypto.assemble(pypto.view(x, [4, 8], [i * 4, 0], valid_shape=[4, 8]) + 1.0, [i * 4, 0], out)


def test_a_warning_of_a_run_is_decided_while_it_is_an_error():
    rows = size("rows", 4, 1000)
    with ascendcore.use(warn=["device-differs"]):
        assert prove(whole_blocks, None, tensor(rows, 8), tensor(rows, 8))
    proof = prove(whole_blocks, None, tensor(rows, 8), tensor(rows, 8))
    assert (proof.diagnostic.code, proof.sizes) == ("device-differs", {"rows": 5})


@pypto.frontend.jit
def update(cache: Rows, slots: pypto.Tensor([1, pypto.DYNAMIC]), rows: Rows):
    pypto.set_vec_tile_shapes(4, 8)
    cache.move(pypto.scatter_update(cache, -2, slots, rows))


def test_a_paged_cache():
    batch, room = size("batch", 1, 4096), size("room", 1, 2**24)

    def attempt(values):
        return prove(update, None, tensor(room, 8), tensor(1, batch, dtype="int64", values=values), tensor(batch, 8))

    assert [attempt(each).answer for each in ((-1, room - 1), (0, room), None)] == ["proved", "refuted", "unproved"]
    one = prove(update, None, tensor(6, 8), tensor(1, 4, dtype="int64"), tensor(4, 8))
    assert "slots[trip0] is at most 5" in repr(one)


def test_the_report_on_pypto_has_valid_shapes():
    with reports() as found:
        normalise(np.zeros((10, 8), np.float32), np.zeros((10, 8), np.float32))
    (report,), expected = found, {"x": (10, 8), "out": (10, 8)}
    (view,), (loop,) = report.views, report.loops
    assert (report.shapes, loop.trips.least, report.writes["out"].last.least) == (expected, 3, 79)
    assert str(view.valid_shape[0]) == "min(max(x.shape[0] - 4 * trip0, 0), 4) = 2 to 4"


def test_a_range_that_two_views_limit_holds_for_other_batches():
    @pypto.frontend.jit
    def append(cache: Rows, slots: pypto.Tensor([pypto.DYNAMIC, 1]), rows: Rows):
        pypto.set_vec_tile_shapes(4, 8)
        for i in pypto.loop(0, slots.shape[0], 4):
            cache.scatter_update(-2, pypto.view(slots, [4, 1], [i, 0]), pypto.view(rows, [4, 8], [i, 0]))

    with reports() as found:
        for batch in (2, 3, 10):
            append(np.zeros((16, 8), np.float32), np.zeros((batch, 1), np.int32), np.zeros((batch, 8), np.float32))
    lasts = [report.reads["slots"].last for report in found]
    assert [(last.least, last.is_exact) for last in lasts] == [(1, True), (2, True), (9, True)]
    assert len({last.expression for last in lasts}) == 1
