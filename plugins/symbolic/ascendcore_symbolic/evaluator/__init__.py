"""Evaluates PyPTO's symbolic scalars, and adds the verb `eval`."""
