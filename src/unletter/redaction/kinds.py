"""What each kind of secret looks like after OCR, which confuses characters and loses some.

So none of this validates: no checksum, numbering plan or list of domains can spare a match. Each
function takes one line, or several with newlines between them, and gives spans of it.
"""

import unicodedata
from collections.abc import Iterator
from functools import cache, partial

import regex

from unletter.finding.patterns import LOOKALIKES
from unletter.redaction import SecretKind
from unletter.redaction.passages import Spans

Span = tuple[int, int]
PHONE_DIGITS, CARD_DIGITS = 7, range(13, 20)
AS_DIGIT = {c: group[0] for group in LOOKALIKES if group[0].isdigit() for c in group[1:]}
_LIKE = regex.escape("".join(AS_DIGIT))
MISREAD_DIGITS = regex.compile(
    rf"(?<!\p{{L}})[{_LIKE}]+(?=\d)|(?<=\d)[{_LIKE}]+(?!\p{{L}})"
    r"|(?<=\d[ \n.)-]{1,2})[OoIl|]{2,}(?!\p{L})|(?<!\p{L})[OoIl|]{2,}(?=[ \n.)-]{1,2}\d)"
)

# Between two digits of a number there may be a separator, and one character that was misread.
_STRAY = r"[^\s\d,;\0]"
_BETWEEN = rf"[^\s\d]|[.)/-]?\s{{0,2}}[.(/-]?\s?|{_STRAY}[ .)-] ?|[ .-]{_STRAY}"
NUMBER = regex.compile(rf"(?:[+(] ?|(?<=[a-z])-){{0,2}}\d(?:(?:{_BETWEEN})\d)*")
_DAY, _YEAR = r"[0-3]?\d", r"(?:19|20)\d\d"
INNOCENT = regex.compile(
    rf"""(?x) (?<![\d+]|\d[.,:/-]\n?) (?:
        {_YEAR}(?P<s>[./-])\n?[01]?\d(?P=s)\n?{_DAY} | {_DAY}(?P<s>[./-])\n?{_DAY}(?P=s)\n?{_YEAR}
      | {_DAY}/{_DAY}/\d\d | {_YEAR}\ ?-\ ?{_YEAR}(?!\ \d)
      | [0-2]?\d:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?
      | \p{{Sc}}\ ?\d[\d.,]*\d | \d{{1,3}}(?:[ .,]\d{{3}})*(?:[.,]\d\d)?\ ?[€£¥₽%]
      | [1-9]\d{{0,2}}(?:(?:,\d{{3}})+\.\d\d|(?:\.\d{{3}})+,\d\d|(?:,\d{{3}}){{1,2}})
    ) (?!\d|[.,:/-]\n?\d)"""
)
"""Dates, times and amounts."""
DECIMALS = regex.compile(r"(?:\d{1,2}\s+)?(?:(?:[1-9]\d{0,4}|0)[.,]\d\d?(?:\s+|$))+")
_GAP = r"[ .-]{0,2}\n?"
_FOURS = rf"\d{{4}}(?:{_GAP}[\d*•xX]{{4}}){{2}}{_GAP}\d{{4}}"
CARD = regex.compile(rf"(?<!\d)(?:{_FOURS}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}})(?!\d)")
NEARLY_CARD = regex.compile(rf"(?<![\d+])(?=\d)(?:{_FOURS}){{e<=1}}(?<=\d)(?!\d)")
LABELLED = regex.compile(
    r"(?i)(?:\b(?:t[eé]l\w*|phone|fax|mobile?|cell|call)\b|電話|电话)[\s.:#]*\K\d(?:[ .-]?\d){3,}"
)
SPELLED = regex.compile(r"(?:\+?1[ .-])?\(?\d{3}\)?[ .-](?=[\dA-Z.-]{7})[\d.-]{0,4}[A-Z][\dA-Z-]+")

_ENDS = "com|org|net|edu|gov|info|io|co|uk|de|fr|jp|cn|ru|br|au|ca|nl|es|ch|se|pl|eu|app|dev|ai"
_LETTER = r"[\p{Latin}\p{Greek}\d|]"
_LABEL = rf"{_LETTER}(?:{_LETTER}|_|-\n?|:\n(?=[a-z]))*+"
# A dot may have become a comma or a space, or stand beside a space or a line's end.
_MORE = (
    rf"(?:[.,]{_LABEL}|\s\.{_LABEL}|\.\n(?=[a-z]){_LABEL}|[.,]?\s(?:{_ENDS})\b"
    rf"|(?<!\.(?:{_ENDS}))\.\ (?=[a-z]){_LABEL})"
)
_HOST = rf"{_LABEL}(?:\s(?=[a-z\d-]+\.\w){_LABEL})?{_MORE}*"
_NAME = rf"(?<!{_LETTER})(?:(?:{_LETTER}|[%'])++(?:[._+-]+\n?|\s[._]|[_-] |(?:,|\. )(?=[a-z]+@))?)+"
EMAIL = regex.compile(
    rf"{_NAME}(?:@\n?|\s?[@©®]\s?(?={_LABEL}{_MORE})|(?:[&€]|\([aoc]?)(?={_LABEL}\.(?:{_ENDS})\b)){_HOST}"
    rf"|(?<!\S)@{_LABEL}{_MORE}+|{_NAME}@$"
)
_IN_PATH = r"[^\s\p{Han}\p{Hiragana}]|(?<=[/?&=_%-])\s|\s(?=[/?&=_]\S|\S+[/=]\S)"
_PATH = rf"(?::\d+)?(?:(?:\s?[/?#]|\s(?=\w+\?\w+[=-]))(?:{_IN_PATH})*)?"
_SCHEME = (
    r"(?i:\b[a-z]{2,6} ?[:;] ?[/l1|]?/\s?/?|(?:ht|\b\w{0,2})t+ps?(?:\W*[/l1|]{2}|\s?[:;/]\W{0,3})"
    r"|\bw{2,4}[.,]|\bwww)\s?"
)
_BARE = rf"(?<![\w@.-])(?:{_LABEL}\.)+(?:(?:{_ENDS})\b{_MORE}*|[a-z]{{2,}}(?=/))(?!@)"
URL = regex.compile(rf"(?:{_SCHEME}(?:\S+@)?{_HOST}|{_BARE}){_PATH}")
UNBROKEN = regex.compile(rf"(?:[./?=&%#_+-]*+{_LETTER})+")
IBAN = regex.compile(
    rf"(?:(?<![A-Z])[A-Z]{{2}} ?[\d{_LIKE}]{{2}}|(?<!\w)(?:[A-Za-z]\w|\w[A-Z])\d\d)"
    rf"(?:[\s./-]{{0,2}}(?:[A-Z\d]++(?![a-z]{{2}})|[A-Za-z]{{0,4}}\d[\d{_LIKE}]*|[OoIl|]{{2,}}\b))+"
)
_OCTET, _DOT = r"\d{1,3}", r"(?:\s?[.,]\s?)"
_OCTETS = rf"{_OCTET}(?: ?{_OCTET})?"
IPV4 = regex.compile(
    rf"(?<!\d\.?)(?=[\d,\s]*\.)(?:{_OCTET}(?:{_DOT}{_OCTET}){{3}}"
    # With one dot lost, or read as a space.
    rf"|(?=(?:{_OCTET}\.){{0,2}}(?:\d{{4}}|\d+ \d)){_OCTETS}\.{_OCTETS}\.{_OCTETS}"
    r")(?!\.?\d)(?:[:/]\d{1,5})?"
)
IPV6 = regex.compile(
    r"(?<![\w:])(?=[\w: ]*\d)(?:\w+|(?=::))(?:\ ?[:;.]{1,2}\s?[\da-fA-FOolIS]{1,5}+(?!\w)"
    r"|[:;=]{1,2}\w{1,9})+(?:::)?(?:/\d+)?"
)


@cache
def _plain_character(character: str) -> str:
    plain = unicodedata.normalize("NFKC", character)
    if unicodedata.category(character) == "Pd" or character in "−ー一~":
        return "-"
    return "." if character in "·。" else plain if len(plain) == 1 else character


def _plain(text: str) -> str:
    """Character for character, without full-width forms and other dashes."""
    return "".join(map(_plain_character, text))


def _mended(text: str) -> str:
    """With look-alikes beside digits as digits."""
    return MISREAD_DIGITS.sub(lambda found: "".join(AS_DIGIT[c] for c in found[0]), _plain(text))


def _figures(text: str) -> str:
    """Mended, and without dates, times and amounts."""
    return INNOCENT.sub(lambda found: "\0" * len(found[0]), _mended(text))


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def _spans(pattern: regex.Pattern[str], text: str) -> list[Span]:
    return [found.span() for found in pattern.finditer(_plain(text))]


def _links(pattern: regex.Pattern[str], text: str) -> list[Span]:
    """A link goes from space to space, whatever was misread on the way."""
    words = _spans(UNBROKEN, text)
    return [
        (
            min([start, *(first for first, last in words if first < start <= last)]),
            max([end, *(last for first, last in words if first <= end < last)]),
        )
        for start, end in _spans(pattern, text)
    ]


def _numbers(figures: str) -> Iterator[regex.Match[str]]:
    return (found for found in NUMBER.finditer(figures) if not DECIMALS.fullmatch(found[0]))


def _cards(text: str) -> Iterator[Span]:
    """On one line, the whole number goes: it may have lost a space, or gained a neighbour."""
    figures = _figures(text)
    for found in _numbers(figures) if "\n" not in text else ():
        if CARD.search(found[0]) or (_digits(found[0]) in CARD_DIGITS and "+" not in found[0]):
            yield found.span()
    yield from (shaped := _spans(CARD, figures))
    if not shaped and _digits(text) >= CARD_DIGITS.start:
        yield from _spans(NEARLY_CARD, _mended(text))


def _phones(text: str) -> Iterator[Span]:
    """Nearly any seven digits are a number somewhere. The library knows what belongs to one."""
    from phonenumbers import Leniency, PhoneNumberMatcher

    figures = _figures(text)
    long = (found for found in _numbers(figures) if _digits(found[0]) >= PHONE_DIGITS)
    numbers = [found.span() for found in long if not CARD.fullmatch(found[0])]
    yield from (*numbers, *_spans(LABELLED, figures), *_spans(SPELLED, text))
    if (numbers or "+" in text) and "\n" not in text:
        known = PhoneNumberMatcher(figures, "US", leniency=Leniency.POSSIBLE)
        yield from ((found.start, found.end) for found in known)


def _ibans(text: str) -> Iterator[Span]:
    for found in IBAN.finditer(_plain(text)):
        if sum(map(str.isalnum, found[0])) >= 14 and _digits(found[0]) >= 7:
            yield found.span()


def _addresses(text: str) -> Iterator[Span]:
    figures = _figures(text)
    yield from (m.span() for m in IPV4.finditer(figures) if not DECIMALS.fullmatch(m[0]))
    for found in IPV6.finditer(_plain(text)):
        colons, digits = found[0].count(":"), _digits(found[0])
        is_hexadecimal = regex.search(r"(?i):\d*[a-f]", found[0]) and digits >= 6
        if colons >= 3 or (colons == 2 and digits and ("::" in found[0] or is_hexadecimal)):
            yield found.span()


KINDS: dict[SecretKind, Spans] = {
    "email": partial(_links, EMAIL),
    "url": partial(_links, URL),
    "iban": _ibans,
    "ip": _addresses,
    "card": _cards,
    "phone": _phones,
}
"""What fits several is counted as the first."""
