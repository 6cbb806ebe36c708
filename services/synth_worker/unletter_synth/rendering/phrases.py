"""Made-up text in eight scripts. Only the shapes matter, so the words mean nothing."""

import string
from functools import cache

from numpy.random import Generator, default_rng

from unletter_synth.rendering.chance import pick


def _span(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


def _common_ideographs(encoding: str, rows: range) -> str:
    """The first level of a national standard lists the characters in everyday use."""
    codes = (bytes([row, cell]) for row in rows for cell in range(0xA1, 0xFF))
    return b"".join(codes).decode(encoding)


KANA = _span(0x3042, 0x308F) + _span(0x30A2, 0x30EF)
FEW_STROKES = "一一一二二三十人大上下了不中日小口工个入八七川山"
"""Frequent in real text, and easily taken for rules and marks."""
ALPHABETS = {
    "latin": string.ascii_lowercase + "eeeaaiioottnnsrl" * 2 + "éüñ",
    "chinese": FEW_STROKES * 25 + _common_ideographs("gb2312", range(0xB0, 0xD7)),
    "japanese": KANA * 20 + FEW_STROKES * 8 + _common_ideographs("euc_jp", range(0xB0, 0xCF)),
    "cyrillic": _span(0x430, 0x44F),
    "arabic": _span(0x627, 0x63A) + _span(0x641, 0x64A),
    "korean": _common_ideographs("euc_kr", range(0xB0, 0xC9)),
    "greek": _span(0x3B1, 0x3C9),
    "thai": _span(0xE01, 0xE2E) + "าเแ" * 4,
}
SCRIPT_SHARES = {
    "latin": 0.52,
    "chinese": 0.22,
    "japanese": 0.1,
    "cyrillic": 0.055,
    "arabic": 0.04,
    "korean": 0.04,
    "greek": 0.015,
    "thai": 0.01,
}
SQUARE_SCRIPTS = ("chinese", "japanese", "korean")
PROBES = {
    "latin": "aeRT",
    "chinese": "的这购国",
    "japanese": "あのカ本",
    "cyrillic": "жяДЩ",
    "arabic": "عربي",
    "korean": "한글할인",
    "greek": "αβΩλ",
    "thai": "กขคา",
}
"""A face that has these is taken to be made for the script."""
NUMBER_FORMS = (
    "{}",
    "{}",
    "{}",
    "${}",
    "¥{}",
    "{}%",
    "{}.99",
    "{}-24",
    "{}+",
    "({})",
    "{}:30",
    "€{}",
    "{},000",
    "0.{}",
    "#{}",
    "@{}",
)
WORDS = 32
MARKS = {"chinese": "！，。·？：/>…", "japanese": "、。！？ーー…〜―", "arabic": "،؟"}
ENDINGS = ("...", "…", "!", "?", "?!", "!!", ".", ",", " !", " ?", "……", "—")
LONE = (*string.digits * 6, *string.ascii_letters, "?!", "!?", "?", "!", "…", "!!", "-1", "%")


def is_arabic(text: str) -> bool:
    return any("\u0600" <= character <= "\u06ff" for character in text)


def script_of(text: str) -> str:
    spans = {
        "japanese": "\u3040\u30ff",
        "chinese": "\u4e00\u9fff",
        "arabic": "\u0600\u06ff",
        "cyrillic": "\u0400\u04ff",
        "korean": "\uac00\ud7a3",
        "greek": "\u0370\u03ff",
        "thai": "\u0e00\u0e7f",
    }
    found = (name for name, span in spans.items() if any(span[0] <= c <= span[1] for c in text))
    return next(found, "latin")


@cache
def _words(script: str, vocabulary: int) -> list[str]:
    rng, alphabet = default_rng(vocabulary), ALPHABETS[script]
    return ["".join(pick(rng, alphabet) for _ in range(n)) for n in rng.integers(2, 9, WORDS)]


def phrase(rng: Generator, script: str, length: int, vocabulary: int = 0) -> str:
    """`length` characters of words, numbers and punctuation.

    A face that keeps to one small `vocabulary` has its glyphs drawn once, which saves a third of
    the time. The faces differ in theirs, so the shapes stay many.
    """
    words, spaced = _words(script, vocabulary), script not in ("chinese", "japanese")
    case = pick(rng, (str.upper, str.title, str.lower))
    text = ""
    while len(text) < length:
        if rng.random() < 0.14:
            text += pick(rng, NUMBER_FORMS).format(rng.integers(10 ** rng.integers(1, 5)))
        else:
            text += case(pick(rng, words))
        if rng.random() < 0.22:
            text += pick(rng, MARKS.get(script, ".,.,!!?:'-&/\"…"))
        text += " " if spaced or rng.random() < 0.15 else ""
    ending = pick(rng, ENDINGS) * (rng.random() < 0.2)
    return text[: max(1, length - len(ending))].strip() + ending


def lone(rng: Generator, script: str) -> str:
    """A character or a mark that stands by itself, or a short number."""
    kind = rng.random()
    if kind < 0.3:
        return pick(rng, ("{}", "{}", "{}.5", "{}.0", "{}%")).format(rng.integers(100))
    return pick(rng, LONE if kind < 0.65 or script == "latin" else ALPHABETS[script])


def exclamation(rng: Generator, script: str) -> str:
    alphabet = KANA if script == "japanese" else ALPHABETS[script]
    sounds = (pick(rng, alphabet) * pick(rng, (1, 1, 1, 2, 3)) for _ in range(rng.integers(1, 5)))
    return pick(rng, (str.upper, str.title))("".join(sounds)) + "!" * pick(rng, (0, 0, 1, 1, 3))
