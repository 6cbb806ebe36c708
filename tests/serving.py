import subprocess
from contextlib import contextmanager

from pictures import command


@contextmanager
def served(*options):
    """The server's process, and its address."""
    line = command("serve", "--port", 0, *options)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield (
                server,
                next(said.split()[1] for said in server.stderr if said.startswith("open ")),
            )
        finally:
            server.terminate()
