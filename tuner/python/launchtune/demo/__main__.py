"""Tunes the sample. With no GPU, it replays the timings of a recorded run."""

import sys
import tempfile
from pathlib import Path

import launchtune


def main() -> None:
    configs = Path(__file__).parent / "configs"
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "sketch.tuned.toml"
        try:
            result = launchtune.tune(configs / "sketch.toml", output=output)
        except launchtune.NoGpuError:
            print("No usable GPU here. The compiles are real; the timings are replayed from a real GPU.", file=sys.stderr)
            result = launchtune.tune(configs / "sketch.toml", output=output, replay=configs / "sketch.recorded.jsonl")
    print(result)


if __name__ == "__main__":
    main()
