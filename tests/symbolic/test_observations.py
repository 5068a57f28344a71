"""No way of looking at a size or a `tensor` gives a false proof. The truth is what plain ints and real tensors do."""

import concurrent.futures
import dataclasses
import functools
import importlib
import pickle
import random
import sys
import threading
import types
import typing

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from ascendcore import KernelError, hookimpl
from ascendcore_symbolic import prove, size, tensor
from ascendcore_symbolic.prover import cases
from ascendcore_symbolic.sizes import Size, Trial
from authoring import installed
from proving import objects


@triton.jit
def fill(x, BLOCK: tl.constexpr):
    tl.store(x + tl.arange(0, BLOCK), 1.0)


def overrun_if(condition):
    fill[(1,)](ROOM, 2 if condition else 1)


ROOM = tensor(1)


def outcome(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return type(error)


def matched(n):
    match n:
        case int(16):
            return "sixteen"
        case bool():
            return "bool"


@functools.singledispatch
def dispatched(n):
    return 0


dispatched.register(int, lambda n: n)

FOLLOWED = """
str(n); repr(n); ascii(n); f"{n}"; f"{n:04x}"; f"{n!r:>3}"; "{}".format(n); "%d" % n; "%s" % n; "%r" % (n,); "%x" % n
str([n]); str({"n": n}); string.Template("$n").substitute(n=n); pprint.pformat(n); str(triton.Config({"B": n})); bin(n)
hex(n); chr(n); bytes(n); "a" * n; [0] * n; len(range(n)); n in range(16, 17); list(range(99))[n]
"abc" * 9 > "abc"[:n - 14]; isinstance(n, int) and n; isinstance(n, numbers.Integral) and n; isinstance(n, bool) or n
n.__class__ is int and n; matched(n); dispatched(n); hash(n); {16: 1}.get(n); n in {16}; n in (3, 16); len({n, 16})
[3, 16].count(n); (n == 16) is True; type(n > 15) is bool and n; ~(n > 15); -(n > 15); str(n == 16); (n > 15) & (n < 17)
(n > 15) + (n > 16); pickle.loads(pickle.dumps(n)); copy.copy(n); copy.deepcopy([n]); json.dumps(int(n))
struct.pack("i", n); array.array("i", [n]); n.real; n.imag + n; n.numerator // n.denominator; n.conjugate()
n.as_integer_ratio(); n.bit_length(); n.bit_count(); n.to_bytes(2, "big"); sys.getsizeof(n) > 0 and n; int(n); float(n)
complex(n); bool(n - 16); operator.index(n); ctypes.c_int8(n * 9).value; math.floor(n); math.ceil(n / 3); math.trunc(n)
math.log2(n); math.isqrt(n); math.gcd(n, 16); math.comb(n, 2); math.prod([n, n]); round(n); round(n, 1)
round(n - 1, -1); round(n * 10 - 5, -2); divmod(n, -3); divmod(99, n); pow(n, 2, 7); n**-1; 2 ** (n - 16); n**70
n << 70; 1 << (n - 16); 5 // (n - 16); 5 % (n - 16); min(n, 16); sorted([n, 15, 17]); sum([n, 1])
bisect.bisect([15, 16], n); n * fractions.Fraction(1, 3); n + decimal.Decimal("0.5"); n * 1j; n == 16.0; n == "16"
fractions.Fraction(n, 4); int(np.int8(n) * np.int8(8)); int(n * np.uint8(16)); int(np.uint8(16) * n)
int(np.int64(3) * n); int(np.prod((n, 2))); np.arange(n).size; (np.arange(3) * n).tolist(); np.zeros(n).shape
int(np.minimum(n, 16)); torch.Size([n]); torch.arange(30)[:n].numel()
bool(n == torch.tensor(16)); bool(torch.tensor(16) != n); n in list(torch.tensor([3, 16])); int(n * torch.tensor(2))
bool(n > torch.tensor(15))
"""
NOT_FOLLOWED = """
type(n) is int and n; type(n) == int and n; (type(n) is int) * n; {int: 1}.get(type(n), 0) * n
type(n).__name__ + str(n); id(n) == id(16); operator.is_(n, 16); json.dumps(n); marshal.dumps(n); decimal.Decimal(n)
int.__add__(n, 1); hasattr(n, "item") or n; pickle.dumps(n); np.array([n]).dtype.kind == "i" and n
np.isscalar(n) * type(np.prod(n)).__name__; float(np.log2(n)); torch.tensor(n).item()
"""


MODULES = """
array bisect copy ctypes decimal fractions json marshal math numbers operator pickle pprint string struct sys
""".split()


def observer(parameters, text):
    """A function that gives the value of `text`, or the type of its exception."""
    scope = {name: importlib.import_module(name) for name in MODULES} | globals()
    return functools.partial(outcome, eval(f"lambda {parameters}: {text}", scope))


def listed(text):
    return [each.strip() for line in text.splitlines() for each in line.split(";") if each.strip()]


@pytest.mark.parametrize("text", listed(FOLLOWED) + listed(NOT_FOLLOWED))
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_launch_that_depends_on_an_observation(text):
    observe = observer("n", text)
    special = observe(16)
    smallest = next(n for n in range(14, 18) if observe(n) == special)
    proof = prove(lambda n: overrun_if(observe(n) == special), None, size("n", 14, 17))
    assert special is not NameError
    if text in listed(FOLLOWED):
        assert (proof.answer, proof.sizes.get("n", 14)) == ("refuted", smallest), proof
    else:
        assert proof.answer != "proved"


def launches_by_type(n):
    overrun_if(type(n) is int and n == 12345)


@dataclasses.dataclass(frozen=True, slots=True)
class Layer:
    n: object

    def forward(self):
        launches_by_type(self.n)


def closure_over(n):
    return lambda: launches_by_type(n)


N = size("n", 1, 10**9)


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (launches_by_type, [N]),
        (lambda: launches_by_type(N), []),
        (closure_over(N), []),
        (lambda n=N: launches_by_type(n), []),
        (functools.partial(launches_by_type, N + 1), []),
        (Layer(N).forward, []),
        (lambda options: launches_by_type(options.sizes["n"][0]), [types.SimpleNamespace(sizes={"n": [N]})]),
        (lambda x: launches_by_type(x.shape[0]), [tensor(N)]),
        (lambda: launches_by_type(size("n", 1, 10**9)), []),
    ],
)
def test_a_branch_on_the_type_is_found_whatever_the_value(function, args):
    objects(prove(function, None, *args), "unproved", "another path with plain ints", at="type(n) is int")


def test_a_comparison_that_is_passed_in():
    assert prove(lambda flag: overrun_if(flag is True), None, N == 12345).answer == "unproved"
    assert prove(overrun_if, None, N == 12345).sizes == {"n": 12345}
    assert prove(lambda number: overrun_if(number >= 0), None, ~(N > 3))


def test_the_inverse_of_a_comparison():
    assert prove(lambda n: overrun_if(~(n > 3) >= 0), None, N)
    for assume in (~(N > 3), ~((N > 3) | (N < 0)), ~(N > 3) & ~(N < 2), ~(N > 3) | (N < 0), ~~(N <= 3)):
        assert prove(lambda n: overrun_if(n > 3), None, N, assume=assume)
        assert prove(lambda n: overrun_if(n > 2), None, N, assume=assume).sizes == {"n": 3}


def test_text_of_a_wide_range_is_unproved_and_our_own_messages_split_nothing(monkeypatch):
    monkeypatch.setattr(cases, "MAX_CASES", 8)

    def launch(n):
        overrun_if(f"{n}" == "12345")

    objects(prove(launch, None, N), "unproved", "the text of n makes more than 8 cases", at="12345")
    proof = prove(lambda n: fill[(n,)](ROOM, 1), None, N)
    objects(proof, "grid-limit", "(65536, 1, 1)")


def test_a_torch_scalar_and_a_wide_range(monkeypatch):
    monkeypatch.setattr(cases, "MAX_CASES", 8)
    objects(prove(lambda n: overrun_if(n == torch.tensor(777)), None, N), "unproved", "a Tensor on n", at="777")
    assert prove(lambda n: overrun_if(n in (None, "auto", Shape(1), object(), tl.int32)), None, N)


@pytest.mark.parametrize("observe", [str, pickle.dumps, lambda n: isinstance(n, int) and n, lambda n: outcome(int, n)])
def test_a_size_that_another_thread_reads(observe):
    def launch(n):
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            overrun_if(pool.submit(observe, n).result() == observe(777))

    objects(prove(launch, None, N), "unproved", "another thread")


def test_a_launch_in_another_thread():
    def launch():
        overrun_if(False)
        (thread := threading.Thread(target=outcome, args=(overrun_if, True))).start()
        thread.join()

    objects(prove(launch, None), "unproved", "another thread")


@pytest.mark.parametrize("name", ["ascendcore_numpy.kernels", "profile"])
def test_a_function_in_a_plugins_package_or_named_like_a_standard_module(name, monkeypatch):
    monkeypatch.setitem(sys.modules, name, module := types.ModuleType(name))
    vars(module).update(__file__=__file__, overrun_if=overrun_if)
    for test in ("str(n) == '16'", "isinstance(n, int) and n == 16"):
        assert prove(eval(f"lambda n: overrun_if({test})", vars(module)), None, size("n", 8, 24)).sizes == {"n": 16}


def test_the_text_that_a_hook_makes_splits_nothing():
    with installed(ascendcore_launching=hookimpl(lambda launch: str(launch.grid) and None, tryfirst=True)):
        assert prove(lambda n: nothing[(n,)](), None, size("n", 1, 60_000))


@triton.jit
def nothing():
    pass


class Shape(typing.NamedTuple):
    n: object


@triton.constexpr_function
def innermost(holder):
    parts = holder.values() if isinstance(holder, dict) else holder if isinstance(holder, tuple) else None
    return innermost(*parts) if parts else innermost(holder.n) if hasattr(holder, "n") else holder


@pytest.mark.parametrize("hold", [lambda n: ((n,),), Shape, lambda n: ({"n": n},), lambda n: Layer(Shape(n))])
def test_a_size_deep_in_a_constexpr(hold):
    @triton.jit
    def kernel(x, HOLDER: tl.constexpr):
        if isinstance(innermost(HOLDER), int):
            tl.store(x + tl.arange(0, innermost(HOLDER)), 1.0)

    n = size("n", 8, 12)
    assert prove(kernel, (1,), tensor(10), hold(n)).sizes == {"n": 11}
    assert prove(kernel, (1,), tensor(n), hold(n))


def test_a_size_that_a_kernel_reads_from_a_global():
    @triton.jit
    def kernel(x):
        if isinstance(N, int):
            tl.store(x + 1, 1.0)

    with pytest.raises(KernelError, match="not an argument of its own"):
        prove(kernel, (1,), ROOM)


def test_caches_and_random_seeds_do_not_stop_a_proof():
    @triton.jit
    def noise(x, seed):
        tl.store(x, tl.rand(seed, 0))

    @functools.cache
    def block(is_large):
        return 1

    def launch(x, n, seen={}):  # noqa: B006
        assert isinstance(n, int)
        if x.dtype not in seen:
            seen[x.dtype] = block(n > 100)
        fill[(1,)](x, seen[x.dtype])
        noise[(1,)](x, random.getrandbits(30))

    assert prove(launch, None, tensor(N), N)


OF_A_TENSOR = """
isinstance(x, torch.Tensor); torch.is_tensor(x); type(x) is torch.Tensor; hasattr(x, "data_ptr")
getattr(x, "is_cpu", False); x.dtype == torch.float32; {torch.float32: 1}.get(x.dtype); isinstance(x.shape, torch.Size)
x.shape.numel(); len(x); str(x); bool(x); bool(x == 1); bool(x != 0); x.item(); float(x); x[0].item(); list(x)
(x + 1).numel(); np.asarray(x).ndim; torch.exp(x).numel(); x.numel(); x.dim(); x.stride(); x.is_contiguous()
x.view(-1, 1).shape; x.element_size(); torch.empty_like(x).stride()
"""


@pytest.mark.parametrize("text", listed(OF_A_TENSOR))
def test_a_launch_that_depends_on_a_tensor(text):
    observe = observer("x", text)
    special = observe(torch.ones(1))
    assert prove(lambda x: overrun_if(observe(x) == special), None, tensor(size("n", 1, 2))).answer != "proved"


def test_a_tensor_is_of_the_library_of_its_dtype():
    assert prove(lambda x: overrun_if(x.dtype != torch.float16), None, tensor(N, dtype=torch.float16))
    assert prove(lambda x: overrun_if(not isinstance(x, np.ndarray)), None, tensor(N, dtype=np.float16))


def test_a_write_to_a_tensor_with_values():
    def launch(ids):
        ids[0] = 99
        overrun_if(False)

    objects(prove(launch, None, tensor(N, dtype="int32", values=(0, 9))), "unproved", at="ids[0] = 99")


BINARY = "+ - * // % & | ^ << >> < <= == != > >= and or".split()
UNARY = """
-{}; ~{}; abs({}); (not {}); round({}, -1); (+{}).bit_length(); len(str({})); min({}, 5); {}**2; divmod({}, 3)[1]
isinstance({}, bool); ({} is True); int({} / 2); hash({}); triton.cdiv({}, 4); triton.next_power_of_2({})
"""


def expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "a", "b", f"int({rng.randint(-3, 9)})"])
    if rng.random() < 0.4:
        return f"({rng.choice(listed(UNARY)).format(expression(rng, depth - 1))})"
    lhs, symbol, rhs = expression(rng, depth - 1), rng.choice(BINARY), expression(rng, rng.randrange(depth))
    return f"({lhs} {symbol} {f'({rhs} % 80 - 2)' if symbol == '<<' else rhs})"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_random_expressions_have_the_value_and_type_that_ints_give():
    rng, a, b = random.Random(0), size("a", -50, 2**62), size("b", -9, 9)
    for _ in range(250):
        text, x, y = expression(rng, 4), rng.choice([rng.randint(-50, 50), 2**62]), rng.randint(-9, 9)
        function = eval(f"lambda a, b: {text}")
        with Trial({a.term: x, b.term: y}).running():
            got = outcome(function, a, b)
            got = got.item() if isinstance(got, Size) else got
        assert repr(got) == repr(outcome(function, x, y)), (text, x, y)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_random_launching_functions_get_the_answer_that_enumeration_gives():
    rng, points = random.Random(1), [(x, y) for x in range(-1, 4) for y in range(3)]
    for _ in range(12):
        text = expression(rng, 3)
        observe = observer("a, b", text)
        special = observe(*rng.choice(points)) if rng.random() < 0.7 else 77
        failing = [point for point in points if observe(*point) == special]
        proof = prove(lambda a, b: overrun_if(observe(a, b) == special), None, size("a", -1, 3), size("b", 0, 2))  # noqa: B023
        assert proof.answer == ("refuted" if failing else "proved"), text
        assert not failing or (proof.sizes.get("a", -1), proof.sizes.get("b", 0)) == failing[0], text
