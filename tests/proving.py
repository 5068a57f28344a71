"""What the tests of single proofs share."""

import numpy as np
import torch


def floats(*shape):
    return np.zeros(shape, np.float32)


def meta(*shape):
    return torch.empty(shape, device="meta")


def holds(proof):
    assert proof, proof


def objects(proof, code, *fragments, at=None):
    assert proof.answer == ("unproved" if code == "unproved" else "refuted"), proof
    assert proof.diagnostic.code == code, proof
    assert at is None or at in proof.diagnostic.location.source, proof
    for fragment in fragments:
        assert fragment in repr(proof)
