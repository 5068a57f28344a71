"""The happens-before relation between accesses of two cores.

Barriers and events are counted exactly. If a chain of them, or an atomic, might order two accesses, that is undecided.
"""

from collections.abc import Mapping

from ascendcore import ops
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import (
    CORE,
    FALSE,
    TRUE,
    any_of,
    both,
    differs,
    equal,
    less,
    negation,
    select,
)
from ascendcore_symbolic.hooks.sync import Barrier, Event, is_split
from ascendcore_symbolic.prover.search import Search
from ascendcore_symbolic.tracer import CUBE, Access, Step, Sync


def _truth(condition: bool) -> Term:
    return TRUE if condition else FALSE


class Order:
    def __init__(self, search: Search) -> None:
        tracer, self._search = search.tracer, search
        steps, is_used = tracer.steps, tracer.walker.liveness.is_used
        accesses = [step for step in steps if isinstance(step, Access)]
        self._syncs = [step for step in steps if isinstance(step, Sync)]
        # The device's compiler inserts no synchronisation into a kernel that has its own events.
        has_events = any(isinstance(key, Event) for key in tracer.registers)
        self._has_turns = not (has_events or tracer.kernel.options.get("disable_auto_inject_block_sync"))
        cubes_meet = any(isinstance(key, Barrier) and key.mode == "all_cube" for key in tracer.registers)
        has_cube = any(step.core == CUBE for step in steps) or any(
            op.spec is ops.dot for op in tracer.kernel.body.walk()
        )
        self.has_cores = is_split(tracer)
        self._has_cube = self.has_cores and (has_cube or has_events or (cubes_meet and self._has_turns))
        # An atomic whose result is unused cannot act as an acquire.
        polls = [each for each in accesses if each.op.is_volatile]
        self._acquiring = [each for each in accesses if each.reads and each.writes and is_used(each.op.result)] + polls
        self._releasing = [each for each in accesses if each.writes and (each.reads or polls)]
        self._keeps_source_order = self._has_cube and self._has_turns and self._is_a_schedule()

    def between(self, a: Access, b: Access, twins: Mapping[Term, Term], is_same_program: Term) -> tuple[Term, Term]:
        """Two conditions: that `a` and `b` may be unordered, and that nothing undecided could order them."""
        is_across_kinds = self.has_cores and a.core != b.core
        is_same_core = TRUE if not self.has_cores or a.core == CUBE else equal(CORE, twins[CORE])
        theirs = {key: twins[count] for key, count in b.registers.items()}
        within_program = [_truth(self._keeps_source_order) if is_across_kinds else is_same_core]
        across_programs = []
        for key in a.registers:
            if isinstance(key, Barrier) and key.kind == a.core and (other := key.seen_from(b.core)) in theirs:
                has_passed = differs(a.registers[key], theirs[other])
                within_program.append(has_passed)
                across_programs += [has_passed] * (key.mode != "all_sub_vector")
            elif isinstance(key, Event) and is_across_kinds and not key.is_wait:
                sender, receiver = (a.registers, theirs) if key.sender == a.core else (theirs, a.registers)
                within_program.append(less(sender[key], receiver.get(key.awaited, sender[key])))
        is_ordered = select(is_same_program, any_of(within_program), any_of(across_programs))
        through_memory = self._may_pass(a, b) or self._may_pass(b, a)
        has_barriers = any(isinstance(key, Barrier) for key in a.registers)
        has_links = self._has_turns or self._search.tracer.hands_over or has_barriers
        through_cube = self._has_cube and (has_links or not is_across_kinds)
        may_be_ordered = select(is_same_program, _truth(through_cube), _truth(self._has_cube and has_barriers))
        return negation(is_ordered), both(negation(may_be_ordered), _truth(not through_memory))

    def _may_pass(self, earlier: Step, later: Step) -> bool:
        return any(map(earlier.may_precede, self._releasing)) and any(q.may_precede(later) for q in self._acquiring)

    def _is_a_schedule(self) -> bool:
        """Whether the cores of a program can run in source order. If so, the inserted synchronisation enforces it."""
        if any(step.loops for step in self._acquiring):
            return False
        return all(self._search.problem((*step.facts, step.waits_for_later)).is_excluded() for step in self._syncs)
