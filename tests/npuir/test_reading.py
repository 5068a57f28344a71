"""How the toolchain's output is read. The samples are from triton-ascend 3.2.0 and ascendnpu-ir 1.2.0, shortened."""

import json

import attrs
import pytest

from ascendcore_npuir.jobs import Job
from ascendcore_npuir.reading import Reader, Transcript
from ascendcore_npuir.verdicts import Verdict

FUNCTIONS = [
    {"kind": "function", "name": "kernel", "file": "k é.py", "line": 5, "text": "def kernel():" + "\n    pass" * 5},
    {"kind": "function", "name": "helper", "file": "h.py", "line": 1, "text": "def helper():\n    pass"},
]
AT = r'loc("k \C3\A9.py":5:0): '
NO_HIVMC = "[ERROR] Cannot find hivmc under $PATH \n"
NO_HIVMC_A5 = "[ERROR] Cannot find hivmc-a5 under $PATH \n"
NO_VERSION = f"{NO_HIVMC}[ERROR] Failed to run `hivmc --version`.\n"
LAST_STEP = f"{AT}error: External hivmc run fails, returning module before running external compiler\n"
RETRY = "[NOTE] Ub overflow detected; automatically set enable-auto-multi-buffer to false and retrying compilation.\n"
FAILED = f"{AT}error: Failed to run BiShengHIR pipeline\n"
OVERFLOW = f"{AT}error: ub overflow, requires 1670400 bits while 1572864 bits available!\n"


def read(output="", status=1, tool="bishengir-compile", **others):
    job = Job(FUNCTIONS, {}, (), {}, {}, "Ascend910B1", "A2")
    return Reader(job, Transcript(tool, status, output, **others), "Triton-Ascend 3.2.0").verdict()


@pytest.mark.parametrize(
    ("seen", "outcome", "codes"),
    [
        ({"output": NO_HIVMC + LAST_STEP}, "compiled", []),
        ({"output": NO_HIVMC + RETRY + LAST_STEP}, "compiled", ["ub-at-risk"]),
        ({"status": 0, "has_binary": True}, "compiled", []),
        ({"output": NO_HIVMC_A5 + OVERFLOW}, "compiled", []),
        ({"output": OVERFLOW + NO_HIVMC_A5}, "compiled", ["ub-at-risk"]),
        ({"output": NO_HIVMC + RETRY + FAILED + OVERFLOW}, "refused", ["ub-overflow"]),
        ({"output": NO_HIVMC + FAILED}, "refused", ["device-compile"]),
        ({"output": LAST_STEP}, "refused", ["device-compile"]),  # CANN has that step, and it failed
        ({"output": NO_HIVMC + LAST_STEP, "status": -11}, "refused", ["device-compile"]),
        ({"output": NO_HIVMC + LAST_STEP, "status": -9}, "not compiled", ["not-compiled"]),
        ({"output": NO_HIVMC}, "not compiled", ["not-compiled"]),
        ({"output": NO_VERSION + NO_HIVMC, "status": 0}, "compiled", []),  # ascendnpu-ir 1.1.0
        ({"output": NO_VERSION, "status": 0}, "not compiled", ["not-compiled"]),
        ({"output": NO_HIVMC, "status": 0}, "not compiled", ["not-compiled"]),
        ({"status": 0}, "not compiled", ["not-compiled"]),
        (
            {"output": "for the --target option: Cannot find option named 'Ascend310B4'!"},
            "not compiled",
            ["not-compiled"],
        ),
        ({"output": "sh: error: no such library", "status": 127}, "not compiled", ["not-compiled"]),
        ({"output": NO_HIVMC + LAST_STEP, "tool": "front end"}, "refused", ["device-compile"]),
    ],
)
def test_outcome(seen, outcome, codes):
    verdict = read(**seen)
    assert (verdict.outcome, [each.code for each in verdict.findings]) == (outcome, codes)


def test_an_error_with_no_place_says_more_than_the_crash_after_it():
    output = "<unknown>:0: error: strides must not be zero\nopt: Assertion `succeeded(verify())' failed.\nStack dump:\n"
    (found,) = read(output, -6, "triton-adapter-opt").findings
    assert (found.text, found.location.line) == ("triton-adapter-opt refuses this: strides must not be zero", 5)


def test_an_error_is_at_the_users_innermost_line():
    place = r'loc(callsite("/site/triton/standard.py":299:60 at callsite("h.py":2:4 at "k \C3\A9.py":7:50)))'
    (found,) = read(f"{FAILED}\n{place}: error: 'hfusion.cumsum' op is \x1b[1mbad\n").findings
    assert found.text == "bishengir-compile refuses this: 'hfusion.cumsum' op is [1mbad"
    assert [str(each) for each in (found.location, *found.location.callers())] == ["h.py:2", "k é.py:7"]


def buffer(kind, size, life, offsets, line, is_scratch=False):
    return {
        "buffer": f"%alloc = memref.alloc() : memref<{kind}, #hivm.address_space<ub>>",
        "extent": 8 * size,
        "is_tmpbuf": is_scratch,
        "life_time_in_ir": life,
        "offset": offsets,
        "source_location": rf'loc("k \C3\A9.py":{line}:0)',
    }


def test_the_buffers_at_the_peak():
    plan = [
        buffer("100xf32", 400, [1, 2], [0], 6),
        buffer("4x32xi1", 512, [3, 9], [0], 8),
        buffer("4x32xf32", 512, [3, 9], [0], 7),
        buffer("64xf16", 128, [4, 9], [512, 640], 8),
        buffer("8xf32", 32, [5, 5], [768], 9, is_scratch=True),
    ]
    (found,) = read(OVERFLOW, memory=[{"scope": "ub", "memory_info_array": plan}]).findings
    assert found.location.line == 7
    assert found.details == (
        "512 bytes: f32[4, 32], from line 7",
        "256 bytes: f16[64] in 2 buffers, from line 8",
        "32 bytes: f32[8], scratch of line 9",
    )


def test_the_whole_map_joins_buffers_that_are_reused_in_place():
    plan = [
        buffer("100xf32", 400, [1, 2], [0], 6),
        buffer("4x32xi1", 512, [3, 7], [0], 8),
        buffer("4x32xf32", 512, [5, 9], [0], 7),
        *[buffer("64xf16", 128, [4, 9], [512, 640], 8)] * 2,
    ]
    records = [{"scope": "ub", "memory_info_array": each} for each in (plan[:1], plan)]
    verdict = read(NO_HIVMC + LAST_STEP, memory=records)
    found = [(each.name, each.size, each.first, each.last, each.location.line) for each in verdict.allocations]
    assert found == [("f32[100]", 400, 1, 2, 6), ("f32[4, 32]", 512, 3, 9, 7), ("f16[64]", 256, 4, 9, 8)]
    assert Verdict.from_dict(json.loads(json.dumps(attrs.asdict(verdict)))) == verdict


def test_an_overflow_needs_no_map():
    (found,) = read(OVERFLOW, memory=[{"scope": "ub", "buffers": []}]).findings
    assert (found.location.line, found.details, "208800 bytes of UB" in found.text) == (5, (), True)
