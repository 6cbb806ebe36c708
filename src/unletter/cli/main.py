"""`unletter`: parses the command line, and turns errors into one line and an exit status."""

import argparse
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import NoReturn

from unletter.cli import erase, evaluate, ray, serve, synth, train
from unletter.errors import UnletterError, UsageError
from unletter.runtime.console import quieten_codecs, say

COMMANDS = {
    "erase": erase,
    "train": train,
    "synth": synth,
    "eval": evaluate,
    "serve": serve,
    "ray": ray,
}
ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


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


@contextmanager
def _ending_as_on_ctrl_c() -> Iterator[None]:
    """These signals would end the process where it stands, and leave half-written files."""

    def interrupt(number: int, _: object) -> NoReturn:
        raise KeyboardInterrupt(number)

    is_main = threading.current_thread() is threading.main_thread()
    caught = [n for n in ENDINGS if is_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in caught:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def main(argv: Sequence[str] | None = None) -> int:
    quieten_codecs()
    try:
        arguments = parser().parse_args(argv)
        with _ending_as_on_ctrl_c():
            return COMMANDS[arguments.command].run(arguments)
    except (UnletterError, OSError) as error:
        say(f"unletter: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt as interrupt:
        say("unletter: interrupted")
        return 128 + next(iter(interrupt.args), signal.SIGINT)
