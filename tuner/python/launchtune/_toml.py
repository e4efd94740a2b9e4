"""Writes specs, since Python's library only reads TOML."""

import json
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from os import PathLike, fspath

import numpy

from ._errors import InputError


def _text(value: object) -> str:
    if isinstance(value, bool | numpy.bool_):
        return str(value).lower()
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real):
        return repr(float(value))
    if isinstance(value, str | PathLike):
        return json.dumps(fspath(value), ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_pairs(value)) + " }"
    if isinstance(value, Iterable):
        return "[" + ", ".join(map(_text, value)) + "]"
    raise InputError(f"a spec cannot hold {value!r}")


def _pairs(table: Mapping[str, object]) -> list[str]:
    given = {key if key.isidentifier() and key.isascii() else _text(key): value for key, value in table.items() if value is not None}
    return [f"{key} = {_text(value)}" for key, value in given.items()]


def dumps(table: Mapping[str, object]) -> str:
    """It leaves out the keys whose value is None."""
    plain: dict[str, object] = {}
    sections: list[str] = []
    for key, value in table.items():
        if isinstance(value, Mapping):
            sections += ["", f"[{key}]", *_pairs(value)] if _pairs(value) else []
        elif isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
            sections += [line for item in value for line in ("", f"[[{key}]]", *_pairs(item))]
        else:
            plain[key] = value
    return "\n".join([*_pairs(plain), *sections, ""])
