"""Reads the arrays of any framework, without importing one."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy

from .lib import _core

ON_HOST = -1
# By DLPack's type codes.
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_DLPACK_NAMES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}


@dataclass(frozen=True)
class Reader:
    """For a framework whose own accessors are quicker than the two protocols. Each launch calls them from C++."""

    dtype_of: Callable[[Any], object]
    is_contiguous: Callable[[Any], bool]
    address_of: Callable[[Any], int]
    count_of: Callable[[Any], int]
    device_of: Callable[[Any], int]
    current_stream: Callable[[int], int]


@dataclass(frozen=True)
class Array:
    address: int
    count: int
    dtype: str
    item_bytes: int
    device: int
    is_contiguous: bool
    current_stream: Callable[[int], int] = lambda device: 0
    is_read_only: bool = False
    reader: Reader | None = None


def _reader_for(array: object) -> Reader | None:
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        tensor = torch.Tensor
        # A build without CUDA lacks it.
        stream = getattr(torch._C, "_cuda_getCurrentRawStream", lambda device: 0)
        return Reader(attrgetter("dtype"), tensor.is_contiguous, tensor.data_ptr, tensor.numel, tensor.get_device, stream)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        stream_on = cupy.cuda.get_current_stream
        accessors = [attrgetter(name) for name in ("dtype", "_c_contiguous", "data.ptr", "size", "data.device_id")]
        return Reader(accessors[0], accessors[1], accessors[2], accessors[3], accessors[4], lambda device: stream_on(device).ptr)
    return None


def _is_row_major(shape: Sequence[int], strides: Sequence[int] | None, step: int) -> bool:
    if not strides or 0 in shape:
        return True
    return all(shape[axis] == 1 or strides[axis] == step * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _from_array_interface(interface: dict[str, Any]) -> Array:
    dtype, shape, (address, is_read_only) = numpy.dtype(interface["typestr"]), interface["shape"], interface["data"]
    is_contiguous = _is_row_major(shape, interface.get("strides"), dtype.itemsize)
    device = _core.device_of(address) if address else 0
    stream = interface.get("stream") or 0
    return Array(address or 0, math.prod(shape), dtype.name, dtype.itemsize, device, is_contiguous, lambda device: stream, is_read_only)


def _from_dlpack(array: Any) -> Array:
    address, shape, strides, code, bits, device = _core.describe_dlpack(array.__dlpack__())
    dtype = _DLPACK_NAMES.get(code) or f"{_DLPACK_KINDS.get(code, 'unknown')}{bits}"
    return Array(address, math.prod(shape), dtype, bits // 8, device, _is_row_major(shape, strides, 1))


def describe(array: Any) -> Array | None:
    """None for what is no array."""
    if reader := _reader_for(array):
        figures = (reader.address_of(array), reader.count_of(array), str(array.dtype).removeprefix("torch."), array.dtype.itemsize)
        return Array(*figures, reader.device_of(array), reader.is_contiguous(array), reader.current_stream, reader=reader)
    if isinstance(array, numpy.ndarray):
        dtype = array.dtype.name if array.dtype.isnative else array.dtype.str
        return Array(array.ctypes.data, array.size, dtype, array.itemsize, ON_HOST, array.flags.c_contiguous)
    if hasattr(array, "block_until_ready"):
        array.block_until_ready()  # JAX has no current stream to queue behind
    elif hasattr(array, "__cuda_array_interface__"):
        return _from_array_interface(array.__cuda_array_interface__)
    return _from_dlpack(array) if hasattr(array, "__dlpack__") else None
