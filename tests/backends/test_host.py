import sys

import numpy as np
import pytest
import triton
import triton.language as tl

pytestmark = pytest.mark.usefixtures("backend")


@triton.jit
def chatty(x):
    pid = tl.program_id(0)
    row = tl.load(x + pid * 2 + tl.arange(0, 2))
    print("row", row, (pid, "!"))
    print(f"total {tl.sum(row):.1f} of {2}")
    tl.device_print("bits:", row, hex=True)
    tl.device_print("both", pid, row)


def test_programs_print_one_after_another(capsys):
    chatty[(2,)](np.float16([1, 2, 3, 4]))
    assert capsys.readouterr().out.splitlines() == [
        "row [1. 2.] (np.int32(0), '!')",
        "total 3.0 of 2",
        "pid (0, 0, 0) bits: [0x3c00, 0x4000]",
        "pid (0, 0, 0) both 0 [1., 2.]",
        "row [3. 4.] (np.int32(1), '!')",
        "total 7.0 of 2",
        "pid (1, 0, 0) bits: [0x4200, 0x4400]",
        "pid (1, 0, 0) both 1 [3., 4.]",
    ]


@triton.jit
def stops(x, SIZE: tl.constexpr):
    pointers = x + tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    doubled = tl.load(pointers) * 2
    if tl.program_id(0) > 0:
        breakpoint()
    tl.store(pointers, doubled)


def test_a_breakpoint_sees_the_kernels_variables(monkeypatch):
    seen = []

    def hook():
        frame = sys._getframe(1)
        seen.append(
            [
                frame.f_code.co_name,
                *(np.ravel(frame.f_locals[name]).tolist() for name in ("doubled", "pointers", "SIZE")),
            ]
        )

    monkeypatch.setattr(sys, "breakpointhook", hook)
    stops[(3,)](np.arange(6), 2)
    assert seen == [["stops", [4, 6], [2, 3], [2]], ["stops", [8, 10], [4, 5], [2]]]
