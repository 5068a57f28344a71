"""The languages that kernels are written in. Each is a library of names that build ops."""
