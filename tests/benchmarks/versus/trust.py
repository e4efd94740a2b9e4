"""Whether launchtune's timings and verdicts hold, while every core is compiling."""

import csv
import json
import statistics
import threading
import time
from collections import defaultdict

from bench import Bench

QUICK = ("--metrics", "none")


def accuracy(bench: Bench) -> None:
    kernels = {"saxpy": "n=[4096, 2**20, 2**22, 2**24, 2**28]", "nbody": "n=[2**16, 7 * 2**20]"}
    for name, sizes in kernels.items():
        spec = bench.spec(name)
        with bench.compiling():
            run = bench.tune(spec, "--budget", "1", "--size", sizes, *QUICK)
        log = run.folder / "ncu.csv"
        bench.retime(
            spec,
            [run],
            "ncu",
            "--clock-control=none",
            "--cache-control=all",
            "--metrics=gpu__time_duration.sum",
            f"--kernel-name={name}",
            "--filter-mode=per-launch-config",
            "--launch-count=7",
            "--csv",
            f"--log-file={log}",
        )
        durations_us = defaultdict(list)
        for row in csv.DictReader(line for line in log.read_text().splitlines() if line.startswith('"')):
            durations_us[row["Grid Size"]].append(float(row["Metric Value"].replace(",", "")) / 1e3)
        for best in run.report["best"]:
            own_us, theirs_us = best["time_us"], statistics.median(durations_us[str(tuple(best["grid"]))])
            print(
                f"{name} at n={best['sizes']['n']}: {own_us:.2f} µs, Nsight Compute {theirs_us:.2f} µs: "
                f"{own_us - theirs_us:+.2f} µs, {100 * (own_us / theirs_us - 1):+.1f}%"
            )


def repeatability(bench: Bench) -> None:
    for name in ("add", "transpose", "stencil_global"):
        spec, cache = bench.spec(name), bench.new_folder()
        with bench.compiling():
            runs = [bench.tune(spec, "--seed", str(seed), *QUICK, cache=cache) for seed in range(5)]
        times_us = json.loads(bench.retime(spec, runs))["times_us"]
        print(
            f"{name}: five winners, timed together, take {min(times_us):.1f} to {max(times_us):.1f} µs, "
            f"{100 * (max(times_us) / min(times_us) - 1):.1f}% apart"
        )


def ties(bench: Bench) -> None:
    """The twins do the same work. They differ in the last bit of an argument, or else only one would be measured."""
    cache, verdicts = bench.new_folder(), []
    with bench.compiling():
        for turn in range(20):
            spec = bench.spec(
                "saxpy",
                'block = [256]\nmax_registers = "default"\ncarveout = "default"',
                n=str(2 ** (16, 20, 24)[turn % 3]),
            )
            twins = "[0, 1]" if turn % 2 else "[1, 0]"
            spec.write_text(
                spec.read_text().replace("value = 2.0", 'value = "2 + twin / 2**22"')
                + f"[parameters]\ntwin = {twins}\n"
            )
            time.sleep(3 if turn < 4 else 0)
            run = bench.tune(spec, *QUICK, cache=cache)
            verdicts.append(run.report["trials"]["ok"] == 2 and run.report["best"][0]["verdict"] == "tie")
    print(
        f"a tie in {sum(verdicts)} of {len(verdicts)} runs; in {sum(verdicts[:4])} of the 4 on a GPU that had been idle"
    )


def drift(bench: Bench) -> None:
    """Another process takes the GPU for a part of the run."""
    spec = bench.spec("nbody", 'max_registers = "default"\ncarveout = "default"', n=str(2**22))
    calm = bench.tune(spec, *QUICK)
    cache = calm.folder / "cache"
    rival = threading.Timer(
        0.3, bench.tune, [bench.spec("nbody", n=str(2**24)), "--budget", "2", *QUICK], {"cache": cache}
    )
    rival.start()
    disturbed = bench.tune(spec, *QUICK, cache=cache)
    rival.join()
    for label, run in (("alone", calm), ("disturbed", disturbed)):
        said = [line for line in run.messages.splitlines() if "drift" in line]
        print(f"{label}: {run.best_us:.0f} µs; {' '.join(said) or 'no drift'}")
