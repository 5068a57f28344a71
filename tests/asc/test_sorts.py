import asc
import numpy as np
import pytest

from on_chip import on_chip
from support import fails, same

RANDOM = np.random.default_rng(0)


def pairs(scores, first=0):
    words = np.zeros((len(scores), 2), np.uint32)
    words[:, 0], words[:, 1] = scores.view(f"u{scores.itemsize}"), first + np.arange(len(scores))
    return words


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("is_full", [False, True])
def test_a_sort_keeps_equal_scores_in_order(dtype, is_full):
    def body(dst, work, view, scores, indices, repeats):
        asc.adv.concat(view, scores, work, 2 * repeats)
        asc.sort(dst, view, indices, work, repeats, is_full)

    scores = RANDOM.choice([-np.inf, -2, -0.0, 0.0, 1e-6, 0.5, 3, np.inf], 608).astype(dtype)
    room = np.zeros((608, 2), np.uint32).view(dtype)
    got = on_chip(body, room, room, room, scores, np.arange(608, dtype=np.uint32), 19)[0]
    groups = scores.reshape(-1, 608 if is_full else 32)
    order = np.argsort(-groups, kind="stable") + np.arange(0, 608, groups.shape[1])[:, None]
    same(got.view(np.uint32), pairs(scores)[order].ravel())


def merged(lists, suspends=False, valid=15, repeats=1):
    def body(dst, counts, src, *lengths):
        starts = np.cumsum([0, *map(len, lists[:3])]).tolist()
        sources = asc.MrgSortSrcList(asc.float32, *(src[asc.get_sort_offset(start) :] for start in starts))
        asc.mrg_sort(dst, sources, list(lengths), [0] * 4, valid, repeats, suspends)
        for k, count in enumerate(asc.get_mrg_sort_result() if suspends else ()):
            counts.set_value(k, count)

    source = pairs(np.concatenate(lists).astype(np.float32)).view(np.float32)
    dst, counts, _ = on_chip(body, np.zeros_like(source), np.zeros(4, np.int32), source, *map(len, lists[:4]))
    return dst.view(np.uint32)[1::2], counts


def falling(length):
    return -np.sort(RANDOM.integers(0, 40, length))


@pytest.mark.parametrize(("lengths", "valid"), [((300, 1, 0, 77), 15), ((5, 9, 64, 8), 7)])
def test_lists_of_any_length_merge(lengths, valid):
    lists = [*map(falling, lengths)]
    order = np.argsort(-np.concatenate(lists[: valid.bit_length()]), kind="stable")
    same(merged(lists, valid=valid)[0][: len(order)], order)


def test_each_repeat_merges_the_next_four():
    lists = [falling(8) for _ in range(8)]
    same(
        merged(lists, repeats=2)[0].reshape(2, 32),
        np.argsort(-np.reshape(lists, (2, 32)), kind="stable") + np.array([[0], [32]]),
    )


def test_a_merge_suspends_when_a_list_runs_out():
    order, counts = merged([[9, 5, 1], [8, 5], [7, 6, 5, 0], [2]], suspends=True)
    same(order, [0, 3, 5, 6, 1, 4, 0, 0, 0, 0])
    same(counts, [2, 2, 2, 0])


def test_mistakes_in_a_merge():
    with fails("bad-operand", "src2 is not sorted: its pair 1"):
        merged([[2, 1], [1, 2], [0], [0]])
    with fails("bad-operand", "3, 7 or 15"):
        merged([[1]] * 4, valid=5)
    with fails("bad-operand", "four lists of one length"):
        merged([[1], [1], [1], [1, 0], [0] * 5], repeats=2)
    with fails("bad-operand", "did not"):
        on_chip(lambda _: asc.get_mrg_sort_result(), np.zeros(8, np.float32))
