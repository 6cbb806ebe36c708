"""Train on unlabelled images. The same command again resumes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from unletter.cli.extras import require_extra
from unletter.models.presets import Preset
from unletter.runtime.console import say
from unletter.training.settings import Device, Settings, StudyDetector, load_settings

FLAGS: dict[str, dict] = {
    "steps": {"type": int, "metavar": "N"},
    "minutes": {"type": float, "metavar": "M"},
    "workers": {"type": int, "metavar": "N"},
    "preset": {"choices": get_args(Preset)},
    "init": {"metavar": "PATH|random"},
    "pairs": {"metavar": "FOLDER"},
    "device": {"choices": get_args(Device)},
    "detector": {"choices": get_args(StudyDetector)},
    "fonts": {"action": "append", "metavar": "PATH"},
    "seed": {"type": int, "metavar": "N"},
}


def add_settings(parser: ArgumentParser, *names: str) -> None:
    parser.add_argument(
        "images", type=Path, nargs="+", metavar="IMAGES", help="a folder, or a list file with boxes"
    )
    for name in names:
        parser.add_argument(
            f"--{name}", help=Settings.model_fields[name].description, **FLAGS[name]
        )


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="RUN", help="the run's folder"
    )
    add_settings(parser, *FLAGS)
    parser.add_argument(
        "--config", type=Path, metavar="FILE.toml", help="more settings; flags win over it"
    )
    parser.add_argument("--address", metavar="RAY", help="a running Ray cluster to train on")


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config, **{name: getattr(arguments, name) for name in FLAGS})
    require_extra("train", "train")
    from unletter_trainer.job.training import train

    status, verdict = train(arguments.images, arguments.output, settings, arguments.address)
    position = status.position
    if verdict:
        say(verdict.summary())
    if status.progress < 1:
        say(f"stopped and saved at step {position.step}; run the same command to resume")
        return 130
    say(
        f"trained {position.step} steps on {position.pairs} samples; "
        f"{position.failed_syntheses} syntheses failed and were left out"
    )
    say(f"model: {arguments.output / 'model'}   report: {arguments.output / 'report.html'}")
    return 0
