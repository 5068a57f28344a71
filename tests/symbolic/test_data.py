"""Proofs that use the actual values of index tensors."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import ascendcore
from ascendcore_symbolic import prove, size, tensor
from proving import floats, holds, meta, objects
from support import PRELUDE, command, fails


@triton.jit
def gather(table, ids, out):
    at = tl.program_id(0) * 4 + tl.arange(0, 4)
    index = tl.load(ids + at)
    tl.store(out + at, tl.load(table + index, mask=index != -100))


@triton.jit
def scatter(cache, slots, rows):
    slot = tl.load(slots + tl.program_id(0))
    if slot >= 0:
        tl.store(cache + slot * 4 + tl.arange(0, 4), tl.load(rows + tl.program_id(0) * 4 + tl.arange(0, 4)))


def gathered(ids, table=None):
    return prove(gather, (len(ids) // 4,), floats(1000) if table is None else table, ids, floats(len(ids)))


def scattered(slots):
    return prove(scatter, (len(slots),), floats(len(slots), 4), slots, floats(len(slots), 4))


def test_a_proof_says_which_values_it_relies_on():
    proof = gathered(np.array([5, 999, -100, 0]))
    holds(proof)
    assert proof.given == ("ids",)
    assert repr(proof).startswith("proved for these values of 'ids'")
    assert [verdict.subject for verdict in proof.verdicts if verdict.given] == ["load table"]
    with ascendcore.use(prove_any_data=True):
        objects(gathered(np.array([5, 999, -100, 0])), "unproved", "a value loaded from 'ids'")


@pytest.mark.parametrize("count", [8, 50_000])
@pytest.mark.parametrize("bad", [1000, -1, 2**31 - 1])
def test_one_bad_index_is_found(count, bad):
    ids = np.random.default_rng(0).integers(0, 1000, count, np.int32)
    ids[::5] = -100
    holds(gathered(ids))
    ids[-2] = bad
    objects(gathered(ids), "out-of-bounds", f"at offset {bad},", f"ids[{count - 2}] = {bad}", "at lane [2]")


@pytest.mark.parametrize("count", [6, 20_000])
def test_a_permutation_makes_no_race_and_a_repeated_slot_does(count):
    slots = np.random.default_rng(0).permutation(count)
    slots[[0, 3]] = -1
    holds(scattered(slots))
    slots[-1] = slots[1]
    objects(scattered(slots), "race", f"slots[1] = {slots[1]}", f"slots[{count - 1}] = {slots[1]}")


@triton.jit
def chunks(x, cu_seqlens, chunk_indices):
    sequence = tl.load(chunk_indices + tl.program_id(0) * 2)
    chunk = tl.load(chunk_indices + tl.program_id(0) * 2 + 1)
    start, stop = tl.load(cu_seqlens + sequence), tl.load(cu_seqlens + sequence + 1)
    block = tl.make_block_ptr(x + start, (stop - start,), (1,), (chunk * 16,), (16,), (0,))
    tl.store(block, tl.load(block, boundary_check=(0,)) + 1, boundary_check=(0,))


def test_sequences_of_varying_length():
    def attempt(ends):
        indices = np.int32([[0, 0], [0, 1], [1, 0], [2, 0], [2, 1]])
        return prove(chunks, (5,), floats(50), np.int32(ends), indices)

    proof = attempt([0, 20, 23, 50])
    assert (bool(proof), proof.given) == (True, ("cu_seqlens", "chunk_indices"))
    objects(attempt([0, 20, 23, 51]), "out-of-bounds", "cu_seqlens[3] = 51")
    objects(attempt([0, 24, 23, 50]), "race")


def test_with_sizes_and_with_meta_tensors():
    ids = torch.tensor([3, 70, 1, 2])
    assert gathered(ids, tensor(size("n", 71, 10**6)))
    assert gathered(ids, tensor(size("n", 70, 10**6))).sizes == {"n": 70}
    assert gathered(ids, meta(71))
    assert gathered(ids.to("meta")).answer == "unproved"


def test_values_that_may_change_are_not_used():
    @triton.jit
    def bump(table, ids):
        tl.store(ids, 1000)
        tl.load(table + tl.load(ids))

    @triton.jit
    def fill(ids):
        tl.store(ids + tl.arange(0, 4), 1000)

    def one_after_the_other(ids):
        fill[(1,)](ids)
        gather[(1,)](floats(8), ids, floats(4))

    assert prove(bump, (1,), floats(8), np.zeros(1, np.int32)).answer == "unproved"
    assert prove(one_after_the_other, None, np.zeros(4, np.int32)).answer == "unproved"


def test_values_that_change_through_an_alias_or_an_address_are_not_used():
    @triton.jit
    def by_alias(table, ids, other):
        tl.store(other, 1000)
        tl.load(table + tl.load(ids))

    @triton.jit
    def by_address(table, ids, where):
        tl.store(tl.load(where).to(tl.pointer_type(tl.int32)), 1000)
        tl.load(table + tl.load(ids))

    ids = np.zeros(2, np.int32)
    assert prove(by_alias, (1,), floats(8), ids[1:], ids[::-1]).answer == "unproved"
    assert prove(by_address, (1,), floats(8), ids, np.int64([ids.ctypes.data])).answer == "unproved"


def test_any_byte_but_zero_is_a_true_flag():
    flags = np.full(7, 2, np.uint8).view(bool)
    objects(prove(segments, (1,), np.zeros(3, np.int32), np.int32([0]), np.int32([0, 4]), flags), "out-of-bounds")


def test_each_launch_is_decided_for_its_own_values():
    ids, table, out = np.arange(4), np.arange(8.0), np.zeros(4)
    with ascendcore.use("symbolic", prove=True, error=["unproved"]), fails("unproved"):
        gather[(1,)](table, ids, out)
    with ascendcore.use(prove=True, error=["unproved"]):
        gather[(1,)](table, ids, out)
        ids[1] = 8
        with fails("out-of-bounds", "with ids[1] = 8"):
            gather[(1,)](table, ids, out)
        ids[1] = 7
        gather[(1,)](table, ids, out)
    assert out.tolist() == [0, 7, 2, 3]


@triton.jit
def segments(out, order, starts, flags):
    segment = tl.load(order + tl.program_id(0))
    for i in range(tl.load(starts + segment), tl.load(starts + segment + 1)):
        tl.store(out + i, tl.program_id(0), mask=tl.load(flags + i % 7) != 0)


def test_random_data_gets_the_answer_that_enumeration_gives():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(12):
        order, starts, flags = rng.permutation(5)[:3], np.sort(rng.integers(0, 12, 6)), rng.random(7) < 0.7
        starts[rng.integers(6)] = rng.integers(12)
        stored = [i for each in order for i in range(starts[each], starts[each + 1]) if flags[i % 7]]
        inside = [i for i in stored if i < 8]
        faults = {"out-of-bounds": inside != stored, "race": len(set(inside)) < len(inside)}
        proof = prove(segments, (3,), np.zeros(8, np.int32), order, starts.astype(np.int16), flags)
        codes = {each.diagnostic.code for verdict in proof.verdicts for each in verdict.objections}
        assert codes == {code for code in faults if faults[code]}, proof
        seen |= codes or {"proved"}
    assert seen == {"proved", "out-of-bounds", "race"}


LOOK_UP = """
@triton.jit
def look_up(table, ids):
    tl.load(table + tl.load(ids))

look_up[(1,)](np.ones(4), np.int32([3]))
"""


def test_the_summary_says_what_the_proofs_cover(tmp_path):
    (tmp_path / "rows.py").write_text(PRELUDE + LOOK_UP)
    assert command("prove", "rows.py", cwd=tmp_path).stderr.splitlines()[-2:] == [
        "ascendcore: 2 proved, 0 refuted, 0 unproved (0 of them depend on data)",
        "ascendcore: 1 of the 2 proved only for this run's values of 'ids'",
    ]
    last = command("prove", "--any-data", "rows.py", cwd=tmp_path).stderr.splitlines()[-1]
    assert last == "ascendcore: 1 proved, 0 refuted, 1 unproved (1 of them depend on data)"
