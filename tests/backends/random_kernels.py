"""Writes random kernels. Each program stores to rows of its own, so that no result depends on their order."""

import contextlib
import random

import numpy as np

INTS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
PROGRAMS = 5
SOURCE_SIZE = 400
EDGES = [0, 1, -1, 2, 3, 7, 31, 32, 64, 127, -128, 255, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63)]


class RandomKernel:
    """Exact results flow anywhere. Those that backends may round differently go straight to `inexact`."""

    def __init__(self, seed, *, scoped=False):
        self.random = random.Random(seed)
        self.cores = random.Random(seed) if scoped else None
        self.rows, self.columns = self.random.choice([(1, 8), (3, 5), (4, 16), (7, 1), (2, 67), (6, 6), (7, 33)])
        self.size = self.rows * self.columns
        self.lines, self.indent, self.nesting, self.count = [], 1, 0, 0
        self.tiles = {}
        self.slots = {"ints": 0, "floats": 0, "inexact": 0}
        self.emit("pid = tl.program_id(0)")
        self.emit(f"r, c = tl.arange(0, {self.rows})[:, None], tl.arange(0, {self.columns})[None, :]")
        self.emit(f"own = (pid * {self.rows} + r) * {self.columns} + c")
        for _ in range(3):
            self.load()
        self.block(12)
        for name, dtype in self.tiles.items():
            self.output("ints" if dtype in INTS else "floats", name)
        if scoped:  # scopes alone would not split the kernel
            self.emit("al.sync_block_all('all', 0)")

    @property
    def source(self):
        return "\n".join(["@triton.jit", "def kernel(whole, real, ints, floats, inexact, spare, n):", *self.lines, ""])

    def arguments(self, seed):
        rng = np.random.default_rng(seed)
        whole = np.where(
            rng.random(SOURCE_SIZE) < 0.3, rng.choice(EDGES, SOURCE_SIZE), rng.integers(-9, 99, SOURCE_SIZE)
        )
        real = rng.normal(0, 8, SOURCE_SIZE).astype(np.float32)
        real[rng.integers(0, SOURCE_SIZE, 12)] = [0, np.inf, -np.inf, np.nan, 1e30, 1e-41] * 2
        sizes = {name: max(1, count) * PROGRAMS * self.size for name, count in self.slots.items()}
        outputs = np.zeros(sizes["ints"], np.int64), np.zeros(sizes["floats"]), np.zeros(sizes["inexact"], np.float32)
        return whole[40:], real, *outputs, np.zeros(PROGRAMS * 1024, np.float32), int(rng.integers(0, 9))

    def emit(self, line):
        self.lines.append("    " * self.indent + line)

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def define(self, dtype, expression):
        name = self.fresh("v")
        self.emit(f"{name} = tl.broadcast(({expression}).to(tl.{dtype}), own)[0]")
        self.tiles[name] = dtype

    def output(self, where, expression):
        self.emit(f"tl.store({where} + {self.slots[where] * PROGRAMS * self.size} + own, {expression})")
        self.slots[where] += 1

    def pick(self, *choices):
        return self.random.choice(choices)

    def tile(self, dtype):
        return f"{self.pick(*self.tiles)}.to(tl.{dtype})"

    def scalar(self):
        return self.pick("pid", "n", "(pid % 2)", "(n - pid)", "(pid * 3)", "0", "1", "2", "5", "(-1)")

    def index(self):
        """Mostly affine, sometimes with rows that are not, and sometimes wrapping."""
        row = self.pick("r", "r", "r", "(r % 2)", "r.to(tl.int64)", "(r * r)", "tl.trans(tl.trans(r) + 1)")
        column = self.pick(
            "c", "c", "c", "((c + pid) % (n * 20))", "(c << 1)", "(c // 2)", "(c + 120).to(tl.int8)", "(9 - c)"
        )
        stride = self.pick(self.scalar(), str(self.columns), "17", str(2**30))
        return f"({row} * {stride} + {column} * {self.pick('1', '1', self.scalar())} + {self.scalar()})"

    def mask(self):
        def conjunct():
            side = self.pick("r", "c", "c", "c * 3", "2 - c", "r + c", "c + 2147483645", "c.to(tl.uint32) - 2", "pid")
            bound = self.pick(self.scalar(), self.scalar(), "n.to(tl.int64)", "r", self.tile("int8"))
            return f"({side} {self.pick('<', '<', '<=', '>', '>=', '!=')} {bound})"

        return " & ".join(conjunct() for _ in range(self.pick(1, 1, 2, 3)))

    def load(self):
        source, dtype = self.pick(("whole", self.pick(*INTS)), ("real", self.pick(*FLOATS)))
        masked = self.pick("", ", {}", ", {}, 3", ", {}, pid", ", {}, c").format(self.mask() if self.tiles else "c < n")
        self.define(dtype, f"tl.load({source} + {self.index()}{masked})")

    def round_trip(self):
        """Stores to this program's part of `spare`, maybe twice to one place, and reads it back."""
        row, column = (
            self.pick("r * 70", "r * 2", "(r % 2) * 70", "(6 - r) * 70"),
            self.pick("c", "c", "c * 0", "(66 - c)"),
        )
        masked = self.pick("", f", {self.mask()}")
        self.emit(f"tl.store(spare + pid * 1024 + {row} + {column}, {self.tile('float32')}{masked})")
        self.define("float32", "tl.load(spare + pid * 1024 + r * 70 + c)")

    def arithmetic(self):
        dtype = self.pick(*INTS, *FLOATS)
        a, b = self.tile(dtype), self.tile(dtype)
        symbols = ["+", "-", "*", "%", "<", "==", ">="] + (
            ["//", "&", "|", "^", "<<", ">>"] if dtype in INTS else ["/"]
        )
        forms = [f"{a} {symbol} {b}" for symbol in symbols]
        forms += [f"tl.abs({a})", f"-{a}", f"tl.where({self.mask()}, {a}, {b})", f"{a} * 3", f"{a} + pid"]
        # Adding 0 hides which zero was chosen, which is left open.
        forms += [f"tl.minimum({a}, {b}) + 0", f"tl.maximum({a}, {b}, tl.PropagateNan.ALL) + 0"]
        forms += [f"~{a}"] if dtype in INTS else [f"tl.floor({a})", f"tl.sqrt({a})"]
        self.define(self.pick(dtype, dtype, *INTS, *FLOATS), self.pick(*forms))

    def rearrange(self):
        dtype, rows, columns = self.pick(*INTS, *FLOATS), self.rows, self.columns
        a, b, axis = self.tile(dtype), self.tile(dtype), self.pick(0, 1)
        line = f"al.extract_slice({b}, ({self.scalar()}, 0), (1, {columns}), (1, 1))"
        part = f"al.extract_slice({b}, (0, {self.scalar()}), (1, 2), (1, {self.pick(0, 1, 2)}))"
        forms = [
            f"tl.reshape(tl.trans({a}), {rows}, {columns})",
            f"al.flip({a}, {axis})",
            f"tl.max({a}, {axis}, keep_dims=True) + 0",
            f"tl.argmin({a}, {axis}, keep_dims=True)",
            f"tl.sum({self.tile('int32')}, {axis}, keep_dims=True)",
            f"al.get_element({a}, ({self.scalar()}, {self.scalar()}))",
            line,
            f"al.insert_slice({a}, {line}, ({self.scalar()}, 0), (1, {columns}), (1, 1))",
            f"al.insert_slice({a}, {part}, (0, {self.scalar()}), (1, 2), (1, {self.pick(0, 1, 3)}))",
            f"tl.dot({self.tile('int8')}, tl.dot(tl.trans({self.tile('int8')}), {self.tile('int8')}).to(tl.int8))",
        ]
        self.define(dtype, self.pick(*forms))

    def inexact(self):
        x = f"tl.clamp({self.tile('float32')}, -4.0, 4.0)"
        functions = [f"tl.{name}({x})" for name in ("exp", "exp2", "sin", "cos", "erf", "sigmoid", "log", "rsqrt")]
        self.output("inexact", self.pick(*functions, f"tl.sum({x}, 1, keep_dims=True)", f"tl.sum({x})"))

    def control(self):
        if self.nesting > 1:
            return
        kind, counter, walker = self.pick("if", "for", "while"), self.fresh("i"), self.fresh("p")
        self.emit(f"{walker} = {self.pick('real + ', '')}{self.index()}")
        is_pointer = "real" in self.lines[-1]

        def step():
            self.emit(f"{walker} {self.pick('+=', '-=')} {self.scalar()}")
            self.define("float32", f"tl.load({'' if is_pointer else 'real + '}{walker}, {self.mask()})")

        if kind == "if":
            self.region(f"if {self.pick('pid', 'n')} > {self.scalar()}:", step)
            self.region("else:", lambda: None)
        elif kind == "for":
            self.region(f"for {counter} in range({self.scalar()}, {self.scalar()}, {self.pick(1, 1, 2, -2)}):", step)
        else:
            self.emit(f"{counter} = {self.scalar()}")
            self.region(f"while {counter} < 3:", lambda: (self.emit(f"{counter} += 1"), step()))
        self.define("float32", f"tl.load({'' if is_pointer else 'real + '}{walker})")

    def region(self, header, prologue):
        outer = dict(self.tiles)
        self.nesting += 1
        with self.inside(header):
            prologue()
            self.block(2)
            targets = self.random.sample(sorted(outer), 2)
            updates = (self.update(name, outer[name]) for name in targets)
            self.emit(f"{', '.join(targets)} = {', '.join(updates)}")
        self.nesting -= 1
        self.tiles = outer

    def update(self, name, dtype):
        other, width = self.tile(dtype), (1, self.columns)
        line = f"al.extract_slice({other}, (0, 0), {width}, (1, 1))"
        return self.pick(other, f"{name} + {other}", f"al.insert_slice({name}, {line}, (pid % 2, 0), {width}, (1, 1))")

    def block(self, length):
        steps = [self.load, self.round_trip, self.inexact] + [self.arithmetic] * 3 + [self.rearrange, self.control] * 2
        for _ in range(length):
            core = self.cores and self.cores.choice(["cube", "cube", "vector", None])
            with self.inside(f"with al.scope(core_mode={core!r}):") if core else contextlib.nullcontext():
                self.emit("pass")
                self.pick(*steps)()

    @contextlib.contextmanager
    def inside(self, header):
        self.emit(header)
        self.indent += 1
        yield
        self.indent -= 1
