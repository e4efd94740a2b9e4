"""Copies between the host and the GPU."""

import ctypes
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray

from ._arguments import Argument
from ._arrays import ON_HOST, Array, describe
from ._errors import ArgumentError
from .lib import _core


def _host_bytes(address: int, size: int) -> bytes:
    return (ctypes.c_char * size).from_address(address).raw  # ctypes.string_at takes its size as an int, so less than 2 GiB


def bytes_of(array: Array) -> bytes:
    size = array.count * array.item_bytes
    return _host_bytes(array.address, size) if array.device == ON_HOST else _core.download(array.address, size, array.device)


class DeviceCopies:
    """Of arrays on the host. Those that overlap share a copy, so that they overlap on the GPU too."""

    def __init__(self, arrays: Iterable[Array], device: int) -> None:
        spans: list[list[int]] = []
        for begin, end in sorted((each.address, each.address + each.count * each.item_bytes) for each in arrays):
            if spans and (begin < spans[-1][1] or begin == spans[-1][0]):
                spans[-1][1] = max(spans[-1][1], end)
            else:
                spans.append([begin, end])
        self._copies = {begin: _core.DeviceCopy(_host_bytes(begin, end - begin), device) for begin, end in spans}

    def data_of(self, argument: Argument) -> bytes:
        """As the kernel gets it."""
        if argument.array is None or argument.array.device != ON_HOST:
            return argument.data
        begin = max(each for each in self._copies if each <= argument.array.address)
        return (self._copies[begin].address + argument.array.address - begin).to_bytes(8, "little")


def contiguous(array: Any) -> Any:
    """In C's order, as a copy where it is in another."""
    if hasattr(array, "contiguous"):
        return array.contiguous()
    found = describe(array)
    return array if found is None or found.is_contiguous else array.copy(order="C")


def to_numpy(argument: Any) -> NDArray[Any]:
    kept = contiguous(argument)
    array = describe(kept)
    if array is None:
        raise ArgumentError(f"a {type(argument).__name__} is no array")
    return numpy.frombuffer(bytearray(bytes_of(array)), array.dtype).reshape(tuple(argument.shape))


def run_once(
    spec: Path, arguments: Sequence[NDArray[Any] | numpy.generic], constants: Mapping[str, NDArray[Any]], device: int = 0
) -> list[NDArray[Any] | numpy.generic]:
    """Launches the default of a spec without sizes on copies of the arguments, and gives them as they are afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        kernel = _core.Kernel(_core.Spec.load(spec), Path(folder) / "absent.toml")
    for name, values in constants.items():
        kernel.set_constant(name, values.tobytes())
    copies = [_core.DeviceCopy(each.tobytes(), device) if isinstance(each, numpy.ndarray) else None for each in arguments]
    pairs = list(zip(arguments, copies, strict=True))
    launch = kernel.select(device, {})
    launch.start([copy.address.to_bytes(8, "little") if copy else each.tobytes() for each, copy in pairs])
    return [
        numpy.frombuffer(bytearray(_core.download(copy.address, each.nbytes, device)), each.dtype).reshape(each.shape) if copy else each
        for each, copy in pairs
    ]
