import random
import re
import time

import pytest

from unletter import ImageError, Selection, UsageError
from unletter.finding.patterns import check_readable, misread_spans, spans

ATOMS = r"a b A é ² 1 _ - \. \{ . \w \W \d \D \s \S [a-c] [^a] [^\W\d] [\d\s] [\]a] []a] [a-] e"
OTHERS = r"\b \B ^ $ \A \Z (?=a) (?!b) (?<=a) (?<!\d) {e} {s<=1} {1,x} {i}"
REPEATS = ["", "", "", "*", "+", "?", "*?", "+?", "{2}", "{,2}", "{1,}", "++"]


def random_pattern(rng, depth=0):
    def part():
        if rng.random() < 0.2:
            return rng.choice(OTHERS.split())
        if depth < 2 and rng.random() < 0.25:
            inner = "|".join(random_pattern(rng, depth + 1) for _ in range(rng.randint(1, 2)))
            opening = rng.choice(["", "?:", "?i:", "?-i:", "?>"])
            return f"({opening}{inner}){rng.choice(['', '?', '{2}'])}"
        return rng.choice(ATOMS.split()) + rng.choice(REPEATS)

    flags = rng.choice(["", "", "(?i)", "(?a)", "(?x) "]) if depth == 0 else ""
    return flags + "".join(part() for _ in range(rng.randint(1, 3)))


def as_re_has_it(pattern, text):
    return [found.span() for found in re.finditer(pattern, text)]


def test_any_pattern_matches_as_in_python():
    rng = random.Random(0)
    for _ in range(500):
        pattern = random_pattern(rng)
        for _ in range(6):
            text = "".join(rng.choices("aabABé²1_ -.{}]e\u0301", k=rng.randint(1, 9)))
            assert spans(pattern, text)[:1] == as_re_has_it(pattern, text)[:1], (pattern, text)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("[[:alpha:]]", "x a]"),
        ("[a&&b||c~~z]", "& | b"),
        ("Sale{e}", "Sole Sale{e}"),
        ("price{s}", "price{s} prize"),
        (r"m\w\b", "m² m"),
        ("(?i)straße", "STRASSE Straße"),
        (r"(?P<n>\d)(?P=n)\1(a)?(?(2)b|c)", "111c 222ab 121c"),
        ("(?x) a \\  b # {99999999}", "a b"),
        (r"\N{EM DASH}\0?", "a—b"),
    ],
)
def test_patterns_that_the_regex_package_reads_otherwise(pattern, text):
    assert spans(pattern, text) == as_re_has_it(pattern, text) != []


@pytest.mark.parametrize(
    "pattern",
    ["(", "a{99999999999}", "a|(?:b{999}){999}", "(" * 3000 + ")" * 3000, r"\p{L}", "(?au)a"],
)
def test_a_wrong_or_huge_pattern_is_refused(pattern):
    for name in ("only", "keep", "redact_patterns"):
        with pytest.raises(UsageError):
            Selection(**{name: pattern})


def test_a_pattern_that_would_hang_is_given_up(monkeypatch):
    monkeypatch.setattr("unletter.finding.patterns.PATIENCE_S", 0.1)
    started = time.process_time()
    with pytest.raises(ImageError, match="too long"):
        spans(r"^(\w+\w?\s?)+\1$", "a" * 80 + " b!")
    assert time.process_time() - started < 1


def test_a_lines_end_is_a_space_or_nothing_and_stops_a_dot():
    assert spans(r"a b@c\.d", "a\nb@\nc.d") == [(0, 8)]
    assert spans("(?s)a.*", "ab\ncd") == [(0, 2)]


@pytest.mark.parametrize(
    ("pattern", "text", "is_found"),
    [
        (r"ID-\d{6}", "ID-12O456", True),
        (r"Maria Okafor", "Mar1a0kaf0r", False),
        (r"Maria Okafor", "Maria 0kafor", True),
        (r"Maria Okafor", "MariaOkafor", True),
        (r"acme\.internal", "acmeinternal", True),
        (r"[A-Z]{3}\d{4}", "AB01234", True),
        (r"\d{4}", "Bill loss", False),
        ("cat", "oat", False),
    ],
)
def test_a_few_misread_characters_are_forgiven(pattern, text, is_found):
    assert bool(misread_spans(pattern, text)) == is_found


@pytest.mark.parametrize(
    ("pattern", "script"),
    [("Скидка", "Cyrillic"), ("a(할|인)", "Hangul"), ("[а-я]+", "Cyrillic"), ("(?=ש)", "Hebrew")],
)
def test_a_pattern_that_can_never_match_names_the_script(pattern, script):
    with pytest.raises(UsageError, match=script):
        check_readable(pattern, "abc ")


@pytest.mark.parametrize("pattern", ["яя|a", "aя?", "[а-яa]", "[^я]", "(?!я)a", r"\w"])
def test_one_that_can_match_is_taken(pattern):
    check_readable(pattern, "abc ")


def test_a_redaction_refuses_even_one_alternative_that_cannot_match():
    with pytest.raises(UsageError, match="Cyrillic"):
        Selection(redact_patterns="Иван|abc").check_readable("abc ")
