"""A kernel is never reused after a change to anything that it read, and is reused otherwise."""

import dataclasses
import decimal
import enum
import functools
import math
import operator
import os
import re
import types
import typing

import asc
import attrs
import numpy as np
import pypto
import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

from ascendcore import hookimpl
from authoring import installed
from support import load_module

STATE = types.SimpleNamespace(value=1)


def helper():
    return STATE.value


class Reader:
    def method(self):
        return STATE.value

    @property
    def computed(self):
        return STATE.value

    @classmethod
    def of_class(cls):
        return STATE.value

    def __getitem__(self, key):
        return STATE.value

    def __getattr__(self, name):
        if name != "dynamic":
            raise AttributeError(name)
        return STATE.value


class Indexed(type):
    def __getitem__(cls, key):
        return STATE.value


class Called(type):
    def __call__(cls):
        return STATE.value


class Registry(metaclass=Indexed): ...


@dataclasses.dataclass
class Factory(metaclass=Called): ...


class Generic:
    def __class_getitem__(cls, key):
        return STATE.value


class Mode(enum.Enum):
    FAST = 1


dispatched = functools.singledispatch(lambda _: STATE.value)
CLASSES = [Generic]
READER = Reader()
LAMBDA = lambda: STATE.value  # noqa: E731
PARTIAL = functools.partial(getattr, STATE, "value")
GETTER = operator.attrgetter("value")
ARRAY = np.ones(2, np.int64)

READS = {
    "helper": "helper()",
    "lambda": "LAMBDA()",
    "method": "READER.method()",
    "property": "READER.computed",
    "class method": "Reader.of_class()",
    "item": "READER[0]",
    "__getattr__": "READER.dynamic",
    "getattr": "getattr(STATE, 'value')",
    "vars": "vars(STATE)['value']",
    "partial": "PARTIAL()",
    "attrgetter": "GETTER(STATE)",
    "callback": "next(map(operator.call, [helper]))",
    "environment": "int(os.environ['ASCENDCORE_TEST_VALUE'])",
    "array": "int(ARRAY[1])",
    "singledispatch": "dispatched(0)",
    "item of a metaclass": "Registry[0]",
    "call of a metaclass": "Factory()",
    "item of a class": "Generic[0]",
    "class in a list": "CLASSES[0][0]",
    "enum member": "Mode.FAST.factor",
    "enum member by name": "Mode['FAST'].factor",
}

KERNELS = {
    "triton": "@triton.jit\ndef kernel(out):\n    tl.store(out, {})\nlaunch = kernel[(1,)]",
    "asc": """@asc.jit
def kernel(out: asc.GlobalAddress):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(out)
    tensor.set_value(0, {})
launch = kernel[1]""",
    "pypto": "@pypto.frontend.jit\ndef launch(out):\n    out.fill_({})",
}


@pytest.mark.parametrize("dialect", KERNELS)
@pytest.mark.parametrize("read", READS)
def test_whatever_way_a_value_is_read(read, dialect, tmp_path, monkeypatch):
    (path := tmp_path / "kernel.py").write_text(KERNELS[dialect].format(READS[read]))
    names = {**globals(), "asc": asc, "os": os}
    exec(compile(path.read_text(), path, "exec"), names)
    for value in (1, 1, 2, 3, 1):
        STATE.value = ARRAY[1] = Mode.FAST.factor = value
        monkeypatch.setenv("ASCENDCORE_TEST_VALUE", str(value))
        names["launch"](out := np.zeros(1, np.int32))
        assert out[0] == value


@dataclasses.dataclass(frozen=True)
class Frozen:
    value: object


@dataclasses.dataclass(frozen=True)
class Uncompared:
    value: object = dataclasses.field(compare=False)


@attrs.frozen
class Slotted:
    value: object


class Named(typing.NamedTuple):
    value: object


class AlwaysEqual:
    def __init__(self, value):
        self.value = value

    def __eq__(self, other):
        return True

    def __hash__(self):
        return 0


class One(enum.IntEnum):
    ONE = 1


@triton.constexpr_function
def code_of(holder):
    return sum(map(ord, repr(holder.value)))


@triton.jit
def tell(out, HOLDER: tl.constexpr):
    tl.store(out, code_of(HOLDER))


@pytest.mark.parametrize("holder", [Frozen, Uncompared, Slotted, Named, AlwaysEqual])
def test_constexprs_that_are_equal_and_not_the_same(holder):
    values = [1, 1.0, True, One.ONE, np.int8(1), 0.0, -0.0, (1,), (1.0,), decimal.Decimal("1"), decimal.Decimal("1.0")]
    for value in values * 2:
        tell[(1,)](out := np.zeros(1, np.int32), holder(value))
        assert out[0] == sum(map(ord, repr(value))), value


def test_the_sign_of_a_zero_constexpr():
    @triton.jit
    def kernel(out, ZERO: tl.constexpr):
        tl.store(out, ZERO)

    for zero in (0.0, -0.0, 0.0):
        kernel[(1,)](out := np.ones(1, np.float32), zero)
        assert math.copysign(1, out[0]) == math.copysign(1, zero)


def test_the_sign_of_a_zero_that_a_branch_chooses():
    @triton.jit
    def kernel(out):
        tl.store(out + tl.program_id(0), 0.0 if tl.program_id(0) == 0 else -0.0)

    kernel[(2,)](out := np.ones(2, np.float32))
    assert np.signbit(out).tolist() == [False, True]


def test_a_bound_method_whose_object_is_new_or_has_changed():
    class Layer:
        def __init__(self, factor):
            self.factor = factor

        def forward(self, x):
            return x * self.factor

    @pypto.frontend.jit
    def apply(x, out, f):
        out[:] = f(x)

    def result(layer):
        apply(np.ones(8, "f4"), out := np.zeros(8, "f4"), layer.forward)
        return out[0]

    assert [result(Layer(factor)) for factor in (1.0, 2.0, 3.0)] == [1, 2, 3]
    layer = Layer(4.0)
    assert result(layer) == 4
    layer.factor = 5.0
    assert result(layer) == 5


def test_a_kernel_is_kept_while_nothing_changes():
    kernels = []

    @triton.jit
    def kernel(out, HOLDER: tl.constexpr):
        tl.store(out, HOLDER.value + helper() + READER.computed)

    with installed(ascendcore_launching=hookimpl(lambda kernel: kernels.append(kernel))):  # noqa: PLW0108
        for _ in range(3):
            kernel[(1,)](np.zeros(1, np.int32), Frozen(2))
    assert len(kernels) == 3
    assert len(set(kernels)) == 1


def results(kernel, *args, launches=1):
    outs = [np.zeros(1, np.int32) for _ in range(launches)]
    for out in outs:
        kernel(out, *args)
    return [out.item() for out in outs]


def test_an_attribute_of_an_enum_member_that_is_an_argument():
    @triton.jit
    def kernel(out, MODE: tl.constexpr):
        tl.store(out, MODE.factor)

    for Mode.FAST.factor in (1, 2):
        assert results(kernel[(1,)], Mode.FAST) == [Mode.FAST.factor]


def test_a_function_that_is_changed_in_place():
    def digits(ones=1, *, tens=1):
        return ones + 10 * tens

    def negated(ones=1, *, tens=1):
        return -ones - 10 * tens

    @dataclasses.dataclass
    class Record:
        hundreds: int = 0

    @pypto.frontend.jit
    def kernel(out):
        out.fill_(digits() + 100 * Record().hundreds)

    assert results(kernel) == [11]
    digits.__defaults__ = (2,)
    assert results(kernel) == [12]
    digits.__kwdefaults__["tens"] = 3
    assert results(kernel) == [32]
    digits.__code__ = negated.__code__
    assert results(kernel) == [-32]
    Record.__init__.__defaults__ = (1,)
    assert results(kernel) == [68]


def test_what_the_meaning_of_a_custom_op_reads():
    @al.register_custom_op
    class stale:
        core, pipe, mode = al.CORE.VECTOR, al.PIPE.PIPE_V, al.MODE.SIMD

    @triton.jit
    def kernel(out):
        one = tl.full((), 1, tl.int32)
        tl.store(out, al.custom("stale", one, out=one))

    def reads_when_called(x, out):
        return x * STATE.value

    @triton.jit
    def first(x, out):
        return x

    @triton.jit
    def second(x, out):
        return x * 2

    for choose in (lambda: reads_when_called, lambda: (first, second)[STATE.value - 1]):
        with installed(ascendcore_custom_op=hookimpl(choose)):
            for STATE.value in (1, 2, 1):
                assert results(kernel[(1,)]) == [STATE.value]


EFFECTS = """
import itertools, pypto
QUEUE, LOG, COUNTER, N = [1, 2, 3, 4], [], itertools.count(1), 0
class Holder: n = 0
def bump():
    global N
    N += 1
def counted():
    global N
    N += 1
    return N
drawn = lambda: next(COUNTER)
@pypto.frontend.jit
def kernel(out):
    {}
"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("out.fill_(QUEUE.pop(0))", [1, 2, 3, 4]),
        ("LOG.append(0); out.fill_(len(LOG))", [1, 2, 3, 4]),
        ("n = len(LOG); LOG.append(0); out.fill_(n)", [0, 1, 2, 3]),
        ("QUEUE.pop(0); out.fill_(sum(QUEUE))", [9, 7, 4, 0]),
        ("LOG.append(n := len(LOG)); out.fill_(n)", [0, 1, 2, 3]),
        ("Holder.n += 1; out.fill_(Holder.n)", [1, 2, 3, 4]),
        ("out.fill_(counted())", [1, 2, 3, 4]),
        ("out.fill_(10 * drawn() + drawn())", [12, 34, 56, 78]),
        ("bump(); out.fill_(N)", [1, 2, 3, 4]),
        ("n = N; bump(); out.fill_(n)", [0, 1, 2, 3]),
        ("n = drawn(); out.fill_(n * QUEUE[0])", [1, 2, 3, 4]),
    ],
)
def test_side_effects_happen_once_in_each_launch(body, expected, tmp_path):
    assert results(load_module(tmp_path, EFFECTS.format(body)).kernel, launches=4) == expected


@pytest.mark.parametrize("dialect", KERNELS)
def test_a_kernel_that_only_adds_to_a_dict_is_built_once(dialect, tmp_path):
    source = re.sub(r"(def .*\n)", r"\1    LOG.setdefault(len(LOG))\n", KERNELS[dialect].format(1))
    module = load_module(tmp_path, f"import asc, pypto\nLOG = {{}}\n{source}")
    assert results(module.launch, launches=3) == [1, 1, 1]
    assert len(module.LOG) == 1
