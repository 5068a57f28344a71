"""Finds the plugins, and the codes and config keys that they add. It needs no other part of the core."""
