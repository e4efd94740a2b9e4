"""Writes the sparse matrices that spmv.toml reads, each with a vector and their product.

Needs NumPy. Run it from any folder: python3 configs/data/generate.py
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SEED = 1
Row = NDArray[np.int64]  # the columns of its entries, in order


def power_law(random: np.random.Generator, size: int) -> list[Row]:
    """Most rows are short and a few are very long, as in a web graph."""
    lengths = np.minimum(12 * (1 + random.pareto(1.3, size)), size // 2).astype(int)
    return [np.sort(random.choice(size, length, replace=False)) for length in lengths]


def banded(random: np.random.Generator, size: int) -> list[Row]:
    """Every row has a few entries near the diagonal, as in a mesh."""
    bands = (np.arange(max(row - 32, 0), min(row + 33, size)) for row in range(size))
    return [np.sort(random.choice(band, random.integers(2, 9), replace=False)) for band in bands]


def save(name: str, rows: list[Row], random: np.random.Generator) -> None:
    """Writes a square matrix in compressed sparse row form. No row may be empty."""
    row_starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    columns = np.concatenate(rows).astype(np.int32)
    values = random.random(len(columns), dtype=np.float32)
    x = random.random(len(rows), dtype=np.float32)
    y = np.add.reduceat(values.astype(np.float64) * x[columns], row_starts[:-1]).astype(np.float32)

    folder = Path(__file__).parent / name
    folder.mkdir(exist_ok=True)
    for stem, array in {"row_starts": row_starts, "columns": columns, "values": values, "x": x, "y": y}.items():
        np.save(folder / f"{stem}.npy", array)


def main() -> None:
    random = np.random.default_rng(SEED)
    save("power_law", power_law(random, 4096), random)
    save("banded", banded(random, 24_576), random)


if __name__ == "__main__":
    main()
