from ascendcore_symbolic.tracer import hook


@hook
def host_call() -> None:
    """There is no data to show."""
