"""Users' regular expressions, which must neither hang nor take all memory."""

from functools import lru_cache

import regex

from unletter.errors import ImageError, UsageError

PATIENCE_S = 2.0
MOST_REPEATS = 100_000


def _written_out(pattern: str) -> int:
    """About how long it is with each counted repeat written out, as compiling does."""
    groups, last = [0], 1
    for token, count in regex.findall(r"(?s)(\\.|\[\^?]?(?:\\.|[^]])*]|\{(\d{1,20})|.)", pattern):
        if token == "(":
            groups.append(0)
            continue
        closes = token == ")" and len(groups) > 1
        last = last * max(1, int(count)) if count else groups.pop() if closes else 1
        groups[-1] += last
    return sum(groups)


@lru_cache(64)
def compiled(pattern: str) -> regex.Pattern[str]:
    if _written_out(pattern) > MOST_REPEATS:
        raise UsageError(f"{pattern!r} asks for more than {MOST_REPEATS:,} repeats")
    try:
        return regex.compile(pattern)
    except (regex.error, OverflowError, RecursionError) as error:
        raise UsageError(f"{pattern!r} is not a regular expression: {error}") from error


def spans(pattern: str, text: str) -> list[tuple[int, int]]:
    try:
        return [found.span() for found in compiled(pattern).finditer(text, timeout=PATIENCE_S)]
    except TimeoutError as error:
        raise ImageError(f"{pattern!r} takes too long on a line; make it simpler") from error


def matches(pattern: str, text: str) -> bool:
    return bool(spans(pattern, text))
