"""Measures what `optimize` and `run` gain on whole programs, and checks that they print the same.

    python3 tests/benchmarks/programs.py PROGRAMS [--time-limit 240] [--jobs 1] [--launchtune build/bin/launchtune]

Each line of PROGRAMS is a command, and perhaps `::` and other arguments that it is not optimised on.
docs/optimize.md has the method and the figures.
"""

import json
import re
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from captures import parser_for, run

TIMING = re.compile(r"time|elapsed|took|/s\b|flop|bandwidth|throughput|speed|perf|\b[mnuµ]?s(ec\w*)?\b|\d[mnuµ]?s\b", re.IGNORECASE)


@dataclass
class Program:
    launchtune: Path
    command: list[str]
    other_input: list[str] | None
    folder: Path
    is_changed: bool = False

    def with_plan(self, command: list[str]) -> list[str]:
        return [str(self.launchtune), "run", "plan", "--", *command]

    def scanned(self, command: list[str]) -> tuple[float, str]:
        """The time of all its kernels, and what it prints."""
        printed = run(self.launchtune, "scan", "--json", "-o", "scan.json", "--", *command, folder=self.folder).stdout
        return sum(kernel["time_us"] for kernel in json.loads((self.folder / "scan.json").read_text())["kernels"]), printed


def compare(own: str, planned: str, own_again: str) -> str:
    """Lines about time may differ, and so may a line that differs between two runs without the plan."""
    lines = [[line for line in text.splitlines() if not TIMING.search(line)] for text in (own, planned, own_again)]
    changed = [(first, second) for first, second, third in zip(*lines, strict=False) if first == third != second]
    return "same output" if not changed and len(lines[0]) == len(lines[1]) else f"OTHER OUTPUT {changed[:1]}"


def compare_on(program: Program, command: list[str]) -> str:
    try:
        own, planned = (run(*each, folder=program.folder).stdout for each in (command, program.with_plan(command)))
        again = own if compare(own, planned, own) == "same output" else run(*command, folder=program.folder).stdout
    except subprocess.SubprocessError as failure:
        return f"FAILED ({failure})"
    return compare(own, planned, again)


def optimize(program: Program, time_limit: str) -> None:
    program.folder.mkdir()
    start = time.perf_counter()
    try:
        done = run(program.launchtune, "optimize", "-o", "plan", "--json", "--time-limit", time_limit, "--", *program.command, folder=program.folder)
    except subprocess.SubprocessError as failure:
        print(f"{Path(program.command[0]).name}: failed: {str(getattr(failure, 'stderr', ''))[-300:]}")
        return
    kernels = json.loads(done.stdout)["kernels"]
    program.is_changed = any(kernel["changed"] for kernel in kernels)
    text = f"{Path(program.command[0]).name}: optimised in {time.perf_counter() - start:.0f} s"
    if program.is_changed and program.other_input:
        text += f"; {compare_on(program, program.other_input)} on other input"
    for kernel in kernels[:4]:
        text += f"\n  {kernel['before_us']:.0f} → {kernel['after_us']:.0f} µs {kernel['name'][:30]}: {kernel.get('changes', kernel.get('why'))}"
    print(text, flush=True)


def gain_of(program: Program) -> float:
    """By the faster of two runs each way. A program that is not changed gains nothing."""
    if not program.is_changed:
        return 1
    own, planned, own_again, planned_again = map(program.scanned, 2 * [program.command, program.with_plan(program.command)])
    own_us, planned_us = min(own[0], own_again[0]), min(planned[0], planned_again[0])
    print(f"{Path(program.command[0]).name}: {own_us:.0f} → {planned_us:.0f} µs, {own_us / planned_us:.3f}×, {compare(own[1], planned[1], own_again[1])}")
    return own_us / planned_us


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--time-limit", default="240")
    parser.add_argument("--jobs", type=int, default=1, help="programs to optimise at once; each is measured alone")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        programs = []
        for number, words in enumerate(options.programs):
            split = words.index("::") if "::" in words else len(words)
            other_input = words[:1] + words[split + 1 :] if split < len(words) else None
            programs.append(Program(options.launchtune, words[:split], other_input, Path(root) / str(number)))
        with ThreadPoolExecutor(options.jobs) as pool:
            list(pool.map(lambda program: optimize(program, options.time_limit), programs))
        gains = [gain_of(program) for program in programs]
    print(f"{len(gains)} programs: {statistics.geometric_mean(gains):.3f}×, and at worst {min(gains):.3f}×")


if __name__ == "__main__":
    main()
