"""The PyAsc dialect."""
