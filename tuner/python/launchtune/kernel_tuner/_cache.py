"""The file that `cache` names, in Kernel Tuner's format. A run resumes from the journal beside it."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from launchtune import InputError

from ._records import Record
from ._space import Space

_WRITER = "launchtune"


def cache_path(cache: str | os.PathLike[str], kernel_name: str, space: Space) -> Path:
    """Refuses a file whose results this call would destroy."""
    path = Path(os.fspath(cache).removesuffix(".json") + ".json").absolute()
    if not path.parent.is_dir():
        raise InputError(f"cache: there is no folder {path.parent}")
    if not path.exists():
        return path
    try:
        held = json.loads(path.read_bytes())
    except ValueError:
        held = None
    if not isinstance(held, dict) or held.get("written_by") != _WRITER:
        raise InputError(f"cache: launchtune did not write {path}, and cannot resume from it; name another file")
    if held.get("kernel_name") != kernel_name or held.get("tune_params_keys") != list(space.values):
        raise InputError(f"cache: {path} is for another kernel or other parameters; name another file")
    return path


def write_cache(path: Path, header: Record, space: Space, records: Sequence[Record]) -> None:
    entries = {",".join(str(record[name]) for name in space.values): record for record in records}
    contents = {
        "written_by": _WRITER,
        **header,
        "tune_params_keys": list(space.values),
        "tune_params": space.values,
        "cache": entries,
    }
    unfinished = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    unfinished.write_text(json.dumps(contents, indent=0, default=_plain), encoding="utf-8")
    unfinished.replace(path)


def _plain(value: object) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    return "callable" if callable(value) else str(value)
