"""Works out a spec's sizes and arguments from one call of a kernel."""

import itertools
import keyword
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._arguments import Argument, Parameter, scalar_of

_LENGTH = re.compile(r"\blen\(\s*(\w+)\s*\)")
_TEXT_OR_NAME = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.])([A-Za-z_]\w*)\b(?!\s*[(.])""")
# Words that have a meaning of their own in an expression, and so cannot name a size.
_TAKEN = {*keyword.kwlist, "true", "false", "warp_size", "sm_count", "max_shared_bytes"}
_SHAPES = {f"{shape}_{axis}" for shape in ("block", "grid") for axis in "xyz"}


def with_size_names(parameters: Iterable[Parameter]) -> list[Parameter]:
    """The size that stands for `len(x)` is called `x_count`. A name that is taken gets an underscore."""
    named = list(parameters)
    taken = {each.name for each in named}
    for index, each in enumerate(named):
        name = f"{each.name}_count" if each.is_pointer else each.name
        while name in _TAKEN | _SHAPES or (name != each.name and name in taken):
            name += "_"
        taken.add(name)
        named[index] = each._replace(size_name=name)
    return named


def with_counts(rule: Any, parameters: Sequence[Parameter]) -> Any:
    """Puts its size in the place of each `len(x)`."""
    if isinstance(rule, str):
        counts = {each.name: each.size_name for each in parameters if each.is_pointer}
        return _LENGTH.sub(lambda length: counts.get(length[1], length[0]), rule)
    if isinstance(rule, Mapping):
        return {key: with_counts(each, parameters) for key, each in rule.items()}
    return [with_counts(each, parameters) for each in rule] if isinstance(rule, list | tuple) else rule


def names_in(rule: object) -> set[str]:
    """The variables that an expression reads, or a list of them."""
    if isinstance(rule, str):
        return set(_TEXT_OR_NAME.findall(rule)) - {"", *re.findall(r"\bfor\s+(\w+)", rule), *_TAKEN}
    return {name for each in rule for name in names_in(each)} if isinstance(rule, list | tuple) else set()


def _listed(rule: Any) -> list[Any]:
    return [] if rule is None else list(rule) if isinstance(rule, list | tuple) else [rule]


def _at_a_stand_in_size(rule: str) -> str:
    rule = _LENGTH.sub(r"\1", rule)
    sizes = names_in(rule)
    return _TEXT_OR_NAME.sub(lambda word: "1024" if word[1] in sizes else word[0], rule)


def signature_tables(tables: Mapping[str, Any]) -> dict[str, object]:
    """Enough of a spec to compile the default. Only that tells what the arguments are called, so no rule may need them yet."""
    launch, parameters, default = tables["launch"], dict(tables["parameters"]), {}
    known = {name for name, rule in parameters.items() if not isinstance(rule, str) or not names_in(rule)}
    for name, rule in tables["default"].items():
        listed = parameters.get(name)
        is_text = f"'{rule}'" in listed.replace('"', "'") if isinstance(listed, str) else rule in _listed(listed)
        if is_text or names_in(rule) <= known:
            default[name] = rule
        else:
            known.discard(name)
    for name, rule in tables["parameters"].items():
        if isinstance(rule, str) and names_in(rule):
            parameters[name] = [default.pop(name)] if name in default else _at_a_stand_in_size(rule)
    if not names_in(default.get("block")) <= known:
        del default["block"]
    has_block = launch["block"] == "auto" or names_in(launch["block"]) <= known
    known |= {"block_x", "block_y", "block_z"} if has_block else set()
    rules = {
        "threads": [1] * len(_listed(launch["threads"]) or _listed(launch["grid"])),
        "block": launch["block"] if has_block else None,
        "where": [each for each in _listed(launch["where"]) if names_in(each) <= known] or None,
    }
    return {"launch": rules, "parameters": parameters, "default": default}


@dataclass(frozen=True)
class Layout:
    sizes: dict[str, int]
    arguments: list[dict[str, str]]  # the spec's tables
    factors: dict[str, list[str]]  # for each array, the sizes whose product is its count

    def sizes_in(self, parameters: Sequence[Parameter], arguments: Sequence[Argument]) -> dict[str, int]:
        given = {parameter.size_name: argument.size for parameter, argument in zip(parameters, arguments, strict=True)}
        return {name: given[name] for name in self.sizes}

    def fits(self, parameters: Sequence[Parameter], arguments: Sequence[Argument]) -> bool:
        sizes = self.sizes_in(parameters, arguments)
        arrays = [(parameter, argument) for parameter, argument in zip(parameters, arguments, strict=True) if argument.array]
        counts = {name: math.prod(sizes[each] for each in factors) for name, factors in self.factors.items()}
        return counts == {parameter.name: argument.size for parameter, argument in arrays} and all(
            _array_table(parameter, argument, self.factors[parameter.name]) in self.arguments for parameter, argument in arrays
        )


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
    is_number = re.fullmatch(r"(u?int|b?float)(8|16|32|64)", dtype) is not None
    if not parameter.scalar:
        table["type"] = dtype if is_number else "uint8"
    # The count of a `void*` is in elements of `type`.
    element_bytes = parameter.element_bytes or (int(re.sub(r"\D", "", dtype)) // 8 if is_number else 1)
    if item_bytes != element_bytes:
        table["count"] += f" * {item_bytes} // {element_bytes}"
    return table


def layout_of(parameters: Sequence[Parameter], arguments: Sequence[Argument], tables: Mapping[str, Any]) -> Layout:
    """An integer is a size if a rule reads it, or an array's count is a product of it. So a seed or a step is none."""
    pairs = list(zip(parameters, arguments, strict=True))
    lists = [each for each in tables["parameters"].values() if isinstance(each, str)]
    read = names_in([*tables["launch"].values(), *tables["default"].values(), *lists])
    integers = {parameter.size_name: argument.size for parameter, argument in pairs if parameter.kind in "iu" and argument.size >= 0}
    likely = sorted((name for name, value in integers.items() if value > 1 or name in read), key=lambda name: name not in read)[:12]
    factors = {}
    for parameter, argument in pairs:
        if argument.array:
            fitting = (each for each in _products(likely) if math.prod(integers[name] for name in each) == argument.size)
            own = (parameter.size_name,)
            factors[parameter.name] = list(own if own[0] in read else next(fitting, own))
    used = read.union(*factors.values())
    sizes = {each.size_name: argument.size for each, argument in pairs if each.kind in "iup" and each.size_name in used}

    def table_of(parameter: Parameter, argument: Argument) -> dict[str, str]:
        if parameter.is_pointer:
            return _array_table(parameter, argument, factors.get(parameter.name, []))
        if parameter.size_name in sizes:
            return {"name": parameter.name, "value": parameter.size_name}
        return {"name": parameter.name, "bytes": argument.data.hex()}

    return Layout(sizes, [table_of(*pair) for pair in pairs], factors)
