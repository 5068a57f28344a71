"""Proves the kernels of speed.py for all sizes in a range, and refutes each with one of its masks taken away.

ascendcore run benchmarks/proofs.py [--limit SECONDS]
"""

import argparse
import ast
import importlib.util
import inspect
import pathlib
import sys
import tempfile
import time

import speed
import triton

from ascendcore_symbolic import prove, size, tensor


def add(kernel):
    n = size("n", 1, 65535 * 1024)
    return prove(kernel, (triton.cdiv(n, 1024),), tensor(n), tensor(n), tensor(n), n, BLOCK=1024)


def softmax(kernel):
    rows, n, stride = size("rows", 1, 65535), size("n", 1, 1024), size("stride", 1, 2**15)
    x, out = (tensor(rows, n, strides=(stride, 1)) for _ in range(2))
    return prove(kernel, (rows,), x, out, stride, n, BLOCK=1024, assume=stride >= n)


def rms_norm(kernel):
    rows, n = size("rows", 1, 2**20), size("n", 1, 1024)
    x, weight, out = (tensor(*shape, dtype="float16") for shape in ((rows, n), (n,), (rows, n)))
    return prove(kernel, (48,), x, weight, out, rows, n, 1e-6, BLOCK=1024)


def matmul(kernel):
    m, n, k = (size(name, 1, 2**14) for name in "MNK")
    grid = triton.cdiv(m, 128), triton.cdiv(n, 128)
    return prove(kernel, grid, tensor(m, k), tensor(k, n), tensor(m, n), m, n, k, BM=128, BN=128, BK=64)


CLAIMS = add, softmax, rms_norm, matmul


def _without_a_mask(source):
    """The source with each mask gone in turn, and then with each half of one that has two."""
    for number, _ in enumerate(masked := _masked_calls(ast.parse(source))):
        mask = next(each.value for each in masked[number].keywords if each.arg == "mask")
        for kept in (None, mask.left, mask.right) if isinstance(mask, ast.BinOp) else (None,):
            call = _masked_calls(tree := ast.parse(source))[number]
            call.keywords = [ast.keyword("mask", kept)] if kept else []
            yield ast.unparse(tree)


def _masked_calls(tree):
    return [node for node in ast.walk(tree) if any(each.arg == "mask" for each in getattr(node, "keywords", ()))]


def mutants(kernel, folder):
    for number, source in enumerate(_without_a_mask(inspect.getsource(kernel.fn))):
        path = pathlib.Path(folder, f"{kernel.__name__}_{number}.py")
        path.write_text(f"import triton\nimport triton.language as tl\n{source}\n", encoding="utf-8")
        spec = importlib.util.spec_from_file_location(path.stem, path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        yield getattr(module, kernel.__name__)


def timed(claim, kernel):
    start = time.perf_counter()
    return claim(kernel), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--limit", type=float, default=2.0, help="fail if a proof takes more seconds than this")
    limit, is_met = parser.parse_args().limit, True
    for claim in CLAIMS:
        kernel = getattr(speed, f"{claim.__name__}_kernel")
        proof, seconds = timed(claim, kernel)
        with tempfile.TemporaryDirectory() as folder:
            others = [timed(claim, mutant) for mutant in mutants(kernel, folder)]
        refuted, slowest = sum(each.answer == "refuted" for each, _ in others), max(taken for _, taken in others)
        print(
            f"{claim.__name__:9} {proof.answer} in {seconds:5.2f} s;",
            f"{refuted} of {len(others)} refuted without a mask, the slowest in {slowest:5.2f} s",
            flush=True,
        )
        is_met = is_met and proof and seconds <= limit and refuted == len(others)
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
