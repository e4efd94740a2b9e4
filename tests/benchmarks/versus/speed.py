"""How long each tuner takes."""

import itertools
import json
import os
import re
import statistics
import subprocess
from pathlib import Path

from bench import ROOT, Bench, Run, RunFailed

NO_KNOBS = 'max_registers = "default"\ncarveout = "default"'
PEERS_SHARE_S = 45


def describe(run: Run) -> str:
    parts = ", ".join(f"{name[:-2]} {seconds:.2f}" for name, seconds in run.report["time"].items())
    compiles = run.report["compiles"]
    busy = f", cores {compiles['cores_busy']:.0f}% busy" if "cores_busy" in compiles else ""
    return f"{run.wall_s:.2f} s for {sum(run.report['trials'].values())} configs ({parts}); {compiles['compiled']} compiles{busy}"


def median_run(bench: Bench, spec: Path, options: list[str]) -> Run:
    runs = sorted((bench.tune(spec, *options) for _ in range(3)), key=lambda run: run.wall_s)
    print(f"launchtune {' '.join(options)}: {describe(runs[1])}; the median of {runs[0].wall_s:.2f} to {runs[2].wall_s:.2f} s")
    return runs[1]


def race(bench: Bench, spec: Path, options: list[str], peers_settings: list[list[str]]) -> Run:
    own = median_run(bench, spec, options)
    for settings in peers_settings if bench.with_peer else []:
        if not (peer := bench.peer(spec, *settings)):
            continue
        print(
            f"Kernel Tuner {peer.report['version']} {' '.join(settings)}: {peer.wall_s:.1f} s for {peer.report['configs']} configs, "
            f"{peer.wall_s / own.wall_s:.2f}× as long"
        )
    again = bench.tune(spec, *options, after=own)
    print(f"the same spec again: {describe(again)}")
    return own


def compile_bound(bench: Bench) -> None:
    spec = bench.spec("convolution", NO_KNOBS, BLOCK_X="[16, 32, 64]", BLOCK_Y="[8]")
    spec.write_text(spec.read_text().replace("BLOCK_Y = 16", "BLOCK_Y = 8"))
    options = ["--strategy", "exhaustive"]
    own = race(bench, spec, options, [[]])
    # Cores that share their units with others slow each compile, which bounds what any tuner can gain.
    lines = map(json.loads, (own.folder / "run.trials.jsonl").read_text().splitlines())
    compiles_s = sum(line["compile_s"] for line in lines if line["type"] == "trial")
    each_s = compiles_s / len(os.sched_getaffinity(0))
    print(f"its compiles add up to {compiles_s:.1f} s, or {each_s:.2f} s a core, which leaves {own.wall_s - each_s:.2f} s that no core shortens")
    print(f"a new size: {describe(bench.tune(spec, *options, '--size', 'width=2000', after=own))}")


def run_bound(bench: Bench) -> None:
    race(bench, bench.spec("add"), ["--metrics", "none"], [[], ["--unverified"]])


def search(bench: Bench) -> None:
    # Without the gallery's good default, both start from the first value of each parameter.
    spec = bench.spec("sgemm")
    spec.write_text(re.sub(r"\[default\].*?\n\n", "", spec.read_text(), flags=re.DOTALL))
    runs = [bench.tune(spec, "--seed", str(seed)) for seed in range(5)]
    *winners_us, gallery_us = json.loads(bench.retime(spec, runs, more=(ROOT / "configs/sgemm.tuned.toml",)))[
        "times_us"
    ]
    best_us = min(*winners_us, gallery_us)
    print(
        f"the best known takes {best_us:.1f} µs; five winners, timed together, are {100 * (max(winners_us) / min(winners_us) - 1):.1f}% apart"
    )
    waits_s = [run.seconds_until(1.05 * best_us) or float("inf") for run in runs]
    for run, wait_s, winner_us in zip(runs, waits_s, winners_us):
        print(f"launchtune: within 5% after {wait_s:.2f} s, and {winner_us:.1f} µs after {describe(run)}")
    print(f"the same spec again: {describe(bench.tune(spec, after=runs[0]))}")
    for settings in [[], ["--strategy", "genetic_algorithm"]] if bench.with_peer else []:
        if not (peer := bench.peer(spec, "--time-limit", str(PEERS_SHARE_S), *settings)):
            continue
        reached_s = peer.seconds_until(1.05 * best_us)
        bound = "" if reached_s else "more than "
        waited_s = reached_s or peer.wall_s
        print(
            f"Kernel Tuner {' '.join(settings) or 'by default'}: within 5% after {bound}{waited_s:.1f} s, "
            f"{bound}{waited_s / statistics.median(waits_s):.1f}× the median; {min(us for _, us in peer.arrivals):.1f} µs after {peer.report['configs']} configs"
        )


def crashes(bench: Bench) -> None:
    """Of 64 configs that need no compile, some write far outside their buffer."""
    folder = bench.new_folder()
    (folder / "k.cu").write_text("__global__ void k(int* p, int v, long long far) { p[far + threadIdx.x] = v >= 0; }")
    walls_s = {}
    for count in (0, 1, 16):
        arguments = f'[{{ name = "p", count = 256 }}, {{ name = "v", value = "v" }}, {{ name = "far", value = "2**40 * (v % 4 == 1 and v < {4 * count})" }}]'
        (spec := folder / f"{count}.toml").write_text(
            f'arguments = {arguments}\n[kernel]\nsource = "k.cu"\nname = "k"\n[parameters]\nv = "range(64)"\n'
            f"[launch]\nthreads = [256]\nblock = [256]\n{NO_KNOBS}\n"
        )
        run = bench.tune(spec, "--metrics", "none")
        walls_s[count] = run.wall_s
        if run.report["trials"]["crashed"] != count:
            raise RunFailed(f"{count} configs should have crashed: {run.report['trials']}")
        each = f", or {(walls_s[count] - walls_s[0]) / count:.2f} s for each" if count else ""
        print(f"{run.report['trials']['crashed']} crash: {walls_s[count]:.2f} s{each}")


def other_kernels(bench: Bench) -> None:
    """The median compile of the gallery's add, alone and in a file with 200 renamed copies of a loop."""
    loop = "__global__ void other{0}(float* y, const float* x, int n) {{\n  for (int i = threadIdx.x; i < n; i += {0} + blockDim.x) y[i] += expf(x[i]) / x[n - i];\n}}\n"
    times_s = []
    for count in (0, 200):
        source = bench.new_folder() / "add.cu"
        source.write_text("".join(loop.format(each) for each in range(count)) + (ROOT / "kernels/add.cu").read_text())
        run = bench.tune(bench.spec("add", "block = [256]", source=f'"{source}"', PER_THREAD='"range(1, 9)"'), "--metrics", "none", "-j", "1")
        lines = map(json.loads, (run.folder / "run.trials.jsonl").read_text().splitlines())
        times_s.append(statistics.median(line["compile_s"] for line in lines if line["type"] == "trial"))
        print(f"beside {count} other kernels: {1e3 * times_s[-1]:.1f} ms a compile, {times_s[-1] / times_s[0]:.2f}× as long; the run took {run.wall_s:.2f} s")


def memory(bench: Bench) -> None:
    """Replays 100,000 made-up trials of five parameters that need no compile."""
    names, folder = "abcde", bench.new_folder()
    spec = bench.spec("saxpy", f"block = [256]\n{NO_KNOBS}")
    lists = "".join(f'p_{name} = "range(10)"\n' for name in names)
    digits = " + ".join(f"p_{name} * {10**place}" for place, name in enumerate(names))
    spec.write_text(spec.read_text().replace("value = 2.0", f'value = "{digits}"') + f"[parameters]\n{lists}")

    lines = [json.loads(line) for line in (ROOT / "configs/sketch.recorded.jsonl").read_text().splitlines()]
    opening = lines[0] | {"sizes": {"n": 2**24}}
    with (folder / "recording.jsonl").open("w") as recording:
        recording.write(json.dumps(opening) + "\n")
        for row, values in enumerate(itertools.product(range(10), repeat=len(names))):
            parameters = {f"p_{name}": value for name, value in zip(names, values)}
            recording.write(
                json.dumps(
                    lines[1] | {"block": [256, 1, 1], "parameters": parameters, "samples_us": [50.0 + row % 977] * 3}
                )
                + "\n"
            )

    command = [
        bench.program,
        "tune",
        spec,
        "-o",
        folder / "run.toml",
        "--replay",
        folder / "recording.jsonl",
        "--strategy",
        "exhaustive",
        "--json",
    ]
    environment = os.environ | {"LAUNCHTUNE_CACHE_DIR": str(folder / "cache")}
    subprocess.run([bench.program, "check", spec], env=environment, capture_output=True, check=True)
    with (folder / "out").open("w") as out:
        process = subprocess.Popen(list(map(str, command)), env=environment, stdout=out, stderr=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
    report = json.loads((folder / "out").read_text())
    print(
        f"{report['trials']['ok']:,} replayed trials in {report['elapsed_s']:.1f} s: at most {usage.ru_maxrss * 1024 / 1e6:.0f} MB"
    )
