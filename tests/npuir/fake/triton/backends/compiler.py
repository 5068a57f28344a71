GPUTarget = slice
