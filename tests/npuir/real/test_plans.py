"""`explain` with the vendor's own planner."""

import json
import pathlib

from support import command

SCRIPTS = pathlib.Path(__file__).parents[2] / "explain" / "scripts"


def plan(script):
    (found,) = json.loads(command("explain", "--format", "json", script, cwd=SCRIPTS).stdout)["kernels"][0]["plans"]
    assert not found["is_estimate"]
    return {memory["space"]: memory for memory in found["memories"]}


def test_a_row_is_reused_in_place_and_a_sum_needs_scratch():
    buffers = [(each["line"], each["bytes"], each["is_scratch"]) for each in plan("softmax.py")["UB"]["buffers"]]
    assert [each for each in buffers if each[1] > 1024] == [(13, 4096 * 4, False), (16, 2048 * 4, True)]


def test_the_factors_of_a_product_are_double_buffered():
    tile = 64 * 64 * 4
    assert {space: memory["peak"] for space, memory in plan("matmul.py").items()} == {"L1": 4 * tile, "L0C": tile}
