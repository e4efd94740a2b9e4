"""Measures the CPU's time for one launch from Python, beside CuPy's RawKernel. docs/python.md has the figures."""

import importlib
import statistics
import time
from collections.abc import Callable

import launchtune

SOURCE = """extern "C" __global__ void saxpy(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}"""
N = 1024


def main() -> None:
    cupy, torch = importlib.import_module("cupy"), importlib.import_module("torch")
    raw = cupy.RawKernel(SOURCE, "saxpy")
    with_cupy, with_torch = (launchtune.Kernel(SOURCE, "saxpy", threads="n") for _ in range(2))
    y, x, a, n = cupy.zeros(N, "float32"), cupy.zeros(N, "float32"), cupy.float32(2), cupy.int32(N)
    torch_y, torch_x = torch.zeros(N, device="cuda"), torch.zeros(N, device="cuda")
    ways: dict[str, Callable[[], None]] = {
        "RawKernel": lambda: raw((4,), (256,), (y, x, a, n)),
        "Kernel on CuPy's arrays": lambda: with_cupy(y, x, 2.0, N),
        "Kernel on PyTorch's tensors": lambda: with_torch(torch_y, torch_x, 2.0, N),
    }
    samples_us: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(101):
        for name, launch in ways.items():
            start = time.perf_counter()
            for _ in range(200):  # too few to fill the queue
                launch()
            samples_us[name].append((time.perf_counter() - start) / 200 * 1e6)
            torch.cuda.synchronize()
    for name, samples in samples_us.items():
        print(f"{name}: {statistics.median(samples):.2f} µs")


if __name__ == "__main__":
    main()
