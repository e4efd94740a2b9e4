"""Runs Kernel Tuner's example scripts with Kernel Tuner, and with launchtune by changing only the import.

    python3 tests/benchmarks/versus/examples.py kernel_tuner/examples/cuda vector_add stencil

The two tuners time a kernel differently, so the last column has Kernel Tuner's own time for launchtune's winner.
Needs kernel-tuner, CuPy and the launchtune package.
"""

import argparse
import importlib
import json
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MODULES = {"theirs": "kernel_tuner", "ours": "launchtune.kernel_tuner"}
CACHE_VARIABLES = ("CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "LAUNCHTUNE_CACHE_DIR")
CALLS_FILE = "calls.jsonl"
ROW = "{:<46} {:>9} {:>11} {:>11} {:>12} {:>12} {:>14}"


@dataclass
class Run:
    wall: str
    calls: list[dict[str, Any]]
    failed: bool = False


def with_our_import(script: str) -> str:
    script = re.sub(r"^import kernel_tuner$", "from launchtune import kernel_tuner", script, flags=re.MULTILINE)
    functions = r"^from kernel_tuner (?=import (tune|run)_kernel)"
    return re.sub(functions, "from launchtune.kernel_tuner ", script, flags=re.MULTILINE)


def run_script(side: str, script: str, backend: str) -> None:
    """Runs the script in this process, and logs what each of its calls of `tune_kernel` returns."""
    # Kernel Tuner imports PyTorch where it finds it, which takes seconds that are not its own.
    sys.modules["torch"] = None  # type: ignore[assignment]
    importlib.import_module("numpy").random.seed(0)
    tuner: Any = importlib.import_module(MODULES[side])
    tune_kernel, run_kernel = tuner.tune_kernel, tuner.run_kernel
    # Kernel Tuner asks for C++11 unless it is told otherwise, which CUDA 13's libraries refuse.
    usual = {"compiler_options": ["--std=c++17"]} if side == "theirs" else {}
    lang = {"lang": backend} if side == "theirs" else {}

    def logged(*arguments: Any, **options: Any) -> Any:
        results, env = tune_kernel(*arguments, **usual | options | lang)
        names = list(options.get("tune_params") or arguments[4])

        def key(result: dict[str, Any]) -> str:
            return " ".join(f"{name}={result[name]}" for name in names)

        times_us = {key(result): 1e3 * result["time"] for result in results if isinstance(result.get("time"), float)}
        with open(CALLS_FILE, "a") as calls:
            print(json.dumps({"kernel": arguments[0], "winner": key(env["best_config"]), "us": times_us}), file=calls)
        return results, env

    tuner.tune_kernel = logged
    tuner.run_kernel = lambda *arguments, **options: run_kernel(*arguments, **usual | options | lang)
    if script.startswith("test_"):
        sys.exit(importlib.import_module("pytest").main(["-q", script]))
    runpy.run_path(script, run_name="__main__")


def measure(side: str, name: str, options: argparse.Namespace) -> Run:
    """Runs one script in a copy of its folder, with empty compile caches."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(options.folder, Path(temporary, "examples")))
        script, log = folder / f"{name}.py", folder / "output.log"
        if side == "ours":
            script.write_text(with_our_import(script.read_text()))
        caches = {key: str(Path(temporary, key)) for key in CACHE_VARIABLES}
        command = [sys.executable, str(Path(__file__).resolve()), ".", script.name, "--inside", side]
        start_s = time.perf_counter()
        with log.open("w") as output:
            process = subprocess.Popen(
                [*command, "--backend", options.backend],
                cwd=folder,
                env={**os.environ, **caches, "TMPDIR": temporary},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            failed = process.wait(options.time_limit) != 0
            wall = "failed" if failed else f"{time.perf_counter() - start_s:.1f}"
        except subprocess.TimeoutExpired:
            failed, wall = True, f">{options.time_limit:g}"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # with its workers, which would keep the GPU busy
                process.wait()
        if failed:
            print(f"{name}, {side}: {wall}", *log.read_text().splitlines()[-8:], sep="\n    ", file=sys.stderr)
        if options.logs:
            options.logs.mkdir(parents=True, exist_ok=True)
            shutil.copy(log, options.logs / f"{name}.{side}.log")
        lines = (folder / CALLS_FILE).read_text().splitlines() if (folder / CALLS_FILE).exists() else []
        return Run(wall, [json.loads(line) for line in lines], failed)


def print_rows(name: str, theirs: Run, ours: Run) -> None:
    def time_of(winner: dict[str, Any], clock: dict[str, Any]) -> str:
        time_us = clock.get("us", {}).get(winner.get("winner"))
        return "-" if time_us is None else f"{time_us:.1f}"

    count = max(len(theirs.calls), len(ours.calls), 1)
    for index in range(count):
        their, our = (run.calls[index] if index < len(run.calls) else {} for run in (theirs, ours))
        label = name if count == 1 else f"{name}: {(their or our)['kernel']}"
        configs = "/".join(str(len(call["us"])) if call else "-" for call in (their, our))
        walls = (theirs.wall, ours.wall) if index == 0 else ("", "")
        times = time_of(their, their), time_of(our, our), time_of(our, their)
        print(ROW.format(label, configs, *walls, *times), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="Kernel Tuner's examples/cuda")
    parser.add_argument("names", nargs="+", metavar="NAME", help="a script in it")
    parser.add_argument("--only", choices=list(MODULES), help="run one side")
    parser.add_argument("--time-limit", type=float, default=120, metavar="S", help="for each script on each side")
    parser.add_argument("--backend", choices=["cupy", "nvcuda"], default="cupy", help="Kernel Tuner's lang")
    parser.add_argument("--logs", type=Path, metavar="DIR", help="keep what each script prints")
    parser.add_argument("--inside", choices=list(MODULES), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        run_script(options.inside, options.names[0], options.backend)
        return
    names = [name.removesuffix(".py") for name in options.names]
    for name in names:
        if not (options.folder / f"{name}.py").is_file():
            parser.error(f"there is no {name}.py in {options.folder}")

    print(ROW.format("", "configs", "theirs, s", "ours, s", "theirs, us", "ours, us", "ours by theirs"))
    failed = False
    for name in names:
        runs = [measure(side, name, options) if options.only in (None, side) else Run("-", []) for side in MODULES]
        print_rows(name, *runs)
        failed |= any(run.failed for run in runs)
    sys.exit(failed)


if __name__ == "__main__":
    main()
