"""Works out a spec's sizes and arguments from one call of a kernel."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._arguments import Argument, Parameter, scalar_of

_LENGTH = re.compile(r"\blen\(\s*(\w+)\s*\)")


def with_counts(rule: Any) -> Any:
    """The size that stands for `len(x)` is called `x_count`."""
    if isinstance(rule, str):
        return _LENGTH.sub(r"\1_count", rule)
    return [with_counts(each) for each in rule] if isinstance(rule, list | tuple) else rule


def size_name(parameter: Parameter) -> str:
    return f"{parameter.name}_count" if parameter.is_pointer else parameter.name


@dataclass(frozen=True)
class Layout:
    sizes: dict[str, int]
    arguments: list[dict[str, str]]  # the spec's tables
    factors: dict[str, list[str]]  # for each array, the sizes whose product is its count

    def sizes_in(self, parameters: Sequence[Parameter], arguments: Sequence[Argument]) -> dict[str, int]:
        given = {size_name(parameter): argument.size for parameter, argument in zip(parameters, arguments, strict=True)}
        return {name: given[name] for name in self.sizes}

    def fits(self, parameters: Sequence[Parameter], arguments: Sequence[Argument]) -> bool:
        sizes = self.sizes_in(parameters, arguments)
        counts = {parameter.name: argument.size for parameter, argument in zip(parameters, arguments, strict=True) if argument.array}
        return counts == {name: math.prod(sizes[each] for each in factors) for name, factors in self.factors.items()}


def _products(names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """The likelier first: `rows * columns` before `rows * rows`."""
    for choose in (itertools.combinations, itertools.combinations_with_replacement):
        for length in (1, 2, 3, 4):
            yield from choose(names, length)


def _array_table(parameter: Parameter, argument: Argument, factors: Sequence[str]) -> dict[str, str]:
    if argument.array is None:
        return {"name": parameter.name, "value": "0"}
    table = {"name": parameter.name, "count": " * ".join(factors)}
    item_bytes, dtype = argument.array.item_bytes, scalar_of(argument.array.dtype)
    element_bytes = parameter.element_bytes or 1
    if not parameter.scalar:
        is_number = parameter.element_bytes > 0 and re.fullmatch(r"(u?int|b?float)\d+", dtype)
        table["type"] = dtype if is_number else "uint8"
    if item_bytes != element_bytes:
        table["count"] += f" * {item_bytes} // {element_bytes}"
    return table


def layout_of(parameters: Sequence[Parameter], arguments: Sequence[Argument], launch: Mapping[str, object]) -> Layout:
    """An integer is a size if the launch reads it, or an array's count is a product of it. So a seed or a step is none."""
    pairs = list(zip(parameters, arguments, strict=True))
    read = set(re.findall(r"\w+", repr(list(launch.values()))))
    integers = {parameter.name: argument.size for parameter, argument in pairs if parameter.kind in "iu"}
    likely = sorted((name for name, value in integers.items() if value > 1 or name in read), key=lambda name: name not in read)[:12]
    factors = {}
    for parameter, argument in pairs:
        if argument.array:
            fitting = (each for each in _products(likely) if math.prod(integers[name] for name in each) == argument.size)
            own = (size_name(parameter),)
            factors[parameter.name] = list(own if own[0] in read else next(fitting, own))
    used = read.union(*factors.values())
    sizes = {size_name(parameter): argument.size for parameter, argument in pairs if parameter.kind in "iup" and size_name(parameter) in used}

    def table_of(parameter: Parameter, argument: Argument) -> dict[str, str]:
        if parameter.is_pointer:
            return _array_table(parameter, argument, factors.get(parameter.name, []))
        return {"name": parameter.name, **({"value": parameter.name} if parameter.name in sizes else {"bytes": argument.data.hex()})}

    return Layout(sizes, [table_of(*pair) for pair in pairs], factors)
