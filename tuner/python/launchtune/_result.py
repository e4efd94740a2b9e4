"""What a run found."""

import html
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ._errors import Error, error_for

PROGRAM = Path(__file__).parent / "bin" / "launchtune"


class Record(dict[str, Any]):
    """A table of the command's JSON. Its keys are attributes too."""

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(f"there is no {key!r}; there are {', '.join(self)}") from None


class Result:
    """`best` has a winner for each set of sizes, and `trials` a flat record for each config."""

    def __init__(self, outcome: str, summary: str, trials: str, path: Path) -> None:
        absent = dict.fromkeys(["max_registers", "carveout", "time_us", "registers"])
        self.json: Record = json.loads(outcome, object_hook=Record)
        self.best: list[Record] = self.json.best
        self.trials: list[dict[str, Any]] = [{**trial, **absent, **trial} for trial in json.loads(trials)]
        self.summary = summary
        self.path = path

    def __repr__(self) -> str:
        return self.summary.rstrip()

    def report(self) -> str:
        """The page that `launchtune report` writes."""
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder) / "report.html"
            done = subprocess.run([PROGRAM, "report", self.path, "-o", page], capture_output=True, check=False)
            if done.returncode != 0:
                raise error_for(done.returncode, done.stderr)
            return page.read_text(encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame, so that the page's style and the notebook's stay apart.
        return f'<iframe srcdoc="{html.escape(self.report())}" style="width: 100%; height: 45em; border: 0"></iframe>'


class NoWinner(Error):
    """Some set of sizes has no correct config. `result` holds the trials, and the other sizes' winners."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[type["NoWinner"], tuple[str, Result]]:
        """A pool of processes sends it to its parent."""
        return NoWinner, (str(self), self.result)
