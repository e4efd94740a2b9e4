"""Copies between the host and the GPU."""

import ctypes
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray

from ._arrays import ON_HOST, Array, describe
from ._errors import ArgumentError
from .lib import _core


def bytes_of(array: Array) -> bytes:
    size = array.count * array.item_bytes
    return ctypes.string_at(array.address, size) if array.device == ON_HOST else _core.download(array.address, size, array.device)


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
