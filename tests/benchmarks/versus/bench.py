"""Runs either tuner as a whole process, from cold caches unless told otherwise."""

import itertools
import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]


class RunFailed(Exception):
    pass


@dataclass
class Run:
    folder: Path
    wall_s: float
    report: dict[str, Any]
    messages: str
    arrivals: list[tuple[float, float]]  # for each correct trial: when it was known, and its time in µs

    @property
    def result(self) -> Path:
        return self.folder / "run.tuned.toml"

    @property
    def best_us(self) -> float:
        return float(self.report["best"][0]["time_us"])

    def seconds_until(self, time_us: float) -> float | None:
        return next((seconds for seconds, trial_us in self.arrivals if trial_us <= time_us), None)


def follow(command: list[str | Path], environment: dict[str, str], journal: Path) -> Run:
    """Runs a tuner to its end, and notes from outside when each line of its journal appears."""
    journal.touch()
    arrivals: list[tuple[float, float]] = []
    out, err = journal.with_name("out"), journal.with_name("err")
    with journal.open() as lines, out.open("w") as out_file, err.open("w") as err_file:
        lines.read()
        start = time.perf_counter()
        process = subprocess.Popen(command, env=os.environ | environment, stdout=out_file, stderr=err_file)
        unread, ended = "", False
        while not ended:
            time.sleep(0.005)
            ended = process.poll() is not None
            wall_s = time.perf_counter() - start
            *whole, unread = (unread + lines.read()).split("\n")
            trials = (json.loads(line) for line in whole)
            arrivals += [
                (wall_s, trial["time_us"]) for trial in trials if trial["type"] == "trial" and "time_us" in trial
            ]
    if process.returncode != 0:
        raise RunFailed(f"{' '.join(map(str, command))} failed:\n{err.read_text()}")
    return Run(journal.parent, wall_s, json.loads(out.read_text()), err.read_text(), arrivals)


@dataclass
class Bench:
    programs: Path
    folder: Path
    with_peer: bool
    numbers: Iterator[int] = field(default_factory=itertools.count)

    @property
    def program(self) -> Path:
        return self.programs / "launchtune"

    def new_folder(self) -> Path:
        folder = self.folder / str(next(self.numbers))
        folder.mkdir()
        return folder

    def spec(self, name: str, launch: str = "", **values: str) -> Path:
        """A gallery spec, with more lines under [launch], and other values where a key first stands."""
        text = (ROOT / "configs" / f"{name}.toml").read_text().replace('"../', f'"{ROOT}/')
        for key, value in values.items():
            text = re.sub(rf"^{key} = .*$", f"{key} = {value}", text, count=1, flags=re.MULTILINE)
        path = self.new_folder() / f"{name}.toml"
        path.write_text(text.replace("[launch]\n", f"[launch]\n{launch}\n"))
        return path

    def tune(self, spec: Path, *options: str, after: Run | None = None, cache: Path | None = None) -> Run:
        """With `after`, it goes on from that run's result, journal and cache."""
        folder = after.folder if after else self.new_folder()
        command: list[str | Path] = [self.program, "tune", spec, "-o", folder / "run.tuned.toml", "--json", *options]
        return follow(command, {"LAUNCHTUNE_CACHE_DIR": str(cache or folder / "cache")}, folder / "run.trials.jsonl")

    def peer(self, spec: Path, *options: str) -> Run | None:
        """None where it fails, as its CuPy backend does on some GPUs."""
        folder = self.new_folder()
        environment = {"CUPY_CACHE_IN_MEMORY": "1", "CUDA_CACHE_PATH": str(folder / "cache")}
        journal = folder / "run.trials.jsonl"
        try:
            return follow(
                [sys.executable, Path(__file__).with_name("peer.py"), spec, journal, *options], environment, journal
            )
        except RunFailed as failure:
            print(f"Kernel Tuner {' '.join(options)} failed: {str(failure).splitlines()[-1]}")
            return None

    def retime(self, spec: Path, runs: list[Run], *before: str, more: tuple[Path, ...] = ()) -> str:
        command = [*before, self.programs / "retime", self.program, spec, *(run.result for run in runs), *more]
        environment = os.environ | {"LAUNCHTUNE_CACHE_DIR": str(runs[0].folder / "cache")}
        return subprocess.run(
            list(map(str, command)), env=environment, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Keeps every core compiling."""
        stop = threading.Event()

        def compile_until_stopped() -> None:
            while not stop.is_set():
                environment = os.environ | {"LAUNCHTUNE_CACHE_DIR": str(self.new_folder())}
                subprocess.run(
                    [self.program, "check", ROOT / "configs/softmax.toml"],
                    env=environment,
                    capture_output=True,
                    check=True,
                )

        threads = [threading.Thread(target=compile_until_stopped) for _ in os.sched_getaffinity(0)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()
