"""The least time that this machine needs for each workload: that of moving its bytes once, or of its products."""

import os
import pathlib
import shlex
import subprocess
import tempfile

import timing
import torch

BYTES = {
    "add": 4_000_037 * 12,
    "softmax": 4096 * 1000 * 8,
    "rms_norm": 4096 * 1024 * 4,
    "index_select_simd": 16384 * 256 * 8,
    "insert_slice": 16384 * 256 * 8,
    "gather_out_to_ub": 8192 * 256 * 16,
    "scatter_ub_to_out": 8192 * 256 * 16,
    "index_put": 8192 * 256 * 8,
    "layer_norm": 1024 * 3000 * 8,
    "swiglu_bfloat16": 2_000_003 * 6,
    "geglu_float16": 2_000_003 * 6,
    "erf_gelu": 2_000_003 * 12,
    "sin_cos": 2_000_003 * 12,
    "cross_entropy": 460 * 10000 * 4,
    "embedding_bag": (8000 + 4096) * 128 * 4,
    "cumsum": 2048 * 1000 * 8,
    "argmax": 2048 * 1000 * 4,
    "column_sum": 2000 * 2000 * 4,
    "transpose": 2000 * 1500 * 8,
    "flat_bias": 2048 * 1000 * 8,
    "index_add": (4096 + 1000) * 256 * 4,
    "add_norm": 512 * 3584 * 8,
    "rotary": 1024 * 16 * 128 * 4,
    "cache_write": 4096 * 8 * 96 * 4,
    "paged_decode": 16 * 500 * 4 * 128 * 4,
    "top_k_gating": 8192 * 128 * 4,
    "quantise": 1024 * 3072 * 3,
    "token_bitmask": 64 * 32000 * 8,
    "channel_scale": 64 * 48 * 784 * 8,
    "expert_combine": 512 * 5 * 2048 * 2,
    "complex_product": 1_000_000 * 24,
    "token_mean": 32 * 197 * 768 * 4,
    "segment_max": 500_000 * 12,
    "pyasc_gather": 1024 * 2048 * 12,
    "pypto_scatter_update": 8192 * 256 * 8,
    "sinkhorn": 20000 * 16 * 8,
}
"""What each reads and writes."""
MULTIPLY_ADDS = {
    "matmul": 1000**3,
    "attention": 2 * 8 * 1024 * 1024 * 64,
    "linear_float32": 512 * 1024 * 768,
    "linear_bfloat16": 512 * 1024 * 768,
    "int8_linear": 256 * 1024 * 1024,
    "pyasc_matmul": 1024**3,
    "paged_attention": 2 * 16 * 16 * 2048 * 128,
    "mlp": 3 * 500 * 512 * 1024,
}

PEAK = """
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>
#if defined(__AVX512F__)
constexpr int lanes = 16;
#elif defined(__AVX__)
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif
constexpr int chains = 12, steps = 2000000;
typedef float Vector __attribute__((vector_size(4 * lanes)));
volatile float opaque = 1;

void multiply_add() {
  Vector sums[chains], factor = Vector{} + opaque;
  for (Vector& sum : sums) sum = Vector{} + opaque;
  for (int step = 0; step < steps; ++step)
    _Pragma("GCC unroll 12") for (Vector& sum : sums) sum = sum * factor + factor;
  for (int k = 1; k < chains; ++k) sums[0] += sums[k];
  opaque = sums[0][int(opaque) % lanes] > 0;
}

int main() {
  for (int run = 0; run < 10; ++run) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> threads(std::thread::hardware_concurrency());
    for (auto& thread : threads) thread = std::thread(multiply_add);
    for (auto& thread : threads) thread.join();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    std::printf("%f\\n", double(threads.size()) * lanes * chains * steps / time.count());
  }
}
"""


def multiply_adds_per_ms():
    """In float32, on every core."""
    with tempfile.TemporaryDirectory() as folder:
        program = pathlib.Path(folder, "peak")
        flags = "-O2", "-march=native", "-ffp-contract=fast", "-pthread", "-x", "c++", "-", "-o", program
        subprocess.run([*shlex.split(os.environ.get("CXX", "c++")), *flags], input=PEAK, text=True, check=True)
        return max(map(float, subprocess.check_output([program]).split()))


def moving_ms(count):
    """A copy of half as many bytes. Its speed depends on the size, because of the caches."""
    source, target = torch.ones(count // 8), torch.ones(count // 8)
    with torch._C.DisableTorchFunction():
        return timing.best_ms(lambda: target.copy_(source), 20)


def limits():
    peak, large = multiply_adds_per_ms(), 2**29
    least_ms = {name: moving_ms(count) for name, count in BYTES.items()}
    least_ms |= {name: count / peak for name, count in MULTIPLY_ADDS.items()}
    return {"GFLOP/s": 2 * peak / 1e6, "GB/s": large / moving_ms(large) / 1e6, "ms": least_ms}
