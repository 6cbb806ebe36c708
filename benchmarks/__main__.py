"""python -m benchmarks [--quick] [--images FOLDER] [PART...]: prints a Markdown table."""

import tempfile
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from benchmarks import erasing, inputs, synthesis, training, video
from unletter.finding.finder import available_detector
from unletter.runtime.console import say

PARTS = {
    "warm": erasing.warm,
    "pages": erasing.pages,
    "choices": erasing.choices,
    "cold": erasing.cold,
    "http": erasing.http,
    "folder": erasing.folder,
    "large": erasing.large,
    "words": erasing.words,
    "video": video.command,
    "eval": erasing.evaluation,
    "pairs": synthesis.one_core,
    "synth": synthesis.command,
    "workers": synthesis.workers,
    "train": training.command,
    "paper": training.paper_step,
}


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--images", type=Path, help="posters to use in place of drawn ones")
    parser.add_argument("--footage", type=Path, help="a video to use in place of a pattern")
    parser.add_argument("--quick", action="store_true", help="tiny sizes; the times mean nothing")
    given = parser.parse_args()
    if unknown := set(given.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    detectors = tuple(dict.fromkeys(["builtin", available_detector("auto", say)]))
    with tempfile.TemporaryDirectory() as scratch:
        posters = list(inputs.posters(given.images, 2 if given.quick else 20))
        Path(scratch, "posters").mkdir()
        for number, poster in enumerate(posters):
            poster.save(Path(scratch, "posters", f"{number:03}.png"))
        bench = inputs.Bench(
            Path(scratch), [*map(np.array, posters)], given.quick, detectors, given.footage
        )
        print("| Work | Measured | Ratio | Target |\n|---|---|---|---|")
        for name in given.parts or PARTS:
            for row in PARTS[name](bench):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
