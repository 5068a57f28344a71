"""The cores of one program, and how they wait for each other. A core is of the kind "cube" or "vector"."""

from ascendcore.diagnostics import Refusal, require
from ascendcore.ir import Region, TileType, Trait, Value, Values, dtypes, inline, op
from ascendcore.ops._rules import BOOL, INDEX, require_type

CUBE, VECTOR = "cube", "vector"
EVENTS = 16

BARRIERS = {"all_cube": (CUBE,), "all_vector": (VECTOR,), "all": (CUBE, VECTOR), "all_sub_vector": (VECTOR,)}
"""The kinds of core that each mode of `sync_block_all` stops."""


def _require_cores(*kinds: str) -> None:
    for kind in kinds:
        require(kind in (CUBE, VECTOR), f'a core is "cube" or "vector", not {kind!r}')


@op(traits=Trait.BRANCH)
def scope(core: str | None, attributes: tuple[tuple[str, object], ...], body: Region) -> tuple[TileType, ...]:
    """Runs `body` on that kind of core, or with None wherever the ops around it run. Gives its results."""
    if core is not None:
        _require_cores(core)
    return tuple(result.type for result in body.results)


@scope.default
def _run_in_place(core: str | None, attributes: tuple[tuple[str, object], ...], body: Region) -> Values:
    return inline(body)


@op()
def sub_vec_id() -> TileType:
    """Which of its program's two vector cores this is, as int64. A kernel that asks runs on both."""
    return INDEX


@op(observable=True)
def core_index() -> TileType:
    """As int32: -1 on the cube core, and a vector core's `sub_vec_id`. It is 0 in a kernel that is not split."""
    return TileType(dtypes.int32)


def _check_event(sender: str, receiver: str, event: Value) -> None:
    _require_cores(sender, receiver)
    require(sender != receiver, f"an event goes between the cube and the vector cores, not from {sender} to itself")
    require_type("an event id", INDEX, event)


@op(observable=True)
def sync_block_set(sender: str, receiver: str, event: Value, pipes: tuple[str, str]) -> None:
    """On each `sender` core, adds one to the counter `event` that each `receiver` core keeps for it."""
    _check_event(sender, receiver, event)


@op(observable=True)
def sync_block_wait(sender: str, receiver: str, event: Value, pipes: tuple[str, str]) -> None:
    """On each `receiver` core, waits until its counter `event` for every `sender` core is above 0, and takes one."""
    _check_event(sender, receiver, event)


@op(observable=True)
def sync_block_all(mode: str, event: int) -> None:
    """A barrier for the cores that `mode` names: across the launch, or within a program for "all_sub_vector"."""
    if mode not in BARRIERS:
        raise Refusal(f"the mode of a barrier is one of {', '.join(BARRIERS)}, not {mode!r}")
    require(0 <= event < EVENTS, f"an event id is 0 to {EVENTS - 1}, not {event}")


@op(observable=True)
def send(channel: int, receiver: str, tile: Value) -> None:
    """Queues `tile` for each `receiver` core of this program. Of two vector cores, only the first sends."""
    _require_cores(receiver)


@op(observable=True)
def receive(channel: int, sender: str, type: TileType) -> TileType:
    """Waits for the next tile that was sent on `channel`."""
    _require_cores(sender)
    return type


@op(observable=True)
def give_turn(receiver: str) -> None:
    """Lets each `receiver` core pass one `take_turn`."""
    _require_cores(receiver)


@op(observable=True)
def take_turn(sender: str, may_skip: bool) -> None:
    """Waits for a `give_turn` from each `sender` core, unless it `may_skip` and that would be a deadlock.

    Turns keep the cores in source order where they can, as the synchronisation that the device's compiler adds does.
    """
    _require_cores(sender)


@op(observable=True)
def pause(is_idle: Value) -> None:
    """Lets other cores run. It ends each trip of a loop that may be polling; one that `is_idle` got nowhere."""
    require_type("is_idle", BOOL, is_idle)
