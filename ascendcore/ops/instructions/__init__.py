"""The instructions of one core, as Ascend C has them."""
