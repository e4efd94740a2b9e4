"""Prints a checksum. Given a path, it lists its kernels there as PyTorch's profiler ranks them."""

import sys

import torch  # type: ignore[import-not-found]


def run() -> None:
    x = torch.linspace(-3, 3, 4096 * 1024, device="cuda").view(4096, 1024)
    weights = torch.linspace(-0.01, 0.01, 1024 * 1024, device="cuda").view(1024, 1024)
    # The counts keep the first three kernels far apart in time.
    for _ in range(100):
        y = x @ weights
    for _ in range(400):
        z = torch.nn.functional.gelu(x)
    for _ in range(100):
        z = torch.nn.functional.layer_norm(x, [1024])
    print((y + z).sum().item())


if len(sys.argv) == 1:
    run()
else:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        run()
    with open(sys.argv[1], "w") as names:
        for kernel in sorted(profiler.key_averages(), key=lambda each: -each.self_device_time_total):
            print(kernel.key, file=names)
