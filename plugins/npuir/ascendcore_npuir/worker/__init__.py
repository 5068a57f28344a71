"""What runs in the toolchain's own Python, which may be as old as 3.9. It needs only that and the real `triton`."""
