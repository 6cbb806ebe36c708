"""Users' regular expressions, which must neither hang nor take all memory.

They are Python's, but only the `regex` package has a time limit, and it reads some of them in its
own way: `[[:alpha:]]`, `a{e}`, `\\w` on `²`. So `re` parses each, and it is written out anew.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib import import_module
from typing import Any

import regex

from unletter.errors import ImageError, UsageError

PATIENCE_S = 2.0
MOST_REPEATS = 100_000
LOOKALIKES = ("0OoQD", "1lIi|", "2Zz", "5Ss", "6bG", "8B", "9gq", ".,", "-–—", "_ ")
"""Characters that the recogniser takes for each other."""
EASILY_LOST = " ._-"

_parser = import_module("re._parser")
# For each category: what it holds, and what under the ASCII flag.
CATEGORIES = {
    "DIGIT": (r"\d", "0-9"),
    "SPACE": (r"\s\x1c-\x1f", r" \t-\r"),
    "WORD": (r"\p{L}\p{N}_", "0-9A-Za-z_"),
}
ATOMS = ("LITERAL", "NOT_LITERAL", "IN", "ANY")
REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
Respell = Callable[[str], str]
"""Takes an expression for one character, and gives what is to stand in its place."""


def _member(name: str, value: Any, flags: int) -> str:
    """Of a set of characters."""
    if name == "CATEGORY":
        members = CATEGORIES[str(value).rpartition("_")[2]][bool(flags & re.ASCII)]
        return f"[{'^' * ('NOT' in str(value))}{members}]"
    codes = value if name == "RANGE" else [value]
    return "^" if name == "NEGATE" else "-".join(rf"\U{code:08x}" for code in codes)


def _atom(name: str, value: Any, flags: int) -> str:
    members = value if name == "IN" else [("NEGATE", None)] * (name != "LITERAL")
    members = members if name == "IN" else [*members, ("LITERAL", value)]
    atom = "[" + "".join(_member(str(kind), item, flags) for kind, item in members) + "]"
    return f"(?i-f:{atom})" if flags & re.IGNORECASE else atom


def _anchor(name: str, flags: int) -> str:
    word, lines = _member("CATEGORY", "WORD", flags), "m" * bool(flags & re.MULTILINE)
    edge = f"(?<={word})(?!{word})|(?<!{word})(?={word})"
    return {
        "AT_BEGINNING": f"(?{lines}:^)",
        "AT_END": f"(?{lines}:$)",
        "AT_BEGINNING_STRING": r"\A",
        "AT_END_STRING": r"\Z",
        "AT_BOUNDARY": f"(?:{edge})",
        "AT_NON_BOUNDARY": f"(?!{edge})",
    }[name]


def _written(nodes: Any, flags: int, respell: Respell) -> str:
    def inner(part: Any, flags: int = flags) -> str:
        return _written(part, flags, respell)

    def node(name: str, value: Any) -> str:
        if name == "ANY":  # never past a line's end, or `.*` would take a whole page
            return "."
        if name in ATOMS:
            return respell(_atom(name, value, flags))
        if name in REPEATS:
            least, most, part = value
            most = most if most <= MOST_REPEATS else ""
            return f"(?:{inner(part)}){{{least},{most}}}{REPEATS[name]}"
        match name, value:
            case "SUBPATTERN", (group, added, removed, part):
                body = inner(part, (flags & ~(re.ASCII * bool(added & re.U)) | added) & ~removed)
                return f"(?P<g{group}>{body})" if group else f"(?:{body})"
            case "BRANCH", (_, parts):
                return f"(?:{'|'.join(map(inner, parts))})"
            case "ASSERT", (direction, part):
                return f"(?{'<' * (direction < 0)}={inner(part)})"
            case "ASSERT_NOT", (direction, part):
                return f"(?{'<' * (direction < 0)}!{_written(part, flags, _as_it_is)})"
            case "GROUPREF_EXISTS", (group, yes, no):
                return f"(?(g{group}){inner(yes)}|{inner(no or ())})"
            case "GROUPREF", group:
                return f"(?{'i' * bool(flags & re.IGNORECASE)}-f:(?P=g{group}))"
            case "ATOMIC_GROUP", part:
                return f"(?>{inner(part)})"
        return _anchor(str(value), flags) if name == "AT" else "(?!)"

    return "".join(node(str(name), value) for name, value in nodes)


def _parts(value: Any) -> Iterator[Any]:
    """The patterns within one node."""
    if isinstance(value, _parser.SubPattern):
        yield value
    elif isinstance(value, tuple | list):
        yield from (part for item in value for part in _parts(item))


def _size(nodes: Any) -> int:
    """With each counted repeat written out, as compiling does."""
    return sum(
        max(1, sum(map(_size, _parts(value)))) * (max(1, value[0]) if str(name) in REPEATS else 1)
        for name, value in nodes
    )


def _as_it_is(atom: str) -> str:
    return atom


def _over_lines(atom: str) -> str:
    """A line's end stands for a space, or for nothing."""
    if regex.match(f"(?V1){atom}", "\n"):
        return atom
    return rf"(?:{atom}|\n)" if regex.match(f"(?V1){atom}", " ") else rf"(?:\n?{atom})"


def _misread(atom: str) -> str:
    """Each character that it takes on sufferance is a capture of the group `slip`."""
    accepts = regex.compile(f"(?V1){atom}").match
    alike = (c for group in LOOKALIKES if any(map(accepts, group)) for c in group)
    slips = [regex.escape(c) for c in alike if not accepts(c) and not (c == " " and accepts("a"))]
    slips += [""] * (any(map(accepts, EASILY_LOST)) and not any(map(accepts, "aA0")))
    return f"(?:{_over_lines(atom)}|(?P<slip>{'|'.join(slips)}))" if slips else _over_lines(atom)


@lru_cache(64)
def compiled(pattern: str, respell: Respell = _as_it_is) -> regex.Pattern[str]:
    try:
        nodes = _parser.parse(pattern)
        if _size(nodes) > MOST_REPEATS:
            raise UsageError(f"{pattern!r} asks for more than {MOST_REPEATS:,} repeats")
        return regex.compile("(?V1)" + _written(nodes, nodes.state.flags, respell))
    except (re.error, regex.error, OverflowError, RecursionError, ValueError) as error:
        raise UsageError(f"{pattern!r} is not a regular expression: {error}") from error


def _found(pattern: str, text: str, respell: Respell, **options: Any) -> list[regex.Match[str]]:
    try:
        return [*compiled(pattern, respell).finditer(text, timeout=PATIENCE_S, **options)]
    except TimeoutError as error:
        raise ImageError(f"{pattern!r} takes too long on a line; make it simpler") from error


def spans(pattern: str, text: str) -> list[tuple[int, int]]:
    """`text` is one line, or several with newlines between them."""
    return [m.span() for m in _found(pattern, text, _over_lines if "\n" in text else _as_it_is)]


def misread_spans(pattern: str, text: str) -> list[tuple[int, int]]:
    """Where it would match but for a few misread characters: one in four, and then one in eight."""
    return [
        found.span()
        for found in _found(pattern, text, _misread, overlapped=True)
        if 0 < len(found.capturesdict().get("slip", ())) <= (len(found[0]) + 4) // 8
    ]


def _unreadable(nodes: Any, flags: int, alphabet: str, wholly: bool) -> str | None:
    """A character that it needs and the alphabet lacks; in every alternative, if `wholly`."""
    for name, value in ((str(name), value) for name, value in nodes):
        if name in ("LITERAL", "IN"):
            if not regex.search("(?V1)" + _atom(name, value, flags | re.IGNORECASE), alphabet):
                first = value if name == "LITERAL" else value[0][1]
                return chr(first[0] if isinstance(first, tuple) else first or 0)
        elif name != "ASSERT_NOT" and not (name in REPEATS and value[0] == 0):
            lacking = [_unreadable(part, flags, alphabet, wholly) for part in _parts(value)]
            if any(lacking) and (all(lacking) or not wholly):
                return next(filter(None, lacking))
    return None


def check_readable(pattern: str, alphabet: str, wholly: bool = True) -> None:
    """Refuses one that can never match; unless `wholly`, also one with such an alternative."""
    nodes = _parser.parse(pattern)
    if character := _unreadable(nodes, nodes.state.flags, alphabet + "\n", wholly):
        script = unicodedata.name(character, "").partition(" ")[0].title()
        what = f"{script} script" if character.isalpha() else "that character"
        raise UsageError(
            f"{character!r} in {pattern!r} can never match: the recogniser does not read {what}"
        )
