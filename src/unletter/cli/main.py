"""`unletter`: parses the command line, and turns errors into one line and an exit status."""

import argparse
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from unletter.cli import erase, evaluate, ray, serve, synth, train
from unletter.errors import UnletterError, UsageError
from unletter.runtime.console import say

COMMANDS = {
    "erase": erase,
    "train": train,
    "synth": synth,
    "eval": evaluate,
    "serve": serve,
    "ray": ray,
}
INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def parser() -> Parser:
    top = Parser(prog="unletter", description="Erase text from images.")
    top.add_argument("--version", action="version", version=version("unletter"))
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    return top


def main(argv: Sequence[str] | None = None) -> int:
    warnings.filterwarnings("ignore", module=r"PIL\.")  # what matters of these becomes an error
    try:
        arguments = parser().parse_args(argv)
        return COMMANDS[arguments.command].run(arguments)
    except (UnletterError, OSError) as error:
        say(f"unletter: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        say("unletter: interrupted")
        return INTERRUPTED
