"""What training and erasing on a Ray cluster share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from unletter.errors import UnletterError


def unseen(needs: Iterable[Sequence[Path]]) -> list[Path]:
    """The first path of each group of which this node sees none."""
    return [paths[0] for paths in needs if not any(path.exists() for path in paths)]


@contextmanager
def user_errors() -> Iterator[None]:
    """An error that is meant for the user comes out as it was raised, without Ray's wrapping."""
    try:
        yield
    except Exception as error:
        cause: BaseException = error
        while inner := getattr(cause, "cause", None) or cause.__cause__:
            if isinstance(cause, UnletterError) and not hasattr(cause, "cause"):
                break
            cause = inner
        if cause is not error and isinstance(cause, UnletterError | OSError):
            raise cause from None
        raise
