"""Backend `ascendc`."""
