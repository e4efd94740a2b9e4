"""Counts the programs whose top kernel `capture` takes, and shows the launch rule that it finds.

    python3 tests/benchmarks/captures.py PROGRAMS [--with-source] [--launchtune build/bin/launchtune]

Each line of PROGRAMS is a command that runs a program, whose sources lie beside it. docs/capture.md has the figures.
"""

import argparse
import json
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Capture:
    spec: Path | None
    outcome: str
    messages: str


def run(*command: str | Path, folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=True, timeout=180)


def source_of(kernel: str, program: Path) -> Path:
    """The .cu file that defines the kernel, or else one that names it, or else the first."""
    name = re.split(r"[<(]", kernel.replace("(anonymous namespace)", ""))[0].split()[-1].split("::")[-1]

    def fit(file: Path) -> tuple[bool, bool, bool]:
        text = file.read_text(errors="replace")
        defines = re.search(rf"__global__[^;{{]*\b{name}\s*\([^;{{]*{{", text) is not None
        launches = re.search(rf"\b{name}\b[^;]*<<<", text) is not None
        return launches and (defines or '.cu"' in text), defines, launches

    return max(sorted(program.parent.glob("*.cu")), key=fit)


def capture(launchtune: Path, program: list[str], folder: Path, with_source: bool) -> Capture:
    folder.mkdir()
    try:
        run(launchtune, "scan", "--json", "-o", "scan.json", "--", *program, folder=folder)
        top = json.loads((folder / "scan.json").read_text())["kernels"][0]
    except (subprocess.SubprocessError, IndexError) as failure:
        return Capture(None, "the program does not run", type(failure).__name__)
    source = ["--source", str(source_of(top["name"], Path(program[0])))] if with_source else []
    try:
        done = run(launchtune, "capture", "--kernel", top["symbol"], *source, "-o", "top", "--", *program, folder=folder)
    except subprocess.SubprocessError as failure:
        return Capture(None, "not captured", str(getattr(failure, "stderr", failure))[-600:])
    spec = folder / "top/spec.toml"
    code = re.findall(r'^source = ".*\.(\w+)"', spec.read_text(), re.MULTILINE)[0]
    said = re.findall(r"^(?:launch|note|warning): .*", done.stderr, re.MULTILINE)
    return Capture(spec, f"captured from .{code}", "\n  ".join(said))


def capture_all(launchtune: Path, programs: list[list[str]], root: Path, with_source: bool) -> list[Capture]:
    with ThreadPoolExecutor(8) as pool:
        folders = [root / str(number) for number in range(len(programs))]
        return list(pool.map(lambda program, folder: capture(launchtune, program, folder, with_source), programs, folders))


def parser_for(description: str | None) -> argparse.ArgumentParser:
    def commands_in(file: str) -> list[list[str]]:
        return [shlex.split(line) for line in Path(file).read_text().splitlines() if line.strip()]

    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=commands_in)
    parser.add_argument("--launchtune", type=lambda path: Path(path).resolve(), default="build/bin/launchtune")
    return parser


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--with-source", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        captures = capture_all(options.launchtune, options.programs, Path(root), options.with_source)
    for program, each in zip(options.programs, captures, strict=True):
        print(f"{Path(program[0]).name}: {each.outcome}\n  {each.messages}")
    for outcome, count in Counter(each.outcome for each in captures).most_common():
        print(f"{count} of {len(captures)}: {outcome}")


if __name__ == "__main__":
    main()
