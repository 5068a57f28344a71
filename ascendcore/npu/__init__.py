"""A stand-in for `torch_npu`. Its tensors are CPU tensors whose storage is marked as being on an NPU."""
