import subprocess
import sys
from pathlib import Path

import pytest
from benchmarks.__main__ import PARTS

TRAINING = ["workers", "train", "paper"]
ERASING = [part for part in PARTS if part not in TRAINING]


@pytest.mark.parametrize("parts", [ERASING, pytest.param(TRAINING, marks=pytest.mark.slow)])
def test_every_benchmark_runs(parts):
    result = subprocess.run(
        [sys.executable, "-m", "benchmarks", "--quick", *parts],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    rows = [line.split("|")[1:-1] for line in result.stdout.splitlines()[2:]]
    assert len(rows) > len(parts)
    assert all(len(row) == 4 and any(map(str.isdigit, row[1])) for row in rows)
