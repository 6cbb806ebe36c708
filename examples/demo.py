"""`make demo`: learn a long shadow from unlabelled posters, then erase some that were not seen."""

import sys
from pathlib import Path

from unletter.cli.main import main as unletter
from unletter.runtime.console import say
from unletter_synth.material.posters import write_samples

SHADOW = 22


def demo(folder: Path) -> int:
    write_samples(folder / "train", range(4, 20), SHADOW)
    write_samples(folder / "before", range(4), SHADOW)
    train, run, before, shipped, after = (
        str(folder / name) for name in ("train", "run", "before", "shipped", "after")
    )
    status = (
        unletter(["erase", before, "-o", shipped])
        or unletter(["train", train, "-o", run, "--minutes", "2"])
        or unletter(["erase", before, "-o", after, "--model", f"{run}/model"])
    )
    if not status:
        say(
            f"Compare {before} with {shipped}, from the shipped model, and {after}, from the "
            f"trained one; the curves are in {run}/report.html"
        )
    return status


if __name__ == "__main__":
    sys.exit(demo(Path(sys.argv[1])))
