"""What the audit costs, and that it takes no honest gain away."""

import json
import tomllib

from bench import ROOT, Bench


def gallery(bench: Bench) -> None:
    """Tunes each spec of the gallery, and sets the outcome beside the committed result's."""
    for committed in sorted((ROOT / "configs").glob("*.tuned.toml")):
        name = committed.name.removesuffix(".tuned.toml")
        run = bench.tune(committed.with_name(f"{name}.toml"))
        outcomes = [
            f"{new['default_us'] / new['time_us']:.2f}× (committed: {old['default_us'] / old['time_us']:.2f}×), "
            f"other sizes {new['other_sizes']} ({old['other_sizes']})"
            for new, old in zip(run.report["best"], tomllib.loads(committed.read_text())["best"], strict=True)
        ]
        lines = map(json.loads, (run.folder / "run.trials.jsonl").read_text().splitlines())
        rejected = sum(line["type"] == "rejected" for line in lines)
        audit_s = run.report["audit_s"]
        print(
            f"{name}: the audit took {audit_s:.2f} s of {run.wall_s:.1f} s ({audit_s / run.wall_s:.0%}), "
            f"and rejected {rejected}; {'; '.join(outcomes)}"
        )
