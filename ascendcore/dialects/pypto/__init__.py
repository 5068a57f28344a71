"""The PyPTO dialect."""
