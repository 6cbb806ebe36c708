import subprocess
import sys
from pathlib import Path

from benchmarks.__main__ import PARTS


def test_every_benchmark_runs():
    result = subprocess.run(
        [sys.executable, "-m", "benchmarks", "--quick"],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    rows = [line.split("|")[1:-1] for line in result.stdout.splitlines()[2:]]
    assert len(rows) > len(PARTS)
    assert all(len(row) == 4 and any(map(str.isdigit, row[1])) for row in rows)
