"""Measures what `tune --rewrite` gains on the top kernel of each of a list of programs.

    python3 tests/benchmarks/rewrites.py PROGRAMS [--launchtune build/bin/launchtune]

Each line of PROGRAMS is a command that runs a program, which was built with PTX in it.
docs/rewrites.md has the method and the figures.
"""

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from captures import capture_all, parser_for, run


def gains_of(launchtune: Path, spec: Path, time_limit: str) -> tuple[float, float]:
    """Over the program's launch: of the best plain config, and of the winner. A run that fails gains nothing."""
    start = time.perf_counter()
    try:
        report = run(launchtune, "tune", spec, "--rewrite", "--json", "--metrics", "none", "--time-limit", time_limit, folder=spec.parent)
    except subprocess.SubprocessError as failure:
        print(f"tune failed: {str(getattr(failure, 'stderr', '')).strip()[-100:]}")
        return 1, 1
    best = json.loads(report.stdout)["best"][0]
    default_us = best.get("default_us", best["time_us"])
    plain, whole = default_us / best.get("best_plain", best.get("plain", best))["time_us"], default_us / best["time_us"]
    lines = map(json.loads, spec.with_name("spec.trials.jsonl").read_text().splitlines())
    faults = [line for line in lines if line["type"] in ("rewrite", "rejected", "final") and "rewrites" in line and line["status"] not in ("ok", "skipped")]
    rewrites = {name: round(gain, 2) for name, gain in best.get("rewrite_gains", {}).items()}
    print(f"{default_us:.0f} µs, {plain:.2f}× plain, {whole:.2f}× in {time.perf_counter() - start:.1f} s {rewrites} {len(faults)} left out")
    for fault in faults:
        print(f"  {fault['type']} of {fault['block']} {fault['parameters']} {fault['rewrites']}: {fault['status']}, {fault.get('detail')}")
    return plain, whole


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--time-limit", default="4")
    parser.add_argument("--journals", type=Path, help="a folder to keep the journals in")
    options = parser.parse_args()

    gains = []
    with tempfile.TemporaryDirectory() as root:
        # All captures end before anything is timed.
        captures = capture_all(options.launchtune, options.programs, Path(root), with_source=False)
        for program, capture in zip(options.programs, captures, strict=True):
            print(f"{Path(program[0]).name}: ", end="", flush=True)
            if capture.spec is None:
                print(f"{capture.outcome}: {capture.messages}")
                gains.append((1.0, 1.0))
                continue
            gains.append(gains_of(options.launchtune, capture.spec, options.time_limit))
            if options.journals and (journal := capture.spec.with_name("spec.trials.jsonl")).exists():
                shutil.copy(journal, options.journals / f"{Path(program[0]).name}.jsonl")
    plain, whole = (statistics.geometric_mean(column) for column in zip(*gains, strict=True))
    print(f"{len(gains)} kernels: {plain:.3f}× without rewrites, {whole:.3f}× with them")


if __name__ == "__main__":
    main()
