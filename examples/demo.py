"""`make demo`: train for a minute on the built-in samples, then erase some that it has not seen."""

import sys
from pathlib import Path

from unletter.cli.main import main as unletter
from unletter.runtime.console import say
from unletter_synth.material.posters import write_samples


def demo(folder: Path) -> int:
    write_samples(folder / "train", range(4, 16))
    write_samples(folder / "before", range(4))
    run, before, after = (str(folder / name) for name in ("run", "before", "after"))
    status = unletter(["train", str(folder / "train"), "-o", run, "--minutes", "1"]) or unletter(
        ["erase", before, "-o", after, "--model", f"{run}/model"]
    )
    if not status:
        say(
            f"Compare the pictures in {before} with those in {after}; "
            f"the curves are in {run}/report.html"
        )
    return status


if __name__ == "__main__":
    sys.exit(demo(Path(sys.argv[1])))
