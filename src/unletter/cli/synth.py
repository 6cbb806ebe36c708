"""Write pairs with new text in uniform styles, and their masks."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from unletter.cli.extras import require_extra
from unletter.cli.train import add_settings
from unletter.errors import UsageError
from unletter.runtime.console import say, with_progress
from unletter.training.settings import load_settings

FLAGS = ("detector", "fonts", "seed")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="a new folder"
    )
    parser.add_argument("--count", type=int, required=True, metavar="N", help="how many pairs")
    add_settings(parser, *FLAGS)


def run(arguments: Namespace) -> int:
    if arguments.count < 1:
        raise UsageError("--count must be 1 or more")
    settings = load_settings(lifted_share=0, **{name: getattr(arguments, name) for name in FLAGS})
    require_extra("train", "synth")
    from unletter_synth.material.inputs import prepared
    from unletter_synth.offline import check_output, write_pairs

    check_output(arguments.output)
    sources, _, settings = prepared(arguments.images, settings, arguments.output)
    failures = 0
    for written in with_progress(
        write_pairs(sources, settings, arguments.output, arguments.count), "pairs", arguments.count
    ):
        failures += written.failures
        for path, reason in written.skipped.items():
            say(f"skipped {path}: {reason}")
    say(
        f"wrote {arguments.count} pairs to {arguments.output}; "
        f"{failures} syntheses failed and were left out"
    )
    return 0
