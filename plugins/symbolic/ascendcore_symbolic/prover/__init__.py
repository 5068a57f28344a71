"""Decides bounds, overflow and races from the steps that backend `symbolic` records."""
