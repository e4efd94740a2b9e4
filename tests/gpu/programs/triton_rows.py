"""Sums the rows of a matrix with Triton, and prints the total. With SKIP above 1 it reads less, which is fast and wrong."""

import os

import torch
import triton
import triton.language as tl

ROWS, COLUMNS = 8192, 8192


@triton.jit
def row_sums(sums, x, columns: tl.constexpr, read: tl.constexpr):
    row = tl.program_id(0)
    tl.store(sums + row, tl.sum(tl.sin(tl.load(x + row * columns + tl.arange(0, read)))))


x, sums = torch.ones(ROWS, COLUMNS, device="cuda"), torch.empty(ROWS, device="cuda")
for _ in range(5):
    row_sums[(ROWS,)](sums, x, COLUMNS, COLUMNS // int(os.environ["SKIP"]), num_warps=int(os.environ["WARPS"]))
print(sums.cpu().sum().item())
