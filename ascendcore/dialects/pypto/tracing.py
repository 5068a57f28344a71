"""`with pypto.function(...)`: Python itself runs the block, and each operation adds to the kernel as it is called."""

import contextlib
import functools
import inspect
import itertools
import traceback
from collections.abc import Generator, Iterable, Iterator, Sequence
from types import FrameType, TracebackType

import attrs

from ascendcore import config, ops
from ascendcore.backend.findings import note_raised
from ascendcore.diagnostics import Location, Refusal, require
from ascendcore.dialects.pypto import building, options
from ascendcore.dialects.pypto.arguments import declared_form, passed_for
from ascendcore.dialects.pypto.errors import FeError, as_pyptos
from ascendcore.dialects.pypto.scope import Scope
from ascendcore.dialects.pypto.tensor import Tensor
from ascendcore.frames import at_the_kernels_line
from ascendcore.frontend import RuntimeRange
from ascendcore.frontend.cells import Path
from ascendcore.frontend.structure import Unavailable
from ascendcore.ir import Kernel, Op, Runs, TileType, Value, Values, region
from ascendcore.ir.builder import Builder, OpenRegion, is_building
from ascendcore.ir.rewrite import Replay
from ascendcore.launcher import Arguments, Built
from ascendcore.ops.graph import tensor_argument
from ascendcore.runtime import Plan

__all__ = ["function"]
__tracebackhide__ = True

_MAX_PATHS = 256
_OUR_PACKAGES = ("ascendcore", "contextlib", "functools")


def _first_of_the_users(frames: Iterable[tuple[FrameType, int]]) -> Location | None:
    for frame, line in frames:
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _OUR_PACKAGES:
            return Location(frame.f_code.co_filename, line, frame.f_code.co_name)
    return None


def calling_line() -> Location:
    return _first_of_the_users(traceback.walk_stack(inspect.currentframe())) or Location("<unknown>", 0, "")


@attrs.frozen
class _Decision:
    position: int
    """How many ops of its path come before it."""
    condition: Value
    holds: bool


@attrs.define
class _Path:
    """One run of a loop's body. It takes the side `script[k]` at its k-th condition, and after those the true side."""

    script: Sequence[bool]
    replay: Replay
    region: OpenRegion = attrs.field(factory=OpenRegion)
    cells: Path = attrs.field(factory=Path)
    decisions: list[_Decision] = attrs.field(factory=list)

    def effects_after(self, depth: int) -> Iterator[Op]:
        """The ops between two decisions. It replays the pure ones itself, since the builder shares those."""
        edges = [0, *(decision.position for decision in self.decisions), len(self.region.ops)]
        for op in self.region.ops[edges[depth] : edges[depth + 1]]:
            if op.is_pure:
                self.replay.op(op)
            else:
                yield op

    def next_script(self) -> list[bool]:
        """The paths are taken depth first. Empty after the last."""
        sides = [decision.holds for decision in self.decisions]
        while sides and not sides[-1]:
            sides.pop()
        return [*sides[:-1], False] if sides else []


class _Recorder:
    """As in PyPTO, a loop's body runs once for each path through its conditions. The runs become branches."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._paths: list[_Path] = []
        self.loops: list[Generator[object, None, None]] = []
        self.open_loops = 0

    def locate(self) -> None:
        self._builder.location = calling_line()

    def trips(self, loop: RuntimeRange) -> Iterator[object]:
        self.loops.append(self._loop(loop))
        return self.loops[-1]

    def block(self, index: object) -> Iterator[object]:
        self.loops.append(self._each_path(index))
        return self.loops[-1]

    def decide(self, condition: Value) -> bool:
        if (known := ops.known(condition)) is not None:
            return bool(known)
        require(self._paths, "pypto.cond needs a pypto.loop around it", "put it in `for _ in pypto.loop(1):`")
        path = self._paths[-1]
        for earlier in path.decisions:
            if earlier.condition is condition:
                return earlier.holds
        count = len(path.decisions)
        holds = path.script[count] if count < len(path.script) else True
        path.decisions.append(_Decision(len(path.region.ops), condition, holds))
        return holds

    def _loop(self, loop: RuntimeRange) -> Generator[object, None, None]:
        location = self._builder.location
        with self._builder.inside(OpenRegion([loop.start.type], Runs.REPEATEDLY)) as body:
            yield from self._each_path(loop.wrap(body.params[0]))
        self._builder.location = location
        ops.for_loop(loop.start, loop.stop, loop.step, (), body.close(), loop.hints)
        if loop.then:
            yield from self._loop(loop.then)

    def _each_path(self, index: object) -> Generator[object, None, None]:
        self.open_loops += 1
        paths: list[_Path] = []
        while not paths or paths[-1].next_script():
            if len(paths) == _MAX_PATHS:
                text = f"the conditions of one loop make more than {_MAX_PATHS} paths"
                raise Refusal(text, code="unsupported", hint="use pypto.frontend.jit, which builds each side once")
            paths.append(path := _Path(paths[-1].next_script() if paths else [], Replay(self._builder)))
            self._paths.append(path)
            with self._builder.inside(path.region), path.cells.taken(), options.options():
                yield index
            self._paths.pop()
        self.open_loops -= 1
        if len(paths) == 1:  # its tensors keep their identity, so those of a plain block can be used after it
            self._builder.open_region.ops += paths[0].region.ops
            self._builder.open_region.defined |= paths[0].region.defined
        else:
            self._merge(paths, 0)
        for cell in dict.fromkeys(cell for path in paths for cell in path.cells.changed):
            ends = [path.cells.held(cell) for path in paths]
            agree = all(repr(end) == repr(ends[0]) for end in ends)
            cell.set(ends[0] if agree else Unavailable(f"{cell} differs between the sides of a pypto.cond"))

    def _merge(self, paths: Sequence[_Path], depth: int) -> Values:
        """Builds what comes after the first `depth` decisions, on which these paths agree."""
        first, *others = paths
        text = "the body of this loop does something else on each run"
        require(not others or all(len(path.decisions) > depth for path in paths), text)
        for op, *twins in itertools.zip_longest(*(path.effects_after(depth) for path in paths)):
            require(op and all(twin and twin.spec is op.spec for twin in twins), text)
            first.replay.op(op)
            for other, twin in zip(others, twins, strict=True):
                other.replay.replace(twin.results, [first.replay[result] for result in op.results])
        if others:
            sides = ([path for path in paths if path.decisions[depth].holds is holds] for holds in (True, False))
            regions = [region(functools.partial(self._merge, side, depth + 1)) for side in sides]
            ops.branch(first.replay[first.decisions[depth].condition], *regions)
        return ()


class function:
    """Records a kernel on these tensors. `pypto.runtime._device_run_once_data_from_host` launches the latest one."""

    latest: "function | None" = None

    def __init__(self, name: str, *args: object) -> None:
        self._name, self._tensors = name, [each for each in args if isinstance(each, Tensor)]
        self._lowered: dict[tuple[int, ...], tuple[Built, Plan]] = {}

    def __enter__(self) -> "function":
        if is_building():
            raise FeError("pypto.function cannot be used inside a kernel")
        function.latest, self._location = None, calling_line()
        self._builder = Builder(self._location)
        self._recorder = _Recorder(self._builder)
        self._scope = Scope(self._recorder)
        with self._reporting(), contextlib.ExitStack() as stack:
            self._body = stack.enter_context(self._builder.inside(OpenRegion()))
            stack.enter_context(Path().taken())
            stack.enter_context(building.building(self._scope, {}))
            self._scope.body = self._body
            self._forms = [declared_form(tensor, k) for k, tensor in enumerate(self._tensors)]
            params = [self._builder.parameter(TileType(dtype), name) for f in self._forms for name, dtype in f.params]
            remaining = iter(params)
            for tensor, form in zip(self._tensors, self._forms, strict=True):
                tensor.bind(form.array(remaining), is_argument=True)
            self._stack = stack.pop_all()
        return self

    def __iter__(self) -> Iterator[object]:
        """Looping over it runs the block once for each path, so that `pypto.cond` needs no loop around it."""
        return self._recorder.block(0)

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        line = _first_of_the_users(reversed(list(traceback.walk_tb(trace))))
        with self._reporting(line), self._stack:
            for loop in reversed(self._recorder.loops):
                loop.close()
            if isinstance(error, Refusal):
                raise error
            if error is None:
                if self._recorder.open_loops:
                    raise Refusal("`break` and `return` cannot leave a pypto.loop", code="unsupported")
                notes = tuple(dict.fromkeys(self._builder.notes))
                graph = Kernel(self._name, self._body.close(), self._location, self._builder.names, notes)
                self._graph, function.latest = building.described(graph, self._scope), self

    @contextlib.contextmanager
    def _reporting(self, line: Location | None = None) -> Iterator[None]:
        with as_pyptos(), at_the_kernels_line(note_raised):
            try:
                yield
            except Refusal as refusal:
                raise refusal.at(line or self._location) from None

    def launch(self, tensors: Sequence[Tensor]) -> None:
        with self._reporting(calling_line()):
            text = f"{self._name} takes {len(self._forms)} tensors, not {len(tensors)}"
            require(len(tensors) == len(self._forms), text)
            arguments = Arguments()
            groups = tuple(passed_for(*pair, arguments) for pair in zip(self._forms, tensors, strict=True))
            if groups not in self._lowered:
                built = building.lowered(_regrouped(self._graph, groups))
                self._lowered[groups] = built, Plan(built.kernel)
            built, plan = self._lowered[groups]
            temporaries = built.temporaries(arguments.passed) if built.temporaries else ()
            plan.launch((1, 1, 1), [*arguments.passed, *temporaries], config.settings())


def _regrouped(graph: Kernel, groups: Sequence[int]) -> Kernel:
    """Which arguments share memory shows only at the launch."""
    changed = (
        attrs.evolve(op, args={**op.args, "group": groups[op.args["group"]]}) if op.spec is tensor_argument else op
        for op in graph.body.ops
    )
    return attrs.evolve(graph, body=attrs.evolve(graph.body, ops=tuple(changed)))
