"""Turns a script's rules, which are Python text or functions, into expressions that mean the same in a spec."""

import ast
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from launchtune import InputError

Value = bool | int | float | str
Config = dict[str, Value]
Values = Mapping[str, Sequence[Value]]
Function = Callable[[Any], Any]

MAX_EXPRESSION_BYTES = 100_000
MAX_CALLS = 2_000_000

# A spec's expressions, or the records of its trials, have their own use for these names.
_TAKEN_NAMES = {
    *(f"{shape}_{axis}" for shape in ("block", "grid") for axis in "xyz"),
    *("warp_size", "sm_count", "max_shared_bytes", "true", "false"),
    *("block", "max_registers", "carveout", "cache", "load_cache"),
    *("status", "detail", "time_us", "samples_us", "compile_s", "registers"),
}
_SHARED_FUNCTIONS = {"min", "max", "abs", "int"}
_SHARED_SYNTAX = (
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.List, ast.Tuple, ast.Load),
    *(ast.boolop, ast.operator, ast.unaryop, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)
_MODULES = {"math": math, "np": np, "numpy": np}


def spec_name(parameter: str) -> str:
    return parameter + "_" if parameter in _TAKEN_NAMES else parameter


def plain_value(value: object, what: str) -> Value:
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, (bool, int, float, str)) or (isinstance(plain, float) and not math.isfinite(plain)):
        raise InputError(f"{what}: {value!r} is not supported; give an integer, a finite float, a boolean or text")
    return plain


def evaluate(text: str, names: Mapping[str, Any]) -> Any:
    return eval(text.strip(), {**_MODULES, **names})


def translate(text: str, values: Values, what: str) -> str | Function:
    """An expression where a spec reads the text as Python does, and otherwise a function to tabulate."""
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except SyntaxError as error:
        raise InputError(f"{what}: {text!r} is no Python expression: {error.msg}") from None
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in values]
    if _is_shared(tree, values) and not any(_may_divide_by_zero(node, values) for node in ast.walk(tree)):
        for node in names:
            node.id = spec_name(node.id)
        return f"({ast.unparse(tree)})"

    def function(config: Config) -> Any:
        try:
            return evaluate(text, {node.id: config[node.id] for node in names})
        except NameError as error:
            raise InputError(f"{what}: in {text!r}, {error}; the parameters are {', '.join(values)}") from None

    return function


def tabulate(function: Function, values: Values, what: str, is_reachable: Callable[[Config], bool]) -> str:
    """Writes a function of the parameters as nested conditionals.

    It branches only on the parameters that the function reads, so the size of the whole space does not matter.
    The function may raise for values that `is_reachable` denies.
    """
    calls = 0

    def branch(bound: Config) -> str:
        nonlocal calls
        calls += 1
        if calls > MAX_CALLS:
            raise InputError(f"{what} reads over {MAX_CALLS:,} combinations of the parameters; give it as text")
        config = _WatchedConfig(values, bound)
        result: object = 1
        try:
            result = function(config)
        except Exception:
            if config.first_unbound is None and is_reachable(bound):
                raise
        name = config.first_unbound
        if name is None:
            return repr(plain_value(result, what))
        groups: dict[str, list[Value]] = {}
        for value in values[name]:
            groups.setdefault(branch({**bound, name: value}), []).append(value)
        expression = _choose(spec_name(name), list(groups.items()))
        if len(expression) > MAX_EXPRESSION_BYTES:
            raise InputError(f"{what} has too many cases for a table; give it as text, or tune fewer values")
        return expression

    return branch({})


class _WatchedConfig(Mapping[str, Value]):
    """Gives a parameter that is not bound its first value, and remembers the first such read."""

    def __init__(self, values: Values, bound: Config) -> None:
        self._values = values
        self._bound = bound
        self.first_unbound: str | None = None

    def __getitem__(self, name: str) -> Value:
        if name in self._bound:
            return self._bound[name]
        first = self._values[name][0]
        self.first_unbound = self.first_unbound or name
        return first

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def copy(self) -> Config:
        return dict(self)


def _choose(name: str, groups: Sequence[tuple[str, list[Value]]]) -> str:
    """Halves the groups at each step, since a spec limits how deeply conditionals nest."""
    if len(groups) == 1:
        return groups[0][0]
    first, second = groups[: len(groups) // 2], groups[len(groups) // 2 :]
    listed = ",".join(repr(value) for _, group in first for value in group)
    return f"({_choose(name, first)} if {name} in [{listed}] else {_choose(name, second)})"


def _is_shared(node: ast.AST, values: Values) -> bool:
    if isinstance(node, ast.Name):
        return node.id in values
    if isinstance(node, ast.Constant):
        return isinstance(node.value, (int, float, str))
    if isinstance(node, ast.Call):
        is_known = isinstance(node.func, ast.Name) and node.func.id in _SHARED_FUNCTIONS and not node.keywords
        return is_known and all(_is_shared(argument, values) for argument in node.args)
    return isinstance(node, _SHARED_SYNTAX) and all(_is_shared(child, values) for child in ast.iter_child_nodes(node))


def _may_divide_by_zero(node: ast.AST, values: Values) -> bool:
    """That is an error in a spec, where Kernel Tuner only leaves the config out."""
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, (ast.Div, ast.FloorDiv, ast.Mod)):
        return False
    names = {name.id for name in ast.walk(node.right) if isinstance(name, ast.Name) and name.id in values}
    divisor = compile(ast.Expression(node.right), "divisor", "eval")
    combinations = itertools.product(*(values[name] for name in names))
    try:
        return any(eval(divisor, dict(zip(names, each, strict=True))) == 0 for each in combinations)
    except ZeroDivisionError:
        return True
