"""The truth that `Kernel.tune` is given."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from ._arguments import Argument, Parameter, convert
from ._errors import InputError
from ._host import bytes_of, contiguous


def _copy_of(array: Any) -> Any:
    return array.detach().clone() if hasattr(array, "clone") and hasattr(array, "detach") else copy.deepcopy(array)


def _by_name(truth: Any, outputs: Sequence[str]) -> Mapping[str, Any]:
    if isinstance(truth, Mapping):
        return truth
    arrays = truth if isinstance(truth, tuple | list) else [truth]
    if len(arrays) != len(outputs):
        raise InputError(f"the kernel may write to {', '.join(outputs)}, so say which is meant, as in expected={{'{outputs[0]}': ...}}")
    return dict(zip(outputs, arrays, strict=True))


def expected_bytes(expected: Any, parameters: Sequence[Parameter], values: Sequence[object], arguments: Sequence[Argument]) -> dict[int, bytes]:
    """By the place of each argument that has a truth."""
    outputs = {each.name: index for index, each in enumerate(parameters) if arguments[index].array and not each.is_const}
    if expected is None:
        return {}
    if not outputs:
        raise InputError("the kernel has no array to write to, so nothing can be expected")
    if callable(expected):
        copies = [_copy_of(value) if argument.array else value for value, argument in zip(values, arguments, strict=True)]
        returned = expected(*copies)
        expected = returned if returned is not None else {name: copies[index] for name, index in outputs.items()}
    truths = {}
    for name, value in _by_name(expected, list(outputs)).items():
        if name not in outputs:
            raise InputError(f"'{name}' is none of the arrays that the kernel may write to: {', '.join(outputs)}")
        index = outputs[name]
        kept = contiguous(value)
        parameter = parameters[index]._replace(name=f"expected {name}", is_const=True)
        array = convert(parameter, kept).array
        if array is None or array.count != arguments[index].size:
            parameter.refuse(f"needs {arguments[index].size} elements, and has {array.count if array else 'none'}")
        truths[index] = bytes_of(array)
    return truths
