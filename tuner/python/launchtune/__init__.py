"""Finds the fastest correct way to launch a CUDA kernel. docs/python.md is the manual."""

from ._commands import capture, optimize, scan
from ._errors import ArgumentError, Error, InputError, NoGpuError
from ._kernel import Kernel
from ._result import NoWinner, Record, Result
from ._tuning import tune

__all__ = [
    "ArgumentError",
    "Error",
    "InputError",
    "Kernel",
    "NoGpuError",
    "NoWinner",
    "Record",
    "Result",
    "capture",
    "optimize",
    "scan",
    "tune",
]
