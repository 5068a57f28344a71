"""The Triton-Ascend dialect. `modules` says which of these modules stand behind each import path."""
