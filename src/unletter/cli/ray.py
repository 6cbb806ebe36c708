"""Run one of Ray's own commands, with a token and without its calls to the outside."""

import os
import subprocess
import sys
from argparse import REMAINDER, ArgumentParser, Namespace

from unletter.cli.extras import require_extra


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs=REMAINDER, metavar="ARGUMENT", help="start, up, submit, job submit, …"
    )


def run(arguments: Namespace) -> int:
    require_extra("train", "ray")
    from unletter.runtime.ray_runtime import command_environment

    command = [sys.executable, "-m", "ray.scripts.scripts", *arguments.words]
    environment = os.environ | command_environment(arguments.words)
    if sys.platform != "win32":  # whose exec returns to the prompt at once, without the status
        os.execve(sys.executable, command, environment)
    return subprocess.call(command, env=environment)
