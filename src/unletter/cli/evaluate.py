"""Score an eraser on a set with retouched labels or word boxes."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from unletter.cli.erase import add_model_arguments, eraser_from
from unletter.errors import ImageError, UsageError
from unletter.runtime.console import say, with_progress

FID_NEEDS = 200


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("set", type=Path, metavar="SET", help="a folder of pairs, or a list file")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("unletter-eval"),
        metavar="OUT",
        help="the folder for scores.json and report.html (default: %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print the JSON in place of the table")
    parser.add_argument(
        "--no-fid",
        action="store_true",
        help="leave out FID, which needs torch and downloads Inception-v3",
    )
    add_model_arguments(parser)


def _inception_features() -> Callable | None:
    try:
        if not (find_spec("torch") and find_spec("safetensors")):
            raise UsageError("it needs the train extra")
        from unletter.networks.inception import Inception

        return Inception().features
    except UsageError as error:
        say(f"FID is left out: {error}")
        return None


def run(arguments: Namespace) -> int:
    from unletter.datasets.sets import read_set
    from unletter.evaluation.page import rows
    from unletter.evaluation.scoring import Scores
    from unletter.finding.finder import TextFinder, available_detector
    from unletter.runtime.atomic import write_atomically

    examples, eraser = read_set(arguments.set), eraser_from(arguments)
    judge = eraser.detector if arguments.detector != "builtin" else available_detector("auto", say)
    pairs = sum(example.source.label is not None for example in examples)
    features = None if arguments.no_fid or pairs < 2 else _inception_features()
    scores = Scores(eraser, TextFinder("builtin" if judge == "builtin" else "paddle"), features)
    for example in with_progress(examples, "scoring", len(examples)):
        try:
            scores.add(example)
        except (ImageError, OSError) as error:
            say(f"{example.source.path}: {error}")
    summary = scores.summary()
    text = json.dumps(summary, indent=1)
    write_atomically(arguments.output / "scores.json", text.encode())
    write_atomically(
        arguments.output / "report.html", scores.worst.page(f"Scores on {arguments.set}", summary)
    )
    print(
        text
        if arguments.json
        else "\n".join(f"{label:<20}{value:>10}" for label, value in rows(summary))
    )
    if any(example.boxes_only for example in examples):
        say("errors count inside the set's boxes only, as in PosterErase")
    if "fid" in summary and pairs < FID_NEEDS:
        say(f"FID means little with {pairs} images; it needs hundreds")
    say(f"pictures, worst first: {arguments.output / 'report.html'}")
    return int(len(scores.each) < len(examples))
