"""A kernel that is tuned and launched on a program's own arrays."""

import dataclasses
import hashlib
import json
import operator
import os
import re
import tempfile
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _toml
from ._arguments import Argument, Parameter, convert, require_device
from ._arrays import ON_HOST, describe
from ._errors import ArgumentError, InputError
from ._expected import expected_bytes
from ._host import DeviceCopies
from ._layout import Layout, layout_of, signature_tables, with_counts, with_size_names
from ._result import Result
from ._tuning import Metrics, PathName, paths_of, run_tuning, settings_of
from .lib import _core

Extents = str | int | Sequence[str | int]
_MARK = "# Written by launchtune.Kernel, which reads this line again: "


def _replace_file(path: Path, text: str) -> None:
    """Several processes may write it at once, as the ranks of a job do."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        (Path(folder) / path.name).write_text(text, encoding="utf-8")
        (Path(folder) / path.name).replace(path)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _values_of(parameter: object) -> str | list[object]:
    """Text is an expression, and a lone value is a list of one."""
    if isinstance(parameter, str):
        return parameter
    return list(parameter) if isinstance(parameter, Iterable) else [parameter]


class Kernel(_core.Launcher):
    """Calling it launches the best config that is known for the arguments' sizes, on the framework's current stream.

    `source` is CUDA C++, or the path of a file. The other keywords are a spec's keys, and their expressions may read the
    kernel's integer arguments and `len(array)`. Winners are kept in the file `result`, by default in the cache folder.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        name: str,
        *,
        threads: Extents | None = None,
        grid: Extents | None = None,
        block: Extents | Sequence[Extents] = "auto",
        shared_bytes: str | int | None = None,
        parameters: Mapping[str, object] | None = None,
        where: str | Sequence[str] | None = None,
        default: Mapping[str, object] | None = None,
        options: str | Sequence[str] | None = None,
        include: PathName | Sequence[PathName] = (),
        rewrite: bool | Sequence[str] = False,
        rtol: float | None = None,
        atol: float | None = None,
        result: PathName | None = None,
    ) -> None:
        super().__init__()
        if (threads is None) == (grid is None):
            raise InputError('give either threads or grid, as in threads="n"')
        is_file = not isinstance(source, str) or re.fullmatch(r"[^\n;{]+\.(cu|cuh|ptx|cubin)", source) is not None
        self._text = None if is_file else str(source)
        self._file = Path(source).absolute() if is_file else None
        self._kernel: dict[str, object] = {"name": name, "options": options, "rewrite": rewrite or None}
        self._tables: dict[str, Any] = {
            "launch": {"threads": threads, "grid": grid, "block": block, "shared_bytes": shared_bytes, "where": where},
            "parameters": {key: _values_of(each) for key, each in (parameters or {}).items()},
            "default": dict(default or {}),
            "verify": {"rtol": rtol, "atol": atol},
        }
        self._source_hash = self._hash_source()
        # It has no paths in it, so that a named result still serves after its project has moved.
        self._key = _hash(self._source_hash + _toml.dumps({"kernel": self._kernel, **self._tables}))
        self._kernel |= {"source": self._file, "include": [each.absolute() for each in paths_of(include)] or None}
        stem = re.sub(r"\W+", "_", name)[:60]
        folder = f"{stem}-{_hash(self._key + _toml.dumps(self._kernel))}"
        self.result_path = Path(result or _core.cache_folder() / "kernels" / folder / f"{stem}.tuned.toml").absolute()
        self._spec_path = self.result_path.with_name(self.result_path.name.removesuffix(".toml").removesuffix(".tuned") + ".kernel.toml")
        self._kernel["source"] = self._kernel["source"] or self._spec_path.with_suffix(".cu").name
        self._parameters: list[Parameter] = []
        self._loaded: tuple[Layout, _core.Kernel] | None = None
        self._retired: list[_core.Kernel] = []  # a graph may still hold their code
        self._lock = threading.Lock()  # for the first calls, which may come from several threads

    def tune(
        self,
        *values: object,
        expected: object = None,
        stream: object = None,
        strategy: str = "auto",
        budget: int | None = None,
        time_limit: float | None = None,
        seed: int = 0,
        jobs: int | None = None,
        metrics: Metrics = "winner",
        fresh: bool = False,
        quiet: bool = False,
    ) -> Result:
        """Tunes on copies of the arguments, and keeps the winner for their sizes.

        `expected` is the truth: an array, several by name, or a function that takes the kernel's arguments and returns
        those or writes them in place. Without it, the truth is the default config's output.
        """
        if self._hash_source() != self._source_hash:
            raise InputError(f"{self._file} has changed since this Kernel was made; make a new one")
        arguments, device = self._arguments_of(values)
        truths = expected_bytes(expected, self._parameters, values, arguments)
        layout = self._saved_layout()
        if layout is None or not layout.fits(self._parameters, arguments):
            layout = layout_of(self._parameters, arguments, self._rules())
        if self._text is not None:
            _replace_file(self._spec_path.with_suffix(".cu"), self._text)
        _replace_file(self._spec_path, f"{_MARK}{json.dumps([self._key, dataclasses.asdict(layout)])}\n{self._spec_text(layout)}")
        with self._lock:
            kernel = self._load(layout, _core.Spec.load(self._spec_path), self.result_path)

        arrays = [each.array for each in arguments if each.array]
        queue = next((each.current_stream(device) for each in arrays if each.device != ON_HOST), 0)
        handle = queue if stream is None else self._stream_handle(stream)
        copies = DeviceCopies((each for each in arrays if each.device == ON_HOST), device)
        data = [copies.data_of(each) for each in arguments]
        sizes = layout.sizes_in(self._parameters, arguments)
        settings = settings_of(strategy=strategy, budget=budget, time_limit=time_limit, seed=seed, jobs=jobs, metrics=metrics, fresh=fresh)
        try:
            return run_tuning(lambda console: kernel.tune(device, handle, sizes, data, truths, settings, console), self.result_path, quiet)
        finally:
            self._bind_sizes(layout)  # so that later launches select anew

    def _hash_source(self) -> str:
        try:
            return hashlib.sha256(self._file.read_bytes() if self._file else str(self._text).encode()).hexdigest()
        except OSError as error:
            raise InputError(f"cannot read {self._file}: {error.strerror}") from None

    def _arguments_of(self, values: Sequence[object]) -> tuple[list[Argument], int]:
        """With their GPU."""
        if not self._parameters:
            device = max((array.device for array in map(describe, values) if array), default=0)
            spec = _core.Spec.parse(_toml.dumps({"kernel": self._kernel, **signature_tables(self._tables)}), self._text)
            self._parameters = with_size_names(Parameter(*each) for each in spec.parameters(max(device, 0)))
        if len(values) != len(self._parameters):
            names = ", ".join(f"{each.type} {each.name}" for each in self._parameters)
            raise ArgumentError(f"{self._kernel['name']} takes {len(self._parameters)} arguments, and got {len(values)}: ({names})")
        arguments = [convert(parameter, value) for parameter, value in zip(self._parameters, values, strict=True)]
        device = ON_HOST
        for parameter, argument in zip(self._parameters, arguments, strict=True):
            if argument.array:
                require_device(parameter, argument.array, device)
                device = max(device, argument.array.device)
        return arguments, max(device, 0)

    def _rules(self) -> Any:
        return with_counts(self._tables, self._parameters)

    def _spec_text(self, layout: Layout) -> str:
        return _toml.dumps({"kernel": self._kernel, "sizes": layout.sizes, **self._rules(), "arguments": layout.arguments})

    def _saved_layout(self) -> Layout | None:
        try:
            key, layout = json.loads(self._spec_path.read_text(encoding="utf-8-sig").partition("\n")[0].removeprefix(_MARK))
            return Layout(**layout) if key == self._key else None
        except FileNotFoundError:
            return None
        except (ValueError, TypeError):
            raise InputError(f"{self._spec_path} is not what launchtune.Kernel wrote; remove it, or name another result") from None

    def _load(self, layout: Layout, spec: _core.Spec, result: Path) -> _core.Kernel:
        kernel = _core.Kernel(spec, result)
        self._retired += [self._loaded[1]] if self._loaded else []
        self._loaded = (layout, kernel)
        self._bind_sizes(layout)
        return kernel

    def _bind_sizes(self, layout: Layout) -> None:
        self._bind([(each.kind, each.bytes, each.size_name in layout.sizes) for each in self._parameters])

    def _load_from_memory(self, layout: Layout, is_tuned: bool) -> _core.Kernel:
        """The file of the spec may have another machine's paths."""
        result = self.result_path if is_tuned else self._spec_path.with_suffix(".untuned")
        if not is_tuned and self.result_path.exists():
            warnings.warn(f"{self.result_path} has no winner for the kernel as it is now, so its default runs; tune again", stacklevel=3)
        return self._load(layout, _core.Spec.parse(self._spec_text(layout), self._text), result)

    # The native launcher calls these four.

    def _prepare(self, values: Sequence[object]) -> None:
        with self._lock:
            arguments, _ = self._arguments_of(values)
            if self._loaded is None:
                saved = self._saved_layout()
                self._load_from_memory(saved or layout_of(self._parameters, arguments, self._rules()), is_tuned=saved is not None)

    def _convert(self, index: int, value: object, device: int) -> Argument:
        parameter = self._parameters[index]
        argument = convert(parameter, value)
        if argument.array and argument.array.device == ON_HOST:
            parameter.refuse("is in the host's memory, which works only for tuning; move it to the GPU")
        if argument.array:
            require_device(parameter, argument.array, device)
        return argument

    def _select(self, sizes_and_device: Sequence[int]) -> _core.Launch:
        assert self._loaded is not None
        layout, kernel = self._loaded
        device, sizes = sizes_and_device[-1], dict(zip(layout.sizes, sizes_and_device[:-1], strict=True))
        try:
            return kernel.select(device, sizes)
        except InputError as error:
            if "no usable entry is left" not in str(error):  # as after a change to a header
                raise
        return self._load_from_memory(layout, is_tuned=False).select(device, sizes)

    @staticmethod
    def _stream_handle(stream: Any) -> int:
        if hasattr(stream, "__cuda_stream__"):
            return int(stream.__cuda_stream__()[1])
        try:
            return operator.index(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))
        except TypeError:
            raise ArgumentError(f"stream needs a stream or its handle, and got {type(stream).__name__}") from None
