"""Measures what `run` adds to a launch and to start-up.

    python3 tests/benchmarks/swap_cost.py SWAPS [--launchtune build/bin/launchtune]

SWAPS is tests/gpu/programs/swaps.cu, built with PTX. docs/optimize.md has the figures.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from captures import run


def times_of(*command: str | Path, folder: Path) -> tuple[float, ...]:
    """In µs: of the command around a program that does nothing, the first launch, a later one, and one of a twin with no plan."""
    *prefix, _ = command
    start = time.perf_counter()
    run(*prefix, "true", folder=folder)
    empty_us = 1e6 * (time.perf_counter() - start)
    return empty_us, *map(float, run(*command, "timed", folder=folder).stdout.split()[:3])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("swaps", type=lambda path: Path(path).resolve())
    parser.add_argument("--launchtune", type=lambda path: Path(path).resolve(), default="build/bin/launchtune")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root)
        print(run(options.launchtune, "optimize", "-o", "plan", "--", options.swaps, "plain", folder=folder).stdout)
        print((folder / "plan/plan.toml").read_text().count("kind ="), "guards")
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # cores differ by more than what is measured
        ways = {"alone": [], "under run": [options.launchtune, "run", "plan", "--"]}
        rounds = [[times_of(*prefix, options.swaps, folder=folder) for prefix in ways.values()] for _ in range(options.rounds)]
    for way, samples in zip(ways, zip(*rounds, strict=True), strict=True):
        empty_us, first_us, launch_us, twin_us = map(statistics.median, zip(*samples, strict=True))
        print(f"{way}: {empty_us / 1e3:.1f} ms to start, {first_us / 1e3:.1f} ms for the first launch, then {launch_us:.3f} µs; the twin {twin_us:.3f} µs")


if __name__ == "__main__":
    main()
