"""Serve a page and an HTTP endpoint, to this computer only."""

import socket
from argparse import ArgumentParser, Namespace

from unletter.cli.erase import add_model_arguments, eraser_from
from unletter.cli.extras import require_extra
from unletter.errors import UsageError
from unletter.runtime.console import say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=7860, help="0 takes a free one (default: %(default)s)"
    )
    add_model_arguments(parser)


def run(arguments: Namespace) -> int:
    require_extra("serve", "serve")
    import uvicorn

    from unletter.web.app import create_app

    app = create_app(eraser_from(arguments))
    try:
        listener = socket.create_server(("127.0.0.1", arguments.port))
    except (OSError, OverflowError) as error:
        raise UsageError(f"cannot listen on port {arguments.port}: {error}") from error
    say(f"open http://127.0.0.1:{listener.getsockname()[1]}/")
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
    return 0
