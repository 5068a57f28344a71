"""Analyses and rewrites of the IR that more than one backend needs."""
