"""Erase the text from files or folders."""

import warnings
from argparse import ArgumentParser, Namespace
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from unletter.cli.extras import require_extra
from unletter.errors import ImageError, UsageError
from unletter.finding import Detector
from unletter.redaction import SecretKind
from unletter.restoring import Method
from unletter.runtime.console import say, with_progress

if TYPE_CHECKING:
    from unletter.bulk.plan import Plan
    from unletter.bulk.pools import Pool
    from unletter.bulk.work import Options
    from unletter.eraser import Eraser

NOT_SETTINGS = ("inputs", "output", "report", "overwrite", "command", "jobs", "address")


def add_model_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("models")
    group.add_argument(
        "--model", type=Path, metavar="PATH", help="a model folder, such as RUN/model"
    )
    group.add_argument(
        "--locator", type=Path, metavar="PATH", help="a model folder for the built-in detector"
    )
    group.add_argument(
        "--unblender", type=Path, metavar="PATH", help="a model folder for translucent ink"
    )
    group.add_argument("--detector", choices=get_args(Detector), default="auto")
    group.add_argument("--method", choices=get_args(Method), default="erase")
    group.add_argument(
        "--seed", type=int, default=0, metavar="N", help="picks the inpainter's fill"
    )


def eraser_from(arguments: Namespace) -> Eraser:
    from unletter.eraser import Eraser

    with warnings.catch_warnings(record=True) as caught:
        eraser = Eraser(
            arguments.model,
            arguments.detector,
            arguments.method,
            locator=arguments.locator,
            unblender=arguments.unblender,
            seed=arguments.seed,
        )
    for warning in caught:
        say(str(warning.message))
    return eraser


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help="files or folders")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="a folder, or a file for one input file",
    )
    add_model_arguments(parser)
    choice = parser.add_argument_group("choosing what goes")
    choice.add_argument(
        "--region",
        action="append",
        default=[],
        metavar="X1,Y1,X2,Y2",
        help="only the text in this box; may be repeated",
    )
    choice.add_argument(
        "--mask",
        type=Path,
        metavar="PATH",
        help="erase what is white in this image, or in the one of the same name in this folder",
    )
    choice.add_argument("--only", metavar="REGEX", help="only the lines that match")
    choice.add_argument("--keep", metavar="REGEX", help="not the lines that match")
    kinds = choice.add_mutually_exclusive_group()
    kinds.add_argument(
        "--all-text", action="store_true", help="in a video, signs and print in the scene too"
    )
    kinds.add_argument(
        "--overlay", action="store_true", help="only text laid over the picture, not print in it"
    )
    choice.add_argument(
        "--spare",
        action="append",
        default=[],
        metavar="X1,Y1,X2,Y2",
        help="change nothing in this box; may be repeated",
    )
    secrets = parser.add_argument_group("redacting: only the matched words go, and it is checked")
    secrets.add_argument(
        "--redact",
        action="append",
        default=[],
        metavar="KINDS",
        help=f"any of {','.join(get_args(SecretKind))}",
    )
    secrets.add_argument(
        "--redact-pattern", action="append", default=[], metavar="REGEX", help="may be repeated"
    )
    files = parser.add_argument_group("files")
    files.add_argument(
        "--dry-run", action="store_true", help="erase nothing; outline what would go"
    )
    files.add_argument(
        "--save-mask",
        type=Path,
        metavar="PATH",
        help="write the erased area as PNG: a file for one input, or a folder",
    )
    files.add_argument(
        "--report", type=Path, metavar="FILE.json", help="write what was found and erased"
    )
    files.add_argument(
        "--report-text", action="store_true", help="put the recognised words in the report"
    )
    files.add_argument(
        "--strip-metadata", action="store_true", help="drop EXIF, XMP, IPTC and comments"
    )
    files.add_argument(
        "--crf", type=int, metavar="N", help="a video's quality: lower is better, and larger"
    )
    files.add_argument(
        "--overwrite",
        action="store_true",
        help="allow replacing inputs, and files that are not an input's own earlier result",
    )
    many = parser.add_argument_group("many files").add_mutually_exclusive_group()
    many.add_argument(
        "--jobs", type=int, metavar="N", help="processes; by default one a core for a large folder"
    )
    many.add_argument("--address", metavar="RAY", help="spread a folder over a running Ray cluster")


def _check_side_files(arguments: Namespace) -> None:
    from unletter.formats.masks import read_mask
    from unletter.formats.registry import SUFFIXES

    if arguments.jobs is not None and arguments.jobs < 1:
        raise UsageError("--jobs must be 1 or more")
    if arguments.crf is not None and not 0 <= arguments.crf <= 63:
        raise UsageError("--crf must be from 0 to 63")
    if arguments.report_text and not arguments.report:
        raise UsageError("--report-text needs --report")
    if arguments.report and (
        arguments.report.suffix.lower() != ".json" or arguments.report.is_dir()
    ):
        raise UsageError("--report takes a file name that ends in .json")
    if arguments.dry_run and arguments.overwrite:
        raise UsageError("--dry-run draws on its outputs, so it cannot be used with --overwrite")
    if arguments.save_mask:
        if arguments.save_mask.suffix.lower() in SUFFIXES.keys() - {".png"}:
            raise UsageError("masks are saved as PNG: give --save-mask a .png name or a folder")
        others = filter(None, (arguments.output, arguments.mask, *arguments.inputs))
        if arguments.save_mask.resolve() in {path.resolve() for path in others}:
            raise UsageError("--save-mask needs a place of its own")
    if arguments.mask and arguments.mask.resolve() == arguments.output.resolve():
        raise UsageError("the output would replace the mask")
    if arguments.mask and not arguments.mask.is_dir():
        try:
            read_mask(arguments.mask)
        except ImageError as error:
            raise UsageError(str(error)) from error


def _settings(arguments: Namespace, eraser: Eraser) -> object:
    """All that decides a result, so that a second run knows what it may skip."""
    given = {
        name: str(value) for name, value in vars(arguments).items() if name not in NOT_SETTINGS
    }
    return [version("unletter"), given, eraser.identity()]


def _pool(arguments: Namespace, eraser: Eraser, options: Options, plan: Plan) -> Pool:
    from unletter.bulk import pools

    folders = {name: getattr(arguments, name) for name in ("model", "locator", "unblender")}
    make = partial(
        pools.same_eraser,
        eraser.detector,
        method=eraser.method,
        seed=arguments.seed,
        **{name: folder and folder.absolute() for name, folder in folders.items()},
    )
    if arguments.address:
        from unletter.bulk.on_cluster import on_cluster

        if plan.is_single:
            raise UsageError("--address writes to a folder, not to one file")
        require_extra("train", "--address")
        places = [*arguments.inputs, *filter(None, [arguments.mask]), arguments.output]
        return partial(on_cluster, make, options, arguments.address, places)
    if (count := min(plan.count, arguments.jobs or pools.default_processes(plan.count))) > 1:
        return partial(pools.in_processes, make, options, count)
    return partial(pools.in_threads, eraser, options)


def _ledger_folder(arguments: Namespace, plan: Plan) -> Path | None:
    """A file that is named is replaced unasked, except by a dry run, which must know its own."""
    if not plan.is_single:
        return arguments.output
    return arguments.output.parent if arguments.dry_run else None


def run(arguments: Namespace) -> int:
    from unletter.bulk.ledger import Ledger
    from unletter.bulk.old_ledger import old_settings
    from unletter.bulk.plan import Plan
    from unletter.bulk.report import reporting
    from unletter.bulk.runner import Runner
    from unletter.bulk.work import Options
    from unletter.cli.summary import Summary
    from unletter.formats.registry import VIDEO_SUFFIXES
    from unletter.runtime.memory import keep_freed_memory
    from unletter.runtime.threads import limit_threads
    from unletter.selection import Selection, parse_box
    from unletter.video.film import selection_for_video

    keep_freed_memory()
    if any(path.suffix.lower() in VIDEO_SUFFIXES for path in arguments.inputs):
        limit_threads(1)
    selection = Selection(
        [*map(parse_box, arguments.region)],
        only=arguments.only,
        keep=arguments.keep,
        overlay=arguments.overlay,
        spared_boxes=[*map(parse_box, arguments.spare)],
        redact=arguments.redact,
        redact_patterns=arguments.redact_pattern,
    )
    _check_side_files(arguments)
    plan = Plan(
        arguments.inputs,
        arguments.output,
        arguments.overwrite,
        [*filter(None, (arguments.mask, arguments.save_mask, arguments.report))],
    )
    eraser = eraser_from(arguments)
    eraser.validate(selection, arguments.report_text)
    options = Options(
        selection,
        arguments.mask,
        arguments.save_mask,
        arguments.dry_run,
        arguments.strip_metadata,
        arguments.overwrite,
        arguments.report_text,
        arguments.all_text,
        arguments.crf,
    )

    pool = _pool(arguments, eraser, options, plan)
    settings = _settings(arguments, eraser), old_settings(vars(arguments), eraser.detector)
    spares_signs = selection_for_video(selection, arguments.all_text).overlay
    summary = Summary(arguments.dry_run, selection.redacts, spares_signs)
    with (
        closing(Ledger(_ledger_folder(arguments, plan))) as ledger,
        reporting(arguments.report, eraser.detector, eraser.method, plan.passed_over()) as report,
        closing(Runner(pool, plan, options, ledger, *settings).records()) as records,
    ):
        for record in with_progress(records, "erasing", plan.count):
            report(record)
            summary.add(record)
    for line in plan.passed_over_lines():
        say(line)
    return summary.finish(arguments.output, sum(number for _, number in plan.others.values()))
