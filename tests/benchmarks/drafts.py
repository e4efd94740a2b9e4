"""Measures how many real CUDA files pass `init` and then `check` with no edit. It needs no GPU.

    python3 tests/benchmarks/drafts.py FILES [--launchtune build/bin/launchtune] [--keep FOLDER]

Each line of FILES is a source file, relative to FILES, with the `-I` options of its build. The kernel is the first that
`init` lists. docs/init.md has the method and the figures.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
from pathlib import Path


def run(*command: str | Path, folder: Path) -> str:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=True, timeout=300).stdout


def first_kernel(launchtune: Path, source: list[str], folder: Path) -> str:
    kernels = json.loads(run(launchtune, "init", *source, "--json", folder=folder))["kernels"]
    name: str = kernels[0]["name"]
    if sum(kernel["name"] == name for kernel in kernels) == 1:
        return name
    return f"{name}({', '.join(parameter['type'] for parameter in kernels[0]['parameters'])})"


def failure_of(launchtune: Path, source: list[str], spec: Path, folder: Path) -> str | None:
    try:
        run(launchtune, "init", *source, "--kernel", first_kernel(launchtune, source, folder), "-o", spec, "--force", folder=folder)
        run(launchtune, "check", spec, folder=folder)
    except subprocess.CalledProcessError as failure:
        return str(failure.stderr).strip() or f"exit status {failure.returncode}"
    except subprocess.TimeoutExpired:
        return "it ran too long"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path)
    parser.add_argument("--launchtune", type=Path, default=Path("build/bin/launchtune"))
    parser.add_argument("--keep", type=Path, help="a folder for the specs")
    options = parser.parse_args()
    sources = [shlex.split(line) for line in options.files.read_text().splitlines() if line.strip()]
    passed = 0
    with tempfile.TemporaryDirectory() as scratch:
        specs = (options.keep or Path(scratch)).resolve()
        specs.mkdir(parents=True, exist_ok=True)
        for number, source in enumerate(sources, 1):
            failure = failure_of(options.launchtune.resolve(), source, specs / f"{number}.toml", options.files.parent)
            passed += failure is None
            print(f"{number:3} {'FAIL' if failure else 'pass'}  {source[0]}", flush=True)
            if failure:
                print("\n".join(f"      {line}" for line in failure.splitlines()), flush=True)
    print(f"{passed} of {len(sources)} files pass ({passed / len(sources):.0%})")


if __name__ == "__main__":
    main()
