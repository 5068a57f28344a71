from ascendcore_symbolic.tracer import Ctx, Terms, View, hook


@hook
def tensor_view(ctx: Ctx, shape: Terms, offsets: Terms, valid: Terms) -> None:
    ctx.state.record(View, ctx.op, (), shape, offsets, valid)
