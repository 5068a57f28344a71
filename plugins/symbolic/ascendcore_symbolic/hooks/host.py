from ascendcore_symbolic.tracer import hook


@hook
def host_call() -> None:
    """Does nothing, since this backend has no values to print."""
