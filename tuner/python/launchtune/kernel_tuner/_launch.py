"""A spec's `[launch]`, from `problem_size`, the grid divisors and `smem_args`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from launchtune import InputError

from ._expressions import Config, Function, evaluate, spec_name
from ._space import Space

Extent = int | np.integer[Any] | str
ProblemSize = Extent | Sequence[Extent] | Function
Divisor = Extent | Function | Sequence[Extent | Function] | None


def launch_table(
    space: Space, problem_size: ProblemSize, divisors: Sequence[Divisor], smem_args: Mapping[str, Any] | None
) -> dict[str, Any]:
    grid = []
    extents = _extents(space, problem_size)
    for axis, extent, divisor, block_name in zip("xyz", extents, divisors, space.block_names, strict=True):
        usual = spec_name(block_name) if block_name in space.values else "1"
        product = usual if divisor is None else _product(space, divisor, f"grid_div_{axis}")
        grid.append(f"ceil_div({extent}, {product})")
    table: dict[str, Any] = {"block": space.block, "grid": grid, "where": space.where}
    for key, size in (smem_args or {}).items():
        if key != "size":
            raise InputError(f"smem_args[{key!r}] is not supported; the only key is 'size'")
        table["shared_bytes"] = f"int({space.expression(size, 'smem_args')})"
    return {**table, "max_registers": "default", "carveout": "default"}


def _extents(space: Space, problem_size: ProblemSize) -> list[str]:
    if not callable(problem_size):
        return [f"int({space.expression(extent, 'problem_size')})" for extent in _three_extents(problem_size)]
    return [space.expression(partial(_extent_at, problem_size, axis), "problem_size") for axis in range(3)]


def _extent_at(problem_size: Callable[[Config], object], axis: int, config: Config) -> int:
    extent = _three_extents(problem_size(config))[axis]
    return int(evaluate(extent, config) if isinstance(extent, str) else extent)


def _three_extents(size: object) -> list[Extent]:
    extents: list[Any] = list(size) if isinstance(size, Iterable) and not isinstance(size, str) else [size]
    if not 1 <= len(extents) <= 3 or not all(isinstance(extent, (int, np.integer, str)) for extent in extents):
        raise InputError(f"problem_size is {size!r}; give one to three integers or expressions")
    return [*extents, 1, 1][:3]


def _product(space: Space, divisor: object, what: str) -> str:
    # Kernel Tuner drops the fraction of a divisor that is text, and keeps that of a function.
    if isinstance(divisor, str):
        return f"int({space.expression(divisor, what)})"
    if isinstance(divisor, Iterable):
        return " * ".join(_product(space, factor, what) for factor in divisor) or "1"
    return space.expression(divisor, what)
