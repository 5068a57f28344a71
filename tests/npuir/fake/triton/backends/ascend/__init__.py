"""Its presence marks Triton-Ascend."""
