"""Runs the cores of a launch that wait for each other. Each is a thread, scheduled cooperatively.

One thread runs at a time: the one that holds the *baton*. It is passed in a fixed order, so every run is the same.
Programs start one by one, and only when those before them are done or are waiting for them.
"""

import collections
import threading
from collections.abc import Callable, Hashable
from typing import Any

import attrs

from ascendcore.backend.launch import Launch
from ascendcore.diagnostics import Diagnostic, KernelError
from ascendcore.ir import Kernel, Op
from ascendcore.ops.sync import BARRIERS, CUBE, VECTOR

MAX_LIVE_CORES = 8192
MAX_POLLING_PROGRAMS = 512
_SECONDS_BETWEEN_SIGNAL_CHECKS = 0.05
_POLLS_PER_YIELD = 4  # a loop that succeeds at once should not start other programs
_ROUNDS_OF_PATIENCE = 16
_TURN = "turn"


class _Cancelled(BaseException):
    """Unwinds a core whose launch has ended."""


@attrs.frozen
class _Wait:
    op: Op
    what: str
    mail: tuple[tuple[Hashable, "Core"], ...] = ()
    """The message queues that must all be non-empty for the wait to end. A barrier has none."""

    @property
    def is_turn(self) -> bool:
        return self.what == _TURN

    @property
    def is_derived(self) -> bool:
        """Whether this wait is blocked only as a result of another blocked wait."""
        return self.is_turn or self.op.name == "receive"


@attrs.define(eq=False)
class _Program:
    number: int
    cores: list["Core"] = attrs.field(factory=list)
    memories: dict[int, bytearray] = attrs.field(factory=dict)
    notes: dict[object, Any] = attrs.field(factory=dict)

    def of_kind(self, kind: str) -> list["Core"]:
        return [core for core in self.cores if core.kind == kind]


class Core:
    """One core of one program. A backend's hooks for the ops of `ops.sync` call the methods of the same names."""

    def __init__(self, schedule: "_Schedule", program: _Program, index: int) -> None:
        self.program = program.number
        self.program_ids = schedule.launch.program_ids(program.number)
        self.index = index
        """What the op `core_index` gives."""
        self.kind = CUBE if index < 0 else VECTOR
        self.notes = program.notes
        """For a backend's own use. The cores of a program share it."""
        self._schedule, self._program = schedule, program
        self._inbox: dict[tuple[Hashable, Core], collections.deque[Any]] = collections.defaultdict(collections.deque)
        self._turns_skipped: collections.Counter[Core] = collections.Counter()
        self._baton: threading.Lock | None = None
        self._wait: _Wait | None = None
        self._is_done = False
        self._polls = 0

    def __str__(self) -> str:
        return "the cube core" if self.kind == CUBE else f"vector core {self.index}"

    def memory(self, key: int, size: int) -> bytearray:
        """Zeroed bytes that the cores of this program share."""
        if key not in self._program.memories:
            self._program.memories[key] = bytearray(size)
        return self._program.memories[key]

    def stop_if_cancelled(self) -> None:
        """A long loop calls this periodically, so that the launch can be cancelled."""
        if self._schedule.is_cancelled:
            raise _Cancelled

    def sync_block_set(self, op: Op, event: int) -> None:
        for core in self._program.of_kind(op.args["receiver"]):
            core._deliver(event, self)

    def sync_block_wait(self, op: Op, event: int) -> None:
        self._collect(op, f"event {event}", event, self._program.of_kind(op.args["sender"]))

    def sync_block_all(self, op: Op) -> None:
        mode, schedule = op.args["mode"], self._schedule
        is_local = mode == "all_sub_vector"
        each_program = sum(core.kind in BARRIERS[mode] for core in self._program.cores)
        key = mode, op.args["event"], self._program if is_local else None
        arrived = schedule.barriers.setdefault(key, [])
        arrived.append(self)
        if len(arrived) < each_program * (1 if is_local else schedule.launch.programs):
            mail = ((key, self),) if is_local else ()  # never sent: it marks the wait as one within the program
            schedule.block(self, _Wait(op, f"the barrier {mode!r} with event {op.args['event']}", mail))
            return
        for core in schedule.barriers.pop(key)[:-1]:
            schedule.wake(core)

    def send(self, op: Op, payload: object) -> None:
        for core in self._program.of_kind(op.args["receiver"]) if self.index <= 0 else ():
            core._deliver(("value", op.args["channel"]), self, payload)

    def receive(self, op: Op) -> Any:
        sender = self._program.of_kind(op.args["sender"])[:1]
        return self._collect(op, "a value", ("value", op.args["channel"]), sender)[0]

    def give_turn(self, op: Op) -> None:
        for core in self._program.of_kind(op.args["receiver"]):
            if core._turns_skipped[self]:
                core._turns_skipped[self] -= 1
            else:
                core._deliver(_TURN, self)

    def take_turn(self, op: Op) -> None:
        self._collect(op, _TURN, _TURN, self._program.of_kind(op.args["sender"]))

    def pause(self, is_idle: bool) -> None:
        self._polls += 1
        if not is_idle:
            self._schedule.idle_rounds = 0
        if self._polls % _POLLS_PER_YIELD == 0:
            self._schedule.pause(self)

    def _missing(self, wait: _Wait) -> list["Core"]:
        return [sender for key, sender in wait.mail if not self._inbox[key, sender]]

    def _deliver(self, key: Hashable, sender: "Core", payload: object = None) -> None:
        self._inbox[key, sender].append(payload)
        if self._wait and self._wait.mail and not self._missing(self._wait):
            self._schedule.wake(self)

    def _collect(self, op: Op, what: str, key: Hashable, senders: list["Core"]) -> list[Any]:
        wait = _Wait(op, what, tuple((key, sender) for sender in senders))
        if self._missing(wait):
            self._schedule.block(self, wait)
        return [self._inbox[queue].popleft() for queue in wait.mail]

    def _skip_turn(self) -> bool:
        """Ends a wait for a turn early. The turn is discarded when it arrives."""
        if not (self._wait and self._wait.is_turn and self._wait.op.args["may_skip"]):
            return False
        for sender in self._missing(self._wait):
            self._turns_skipped[sender] += 1
            self._deliver(_TURN, sender)
        return True


class _Schedule:
    def __init__(self, kernel: Kernel, launch: Launch, run_core: Callable[[Core], None]) -> None:
        self.launch = launch
        self.barriers: dict[tuple[str, int, _Program | None], list[Core]] = {}
        self.is_cancelled = False
        self._kernel, self._run_core = kernel, run_core
        self._indices = kernel.cores or (0,)
        self._ready: collections.deque[Core] = collections.deque()
        self._live: dict[int, _Program] = {}
        self._started = self._pauses = self.idle_rounds = 0
        self._error: BaseException | None = None
        self._ended = threading.Event()
        self._ended_kinds: set[str] = set()
        self._unwinding: list[Core] = []

    def run(self) -> None:
        self._admit(1)
        try:
            self._hand_to(self._ready.popleft())
            # Python misses a signal that comes just before it blocks, until it next wakes.
            while not self._ended.wait(_SECONDS_BETWEEN_SIGNAL_CHECKS):
                pass
        except KeyboardInterrupt:
            self.is_cancelled = True
            self._ended.wait()
            raise
        if self._error:
            raise self._error

    def wake(self, core: Core) -> None:
        core._wait = None
        self._ready.append(core)

    def block(self, core: Core, wait: _Wait) -> None:
        core._wait = wait
        self._switch(core)

    def pause(self, core: Core) -> None:
        self._pauses += 1
        if self._pauses > len(self._ready):  # a whole round of polling: what they wait for has not started
            self._pauses = 0
            self.idle_rounds += not self._admit(min(len(self._live), MAX_POLLING_PROGRAMS - len(self._live)))
            if self.idle_rounds == _ROUNDS_OF_PATIENCE:
                self.idle_rounds = 0
                if not self._skip_turns(*self._live.values()) and self._started < self.launch.programs:
                    raise self._too_many(f"{MAX_POLLING_PROGRAMS} programs that poll")
        self._ready.append(core)
        self._switch(core)

    def _switch(self, core: Core) -> None:
        core.stop_if_cancelled()
        successor = self._next(core._program)
        if successor is not core:
            assert successor is not None
            assert core._baton is not None
            self._hand_to(successor)
            core._baton.acquire()
            core.stop_if_cancelled()

    def _hand_to(self, core: Core) -> None:
        if core._baton:
            core._baton.release()
            return
        try:
            threading.Thread(target=self._carry, args=(core,), daemon=True).start()
        except RuntimeError:
            raise self._too_many("the threads that this system allows") from None

    def _carry(self, core: Core | None) -> None:
        """A thread goes on to the next core if that one has no thread yet."""
        try:
            while core and not core._baton:
                core._baton = threading.Lock()
                core._baton.acquire()
                core.stop_if_cancelled()
                self._run_core(core)
                core._is_done, self.idle_rounds = True, 0
                self._ended_kinds.add(core.kind)
                if all(each._is_done for each in core._program.cores):
                    del self._live[core.program]
                core = self._next(core._program)
            if core:
                self._hand_to(core)
            else:
                self._ended.set()
        except BaseException as error:
            self._fail(error, core)

    def _fail(self, error: BaseException, failed: Core | None) -> None:
        """Cancels the waiting cores one at a time, since waking thousands of threads at once is very slow."""
        if self._error is None:
            self._error, self.is_cancelled = error, True
            cores = (core for program in self._live.values() for core in program.cores)
            self._unwinding = [core for core in cores if core._baton and not core._is_done and core is not failed]
        if self._unwinding:
            self._hand_to(self._unwinding.pop())
        else:
            self._ended.set()

    def _admit(self, programs: int) -> bool:
        room = MAX_LIVE_CORES // len(self._indices) - len(self._live)
        numbers = range(self._started, min(self._started + min(programs, room), self.launch.programs))
        for number in numbers:
            program = self._live[number] = _Program(number)
            program.cores += (Core(self, program, index) for index in self._indices)
            self._ready += program.cores
        self._started += len(numbers)
        return bool(numbers)

    def _next(self, program: _Program) -> Core | None:
        """The next core to run, after a core of `program` has blocked or ended."""
        waits = [core._wait for core in program.cores if not core._is_done]
        if waits and all(wait and wait.mail for wait in waits) and not self._skip_turns(program):
            raise self._deadlock(program)
        for (mode, _, within), arrived in self.barriers.items() if not self._ready else ():
            if within is None and self._ended_kinds.intersection(BARRIERS[mode]):  # one of its cores will never come
                raise self._deadlock(arrived[0]._program)
        if self._ready or self._admit(1) or self._skip_turns(*self._live.values()):
            return self._ready.popleft()
        if self._started < self.launch.programs:
            raise self._too_many(f"{MAX_LIVE_CORES} cores")
        if self._live:
            raise self._deadlock(*self._live.values())
        return None

    def _skip_turns(self, *programs: _Program) -> bool:
        """Frees one kind of core in each program, so that the rest stay in order."""
        freed = 0
        for program in programs:
            freed += any(sum(core._skip_turn() for core in program.of_kind(kind)) for kind in (VECTOR, CUBE))
        return freed > 0

    def _too_many(self, limit: str) -> KernelError:
        text = f"programs wait for others that cannot start, since ascendcore holds no more at once than {limit}"
        return KernelError(Diagnostic("unsupported", text, self._kernel.location, "launch fewer programs, and loop"))

    def _deadlock(self, *programs: _Program) -> KernelError:
        waiting = [(core, core._wait) for program in programs for core in program.cores if core._wait]
        # A wait within a program is nearer the cause than a barrier.
        core, wait = min(waiting, key=lambda pair: (pair[1].is_derived, not pair[1].mail))
        details = [self._describe(each) for each in core._program.cores]
        if not wait.mail:
            details.append(f"{self._started - len(self._live)} of {self.launch.programs} programs have ended")
        text = f"{core} waits for {wait.what}, which nothing will release"
        hint = "give each wait a set with the same sender, receiver and event id, and let every core reach a barrier"
        return KernelError(Diagnostic("deadlock", text, wait.op.location, hint, core.program_ids, tuple(details)))

    def _describe(self, core: Core) -> str:
        state = f"{core} has ended"
        if wait := core._wait:
            senders = " and ".join(str(sender) for sender in core._missing(wait) if sender is not core)
            state = f"{core} waits at line {wait.op.location.line} for {wait.what}{senders and f' from {senders}'}"
        unused = sorted({key for (key, _), queue in core._inbox.items() if isinstance(key, int) and queue})
        return state + (f", with event {', '.join(map(str, unused))} set and not taken" if unused else "")


def run_cores(kernel: Kernel, launch: Launch, run_core: Callable[[Core], None]) -> None:
    """Runs a launch of a kernel that has `cores`. `run_core` walks the kernel for one core, in some thread."""
    _Schedule(kernel, launch, run_core).run()
