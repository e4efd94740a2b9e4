"""Measures what `tune --rewrite` gains on the top kernel of each of a list of programs.

    python3 tests/benchmarks/rewrites.py PROGRAMS [--launchtune build/bin/launchtune]

Each line of PROGRAMS is a command that runs a program, which was built with PTX in it. Needs cuobjdump.
docs/rewrites.md has the method and the figures.
"""

import argparse
import json
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def run(*command: str | Path, folder: Path) -> str:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=True, timeout=30).stdout


def capture(launchtune: Path, program: list[str], folder: Path) -> Path | str:
    """Gives the spec of the top kernel, with the program's own PTX as its source, or says why there is none."""
    folder.mkdir()
    try:
        run(launchtune, "scan", "--json", "-o", "scan.json", "--", *program, folder=folder)
        symbol = json.loads((folder / "scan.json").read_text())["kernels"][0]["symbol"]
        run(launchtune, "capture", "--kernel", symbol, "-o", "top", "--", *program, folder=folder)
        run("cuobjdump", "--extract-ptx", "all", program[0], folder=folder)
    except subprocess.CalledProcessError as failure:
        return str(failure.stderr).strip().splitlines()[-1][:100]
    except subprocess.TimeoutExpired:
        return "it ran too long"
    ptx = next(file for file in folder.glob("*.ptx") if f"{symbol}(" in file.read_text())
    ptx.rename(folder / "top/kernel.ptx")
    spec = folder / "top/spec.toml"
    spec.write_text(spec.read_text().replace("kernel.cubin", "kernel.ptx"))
    return spec


def gains_of(launchtune: Path, spec: Path, time_limit: str) -> tuple[float, float]:
    """Over the program's launch: of the best plain config, and of the winner. A run that fails gains nothing."""
    start = time.perf_counter()
    try:
        report = run(launchtune, "tune", spec, "--rewrite", "--json", "--metrics", "none", "--time-limit", time_limit, folder=spec.parent)
    except subprocess.SubprocessError as failure:
        print(f"tune failed: {str(getattr(failure, 'stderr', '')).strip()[-100:]}")
        return 1, 1
    best = json.loads(report)["best"][0]
    default_us = best.get("default_us", best["time_us"])
    plain, whole = default_us / best.get("plain", best)["time_us"], default_us / best["time_us"]
    lines = map(json.loads, spec.with_name("spec.trials.jsonl").read_text().splitlines())
    faults = [line["status"] for line in lines if line["type"] == "rewrite" and line["status"] not in ("ok", "skipped")]
    rewrites = {name: round(gain, 2) for name, gain in best.get("rewrite_gains", {}).items()}
    print(f"{default_us:.0f} µs, {plain:.2f}× plain, {whole:.2f}× in {time.perf_counter() - start:.1f} s {rewrites} {len(faults)} left out {set(faults) or ''}")
    return plain, whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=Path)
    parser.add_argument("--launchtune", type=Path, default=Path("build/bin/launchtune"))
    parser.add_argument("--time-limit", default="4")
    parser.add_argument("--journals", type=Path, help="a folder to keep the journals in")
    options = parser.parse_args()
    launchtune = options.launchtune.resolve()
    programs = [shlex.split(line) for line in options.programs.read_text().splitlines() if line.strip()]

    with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor(8) as pool:
        folders = [Path(root, str(number)) for number in range(len(programs))]
        # All captures end before anything is timed.
        specs = list(pool.map(capture, [launchtune] * len(programs), programs, folders))
        gains = []
        for program, spec in zip(programs, specs, strict=True):
            print(f"{Path(program[0]).name}: ", end="", flush=True)
            if isinstance(spec, str):
                print(f"not captured: {spec}")
            else:
                gains.append(gains_of(launchtune, spec, options.time_limit))
                if options.journals and (journal := spec.with_name("spec.trials.jsonl")).exists():
                    shutil.copy(journal, options.journals / f"{Path(program[0]).name}.jsonl")
    plain, whole = (statistics.geometric_mean(column) for column in zip(*gains, strict=True))
    print(f"{len(gains)} kernels: {plain:.3f}× without rewrites, {whole:.3f}× with them")


if __name__ == "__main__":
    main()
