"""How many candidates a second rank 0 can take, which is how many ranks it can feed at one second a compile.

    python3 tests/benchmarks/ranks.py [--programs build/bin] [--cores 1 4] [--budget 4000]

It searches the gallery's SGEMM under mpirun. The other ranks are simulated: they answer every compile at once, with the
first real one's output, and every measurement with a made-up time. All of rank 0's work is real.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RANKS = 5

# Equal code would make most launches equal, and those are measured once.
DISTINCT = "TILE_K + 64 * (THREAD_M + 32 * (THREAD_N + 32 * (VECTOR + 8 * (PADDING + 8 * UNROLL))))"


def seconds_for(programs: Path, cores: int, budget: int) -> float:
    allowed = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder) / "sgemm.toml"
        # Every block must be able to launch the code that stands in for its own.
        source = (ROOT / "kernels/sgemm.cu").read_text().replace("__launch_bounds__(threads)", "")
        spec.with_suffix(".cu").write_text(source)
        text = (ROOT / "configs/sgemm.toml").read_text().replace("../kernels/", "").replace("block_x <= 512", "block_x <= 256")
        spec.write_text(
            text.replace('value = "k"', f'value = "{DISTINCT}"').replace("[launch]", '[launch]\ncarveout = "default"')
        )
        environment = os.environ | {
            "LAUNCHTUNE_CACHE_DIR": f"{folder}/cache",
            "LAUNCHTUNE_WORKER": str(programs / "scripted_worker"),
            "SCRIPT_FOLDER": folder,
            "SCRIPT_TIME_US": "100",
            "SCRIPT_FATE": "'ok'",
            "SCRIPT_DEVICE": "Simulated GPU",
            "SCRIPT_COMPILER_DIES_ON": "",
            "SCRIPT_COMPILES_ONCE": "1",
        }
        tune = [
            str(programs / "launchtune"),
            "tune",
            str(spec),
            "--mpi",
            "--strategy",
            "exhaustive",
            "--budget",
            str(budget),
            "--jobs",
            "8",
            "--metrics",
            "none",
            "--json",
        ]
        own, others = (",".join(map(str, part)) for part in (allowed[:cores], allowed[cores:] or allowed))
        command = [
            "mpirun",
            "--allow-run-as-root",
            "--oversubscribe",
            "--bind-to",
            "none",
            "-n",
            "1",
            "taskset",
            "-c",
            own,
            *tune,
        ]
        command += [":", "-n", str(RANKS - 1), "taskset", "-c", others, *tune]
        report = json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)
    if report["trials"]["ok"] < budget:
        raise RuntimeError(f"only {report['trials']['ok']} of {budget} candidates were measured")
    return float(report["elapsed_s"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--programs", type=Path, default=ROOT / "build/bin", help="holds launchtune and scripted_worker"
    )
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 4], help="for rank 0")
    parser.add_argument("--budget", type=int, default=4000)
    options = parser.parse_args()
    for cores in options.cores:
        few = options.budget // 10
        # The difference leaves out the start and the final round.
        spent_s = [seconds_for(options.programs.resolve(), cores, budget) for budget in (few, options.budget)]
        each_s = (spent_s[1] - spent_s[0]) / (options.budget - few)
        print(f"rank 0 on {cores} cores: {1e3 * each_s:.2f} ms a candidate, so it can feed {1 / each_s:,.0f} ranks")


if __name__ == "__main__":
    main()
