"""Control flow. A value that crosses the edge of a region becomes a variable, and an object just stays in sight."""

from collections.abc import Sequence

from ascendcore.backend import Block
from ascendcore_codegen.ascendc.function import Ctx, Function, ascend, begin, hook, statement
from ascendcore_codegen.ascendc.items import Condition, Item, Items
from ascendcore_codegen.cpp.syntax import Expr, infix, prefix


@hook
def branch(ctx: Ctx, condition: Item, then: Block, otherwise: Block) -> Items:
    function = begin(ctx)
    names = [function.name_for(result, "chosen") for result in ctx.op.results]

    def side(header: str, block: Block) -> Items:
        with function.block(header):
            given = block()
            for name, item in zip(names, given, strict=True):
                if item.type:
                    function.line(f"{name} = {item};")
        return tuple(
            Item(Expr(name), item.type) if item.type else item for name, item in zip(names, given, strict=True)
        )

    with function.preceded() as declare:
        results = side(f"if ({condition})", then)
        if otherwise.region.ops or any(result.type for result in results):
            side("else", otherwise)
        for name, result in zip(names, results, strict=True):
            if result.type:
                declare(f"{result.type} {name};")
            else:
                function.release(name)
    return results


def _variables(ctx: Ctx, initial: Items) -> Items:
    function = begin(ctx)

    def variable(name: str, first: Item) -> Item:
        function.line(f"{first.type} {name} = {first};")
        return Item(Expr(name), first.type)

    pairs = zip(ctx.op.results, initial, strict=True)
    return tuple(
        variable(function.name_for(result, "carried"), first) if first.type else first for result, first in pairs
    )


def _advance(function: Function, variables: Items, given: Sequence[Item]) -> None:
    """The new values may read the old ones, so with more than one each is computed first."""
    changes = [(old, new) for old, new in zip(variables, given, strict=True) if old.type and old != new]
    if len(changes) > 1:
        for k, (old, new) in enumerate(changes):
            if new.known is None:
                changes[k] = old, Item(Expr(name := function.fresh(f"next_{old}")), old.type)
                function.line(f"{old.type} {name} = {new};")
    for old, new in changes:
        function.line(f"{old} = {new};")


@hook
def for_loop(ctx: Ctx, start: Item, stop: Item, step: Item, carried: Items, body: Block) -> Items:
    function, variables = ctx.state, _variables(ctx, carried)
    index = Expr(function.name_for(body.region.params[0], "index"))
    rising, falling = (infix(index, symbol, stop.expr) for symbol in "<>")
    if isinstance(stop, Condition):
        test = str(stop)
    elif step.known is None:
        test = f"({infix(step.expr, '>', Expr('0'))} && {rising}) || ({infix(step.expr, '<', Expr('0'))} && {falling})"
    else:
        test = str(rising if step.known > 0 else falling)
    advance = f"++{index}" if step.known == 1 else f"{index} += {step}"
    with function.block(f"for ({start.type} {index} = {start}; {test}; {advance})"):
        _advance(function, variables, body(Item(index, start.type), *variables))
    function.release(index.text)
    return variables


@hook
def while_loop(ctx: Ctx, carried: Items, condition: Block, body: Block) -> Items:
    function, variables = ctx.state, _variables(ctx, carried)
    with function.block("while (true)"):
        (holds,) = condition(*variables)
        statement(ctx, f"if ({prefix('!', holds.expr)}) break")
        _advance(function, variables, body(*variables))
    return variables


@hook
def check(ctx: Ctx, condition: Item, code: str) -> None:
    """Only what the user asserts is checked on the device."""
    if code == "assertion":
        guard = "" if condition.known is False else f"if ({prefix('!', condition.expr)}) "
        statement(ctx, f"{guard}{ascend('Trap')}")
