"""Kernels, and what the vendor's toolchain said of them. `label.py` asks it again."""
