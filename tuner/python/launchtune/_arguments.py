"""Turns Python's values into a kernel's arguments, or says why they do not fit."""

import ctypes
import math
import operator
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy

from ._arrays import ON_HOST, Array, describe
from ._errors import ArgumentError

_BYTES = {"int8", "uint8", "bool"}
# Other dtypes that hold the same numbers.
_ALIASES = {"complex64": "float32", "complex128": "float64", "float8_e4m3fn": "float8_e4m3"}


class Parameter(NamedTuple):
    name: str
    type: str  # as C++ spells it
    is_pointer: bool
    is_const: bool
    scalar: str  # of it or of what it points to, as "float32"; empty for a struct and for void
    bytes: int
    element_bytes: int
    size_name: str = ""  # of its value or its count, where that is a size

    @property
    def kind(self) -> str:
        """As the native launcher takes it."""
        if self.is_pointer:
            return "p"
        is_plain = self.scalar.startswith(("int", "uint", "float32", "float64")) and numpy.dtype(self.scalar).itemsize == self.bytes
        return self.scalar[0] if is_plain else "x"

    def refuse(self, reason: str) -> NoReturn:
        raise ArgumentError(f"argument '{self.name}' ({self.type}) {reason}")


@dataclass(frozen=True)
class Argument:
    data: bytes
    size: int = 0  # an integer's value, or an array's count
    array: Array | None = None


def scalar_of(dtype: str) -> str:
    return _ALIASES.get(dtype, dtype)


def _pointer(parameter: Parameter, value: object) -> Argument:
    if value is None:
        return Argument(bytes(8))
    array = describe(value)
    if array is None:
        parameter.refuse(f"needs an array, and got {type(value).__name__}")
    if parameter.scalar not in ("", scalar_of(array.dtype)) and not {parameter.scalar, array.dtype} <= _BYTES:
        parameter.refuse(f"needs the dtype {parameter.scalar}, and got {array.dtype}")
    if not array.is_contiguous:
        parameter.refuse("is not contiguous")
    if array.is_read_only and not parameter.is_const:
        parameter.refuse("is read-only, and the kernel may write to it")
    return Argument(array.address.to_bytes(8, "little"), array.count, array)


def _integer(parameter: Parameter, value: Any) -> Argument:
    try:
        number = operator.index(value)
        return Argument(number.to_bytes(parameter.bytes, "little", signed=parameter.kind == "i"), number)
    except TypeError:
        parameter.refuse(f"needs an integer, and got {type(value).__name__}")
    except OverflowError:
        parameter.refuse(f"cannot hold {value}")


def _float(parameter: Parameter, value: object) -> bytes:
    if not isinstance(value, Real):
        parameter.refuse(f"needs a number, and got {type(value).__name__}")
    is_bfloat = parameter.scalar == "bfloat16"
    try:
        with numpy.errstate(over="ignore"):
            rounded = numpy.array(float(value), "float32" if is_bfloat else parameter.scalar)
    except OverflowError:
        parameter.refuse("cannot hold so large a number")
    if is_bfloat and math.isfinite(rounded):
        bits = int(rounded.view("uint32"))
        bits += 0x7FFF + (bits >> 16 & 1)  # to the nearest, and a tie to even
        rounded = numpy.array(bits & 0xFFFF0000, "uint32").view("float32")
    if math.isfinite(value) and not numpy.isfinite(rounded):
        parameter.refuse(f"cannot hold {value}")
    return rounded.tobytes()[-parameter.bytes :]


def _by_value(parameter: Parameter, value: Any) -> bytes:
    """A bool, a half, a vector or a struct."""
    has_numbers = parameter.scalar and not parameter.scalar.startswith("float8")  # NumPy has only the bits of those
    if has_numbers and isinstance(value, numpy.ndarray | numpy.generic) and value.dtype.kind in "biufc":
        value = value.tolist()  # its bits may be those of another type
    if parameter.scalar == "bool" and isinstance(value, int):
        if value not in (0, 1):
            parameter.refuse(f"cannot hold {value}")
        return bytes([value])
    if parameter.scalar in ("float16", "bfloat16") and parameter.bytes == 2:
        return _float(parameter, value)
    if isinstance(value, complex):
        value = (value.real, value.imag)
    if isinstance(value, tuple | list) and has_numbers and value:
        lane = parameter._replace(bytes=2 if "16" in parameter.scalar else numpy.dtype(parameter.scalar).itemsize)
        data = b"".join(convert(lane, each).data for each in value)
    elif isinstance(value, numpy.ndarray | numpy.generic):
        data = value.tobytes()
    elif isinstance(value, bytes | ctypes.Structure):
        data = bytes(value)
    else:
        parameter.refuse(f"cannot be made from {type(value).__name__}")
    if len(data) != parameter.bytes:
        parameter.refuse(f"has {parameter.bytes} bytes, and got {len(data)}")
    return data


def convert(parameter: Parameter, value: object) -> Argument:
    if parameter.kind == "p":
        return _pointer(parameter, value)
    if parameter.kind in "iu":
        return _integer(parameter, value)
    return Argument(_float(parameter, value) if parameter.kind == "f" else _by_value(parameter, value))


def require_device(parameter: Parameter, array: Array, device: int) -> None:
    """`device` is that of the arrays before it, if there are any."""
    if ON_HOST not in (device, array.device) and array.device != device:
        parameter.refuse(f"is on GPU {array.device}, and the arrays before it are on GPU {device}")
