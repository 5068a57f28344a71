"""Backend `symbolic`, and the verb `prove`."""
