"""Measures what `optimize` and `run` gain on whole programs, and checks that they print the same.

    python3 tests/benchmarks/programs.py PROGRAMS [--time-limit 240] [--launchtune build/bin/launchtune]

Each line of PROGRAMS is a command, and perhaps `::` and other arguments that it is not optimised on.
docs/optimize.md has the method and the figures.
"""

import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from captures import parser_for, run

TIMING = re.compile(r"time|elapsed|took|/s\b|flop|bandwidth|throughput|speed|perf|\b[mnuµ]?s(ec\w*)?\b|\d[mnuµ]?s\b", re.IGNORECASE)


def scanned(launchtune: Path, command: list[str], folder: Path) -> tuple[float, list[str]]:
    """The time of all its kernels, and the lines that it prints which are not about time."""
    printed = run(launchtune, "scan", "--json", "-o", "scan.json", "--", *command, folder=folder).stdout
    kernels = json.loads((folder / "scan.json").read_text())["kernels"]
    return sum(kernel["time_us"] for kernel in kernels), [line for line in printed.splitlines() if not TIMING.search(line)]


def compare(launchtune: Path, program: list[str], folder: Path) -> tuple[float, str]:
    """The gain, and whether the output is the same. A line that differs between two runs without the plan may differ."""
    own_us, own = scanned(launchtune, program, folder)
    planned_us, planned = scanned(launchtune, [str(launchtune), "run", "plan", "--", *program], folder)
    again = own if planned == own else scanned(launchtune, program, folder)[1]
    lines = zip(own, planned, again, strict=False)
    changed = [(first, second) for first, second, third in lines if first == third != second]
    is_same = not changed and len(own) == len(planned)
    return own_us / planned_us, "same output" if is_same else f"OTHER OUTPUT {changed[:1]}"


def gain_of(launchtune: Path, words: list[str], time_limit: str, folder: Path) -> float:
    """A program that is not changed gains nothing."""
    split = words.index("::") if "::" in words else len(words)
    program = words[:split]
    start = time.perf_counter()
    optimize = [str(launchtune), "optimize", "-o", "plan", "--json", "--time-limit", time_limit, "--", *program]
    done = subprocess.run(optimize, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        print(f"failed: {done.stderr[-300:]}")
        return 1
    kernels = json.loads(done.stdout)["kernels"]
    print(f"{time.perf_counter() - start:.0f} s, ", end="")
    gain, output = compare(launchtune, program, folder) if any(kernel["changed"] for kernel in kernels) else (1, "unchanged")
    if output != "unchanged" and split < len(words):
        output += "; on other input {:.2f}×, {}".format(*compare(launchtune, program[:1] + words[split + 1 :], folder))
    print(f"{gain:.3f}×, {output}")
    for kernel in kernels[:4]:
        print(f"  {kernel['before_us']:.0f} → {kernel['after_us']:.0f} µs {kernel['name'][:30]}: {kernel.get('changes', kernel.get('why'))}")
    return gain


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--time-limit", default="240")
    options = parser.parse_args()
    gains = []
    for words in options.programs:
        print(f"{Path(words[0]).name}: ", end="", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            gains.append(gain_of(options.launchtune, words, options.time_limit, Path(folder)))
    print(f"{len(gains)} programs: {statistics.geometric_mean(gains):.3f}×, and at worst {min(gains):.3f}×")


if __name__ == "__main__":
    main()
