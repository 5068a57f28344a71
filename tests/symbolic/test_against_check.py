"""Holds the prover to `check` on random kernels: what is proved never faults, and every counterexample does."""

import collections
import itertools
import random

import numpy as np
import pytest

import ascendcore
from ascendcore.backend import collecting
from ascendcore_symbolic import prove, size, tensor
from support import load_module

CODES = ["out-of-bounds", "race", "int-overflow"]
PROGRAMS, LENGTHS = range(1, 4), range(1, 7)


class RandomKernel:
    """Its accesses are often masked well, and else wrong in one of the ways that addresses go wrong."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.indent, self.scalars = [], 1, ["pid", "n"]
        self.emit("pid, lane = tl.program_id(0), tl.arange(0, 4)")
        self.block(0)
        self.source = "\n".join(["@triton.jit", "def kernel(x, ids, out, n):", *self.lines, ""])

    def emit(self, line):
        self.lines.append("    " * self.indent + line)

    def fill(self, *patterns, depth=0):
        """One of the patterns, with a scalar for each S, a tile for each T and a small number for each K."""
        makers = {"S": self.scalar, "T": self.tile, "K": lambda _: str(self.random.randint(1, 5))}
        return "".join(makers[c](depth + 1) if c in makers else c for c in self.random.choice(patterns))

    def scalar(self, depth):
        if depth > 2 or self.random.random() < 0.6:
            return self.random.choice(self.scalars + self.scalars[2:])
        return self.fill(
            "(S + K)", "(S - K)", "(S * S)", "(S // K)", "(S % K)", "(S % S)", "tl.minimum(S, S)", "(S ^ K)",
            "(S << 1)", "tl.sum(T, 0)", "tl.max(T, 0)", "tl.load(ids + K)", "(S * 2**30)", "tl.abs(S - K)",
            depth=depth,
        )  # fmt: skip

    def tile(self, depth):
        if depth > 2 or self.random.random() < 0.5:
            return self.fill("lane", "(pid * 4 + lane)", "(S * 4 + lane)", "(S + lane)", depth=depth)
        return self.fill(
            "(T + S)", "(T * K)", "(T - K)", "(T // K)", "(T % K)", "(T & K)", "(T >> 1)", "tl.where(T < S, T, K)",
            "tl.flip(T, 0)", "tl.cumsum(T, 0)", "tl.reshape(tl.trans(tl.reshape(T, (2, 2))), (4,))", "(T * 2**30)",
            "T.to(tl.int8).to(tl.int32)", "tl.maximum(T, S)", "(T.to(tl.int64) * 2**31).to(tl.int32)", "tl.sort(T)",
            depth=depth,
        )  # fmt: skip

    def access(self):
        self.emit(f"at = {self.fill('T')}")
        mask = self.fill(*["(at >= 0) & (at < 4 * n)"] * 5, "at < 4 * n", "(at >= 0) & (at <= 4 * n)", "T < S", "None")
        self.emit(
            self.fill(
                "tl.load(x + at, ?)", "tl.load(x + at, ?)", "tl.load(out + at, ?)", "tl.atomic_add(out + at, 1, ?)",
                "tl.store(out + at, 7, ?)", "tl.store(out + at, S, ?)", "tl.store(out + at, at, ?)",
            ).replace("?", mask)
        )  # fmt: skip

    def block(self, nesting):
        for _ in range(self.random.randint(1, 2)):
            if nesting == 2 or self.random.random() < 0.5:
                self.access()
            else:
                self.random.choice([self.branch, self.for_loop, self.for_loop, self.while_loop])(nesting + 1)

    def nested(self, head, nesting, names=(), tail=()):
        self.emit(head)
        self.indent += 1
        self.scalars += names
        self.block(nesting)
        del self.scalars[len(self.scalars) - len(names) :]
        for line in tail:
            self.emit(line)
        self.indent -= 1

    def branch(self, nesting):
        self.nested(self.fill("if S < S:", "if S % 2 == 0:", "if pid == 0:"), nesting)

    def for_loop(self, nesting):
        index, carried = f"i{len(self.lines)}", f"c{len(self.lines)}"
        self.emit(f"{carried} = {self.fill('S', 'K')}")
        change = self.fill(
            "? + K", "? + S", "? + !", "? * 2", "K - ?", "(? + 1) % K", "? + 2**30", "! * 2", "? // 2 + S"
        )
        bounds = self.fill("n", "pid, n, tl.num_programs(0)", "n, 0, -K", "0, K", "pid, n + K, K")
        tail = f"{carried} = {change.replace('?', carried).replace('!', index)}"
        self.nested(f"for {index} in range({bounds}):", nesting, (index, carried), [tail])
        self.scalars += [carried] * (nesting == 1)

    def while_loop(self, nesting):
        counter = f"w{len(self.lines)}"
        self.emit(f"{counter} = {self.fill('pid + 1', 'K')}")
        tail = f"{counter} {self.fill('+= K', '*= 2', '+= n')}"
        self.nested(f"while {counter} {self.fill('< n', '<= n + K')}:", nesting, (counter,), [tail])
        self.scalars += [counter] * (nesting == 1)


def arguments(n):
    return np.zeros(4 * n, np.int32), np.array([3, 0, -1, 9, 2, 1], np.int32), np.zeros(4 * n, np.int32), n


def faults(kernel, programs, n):
    """What `check` finds in one launch."""
    with ascendcore.use("check", warn=CODES), collecting() as findings:
        kernel[(programs,)](*arguments(n))
    return [each.diagnostic for each in findings if each.diagnostic.code in CODES]


def blamed(fault):
    """The lines of its accesses. A wrap is reported at the arithmetic."""
    return {each.line for each in (fault.related if fault.code == "int-overflow" else (fault.location, *fault.related))}


def hold_to_check(proof, runs):
    """`runs` has the faults for each of the sizes."""
    doubted = {verdict.location.line for verdict in proof.verdicts if verdict.answer != "proved"}
    for fault in itertools.chain(*runs.values()):
        assert blamed(fault) & doubted, f"proved, but {fault.render('error')}"
    for objection in (each for verdict in proof.verdicts for each in verdict.objections if each.answer == "refuted"):
        assert objection.diagnostic.code in {each.code for each in runs[tuple(objection.sizes.values())]}, proof
    if proof.answer == "refuted" and all(each.answer != "unproved" for v in proof.verdicts for each in v.objections):
        assert tuple(proof.sizes.values()) == min(sizes for sizes, found in runs.items() if found)


def one_launch(kernel, seed):
    choose = random.Random(seed).choice
    programs, n = choose(PROGRAMS), choose(LENGTHS)
    return prove(kernel, (programs,), *arguments(n)), {(): faults(kernel, programs, n)}


def all_sizes(kernel, _):
    programs, n = size("programs", PROGRAMS[0], PROGRAMS[-1]), size("n", LENGTHS[0], LENGTHS[-1])
    x, ids, out = (tensor(extent, dtype="int32") for extent in (4 * n, 6, 4 * n))
    runs = {sizes: faults(kernel, *sizes) for sizes in itertools.product(PROGRAMS, LENGTHS)}
    return prove(kernel, (programs,), x, ids, out, n), runs


@pytest.mark.parametrize(("attempt", "seeds"), [(one_launch, range(40)), (all_sizes, range(50, 60))])
def test_the_prover_agrees_with_check(attempt, seeds, tmp_path):
    answers = collections.Counter()
    for seed in seeds:
        source = RandomKernel(seed).source
        print(f"seed {seed}:\n{source}")
        proof, runs = attempt(load_module(tmp_path, source).kernel, seed)
        hold_to_check(proof, runs)
        answers[proof.answer] += 1
    assert min(answers["proved"], answers["refuted"]) >= len(seeds) // 5, answers
