import json
import random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from pictures import lettered, loaded, saved
from unletter import Eraser, RedactionInDoubt, Selection, UsageError
from unletter.cli.main import main
from unletter.imaging.regions import Box

EVERY_KIND = Selection(redact="email,phone,card,iban,ip,url")
FONT = ImageFont.load_default(16)
ROWS = [
    ["Anna ", "*anna_lee@example.com", " wrote"],
    ["Please call ", "*+44 20 7946 0958", " before Friday"],
    ["and pay with the card ", "*4111 1111"],
    ["*1111 1112", " on 2024-03-15 for order ", "#AB-1234"],
]


def page(hidden="", rows=ROWS):
    """Words marked with one of the `hidden` signs are left out. A rule runs beside and below."""
    image = Image.new("RGB", (400, 150), (250, 250, 245))
    draw = ImageDraw.Draw(image)
    draw.rectangle((12, 10, 385, 35 + 24 * len(rows) - 20), outline=(120, 120, 120))
    for number, row in enumerate(rows):
        x, y = 18, 30 + 24 * number
        for word in row:
            width = FONT.getlength(text := word.lstrip("*#"))
            if word[0] not in hidden:
                draw.text((x, y), text, "black", FONT, "ls")
                if "@" in text:
                    draw.line((x, y + 2, x + width, y + 2), "black")
            x += width
    return np.array(image)


def with_unknown_script():
    """Letter-like marks that are no script."""
    image, rng = Image.fromarray(page(rows=ROWS[:1])), random.Random(0)
    for x in range(20, 300, 17):
        for _ in range(4):
            ends = [(x + rng.choice((0, 6, 12)), 80 + rng.choice((0, 7, 14))) for _ in range(2)]
            ImageDraw.Draw(image).line(ends, "black", 2)
    return np.array(image)


@pytest.fixture
def command(ocr_models, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    return lambda line: (main(["erase", *line.split()]), capsys.readouterr().err)


@pytest.mark.parametrize("turns", [0, 1, 2])
def test_only_the_matched_words_go_with_their_underline(turns, reading_eraser):
    result = reading_eraser.process(np.rot90(page(), turns).copy(), EVERY_KIND)
    assert np.abs(np.rot90(result.image, -turns).astype(int) - page("*")).max() <= 2
    kinds = sorted(box.secret for box in result.erased if not box.continues)
    assert (kinds, result.remaining) == (["card", "email", "phone"], [])


def test_a_pattern_takes_whole_words_and_choices_combine(reading_eraser):
    def redacted(**choices):
        return reading_eraser.erase(page(), Selection(**choices)).astype(int)

    assert np.abs(redacted(redact_patterns=[r"B-\d\d", "nothing"]) - page("#")).max() <= 2
    spared = redacted(redact=["email", "phone"], keep="anna", spared_boxes=[(0, 64, 400, 150)])
    assert np.array_equal(spared[:38], page()[:38])
    assert np.abs(spared[38:62] - page("*")[38:62]).max() <= 2
    assert np.array_equal(spared[64:], page()[64:])


@pytest.mark.parametrize(
    "secrets",
    [
        ["415-555-0132", "111-787-4741", "800-962-3608"],
        ["anne@sun.co", "jygp@gyp.qy", "hdlk@bkd.fl"],
    ],
)
def test_a_box_tells_no_more_than_the_length(secrets, reading_eraser):
    """The three secrets stand in the same place, between the same words. `h` is taller than `@`."""
    boxes = set()
    for secret in secrets:
        width = FONT.getlength(secret)
        lines = [("Write to", 16, (20, 20)), (secret, 16, (134 - width / 2, 20))]
        picture = lettered(size=(300, 60), lines=[*lines, ("today", 16, (188, 20))])
        (box,) = reading_eraser.choose(picture.image, EVERY_KIND).erased
        boxes.add(box.box)
    assert np.ptp([*boxes], 0).tolist() in ([0, 0, 0, 0], [0, "@" in secrets[0], 0, 0])


@pytest.mark.parametrize("file_format", ["PNG", "JPEG"])
def test_two_secrets_of_one_length_give_the_same_file(file_format, reading_eraser):
    pictures = (
        lettered(size=(220, 60), lines=[(number, 18, (30, 20))]).image
        for number in ("415-555-0132", "873-290-6648")
    )
    assert len({reading_eraser.erase(saved(p, file_format), EVERY_KIND) for p in pictures}) == 1


def test_a_box_goes_from_every_channel(reading_eraser):
    """The colours hold only blots in the shape of the letters, which alpha shows."""
    alpha = 255 - page(rows=ROWS[1:2]).min(2)
    blots = np.roll(alpha, 2, 1) // 2 + alpha // 2 > 20
    result = reading_eraser.erase(np.dstack([blots * np.uint8(3)] * 3 + [alpha]), EVERY_KIND)
    assert np.ptp(blots[18:33, 118:221] * 3, 1).max() == 3
    assert np.ptp(result[18:33, 118:221], 1).max() == 0


def test_lines_that_were_handed_over_are_checked_too(reading_eraser):
    found = [line for line in reading_eraser.find(page()) if line.box.top < 30]
    result = reading_eraser.process(page(), EVERY_KIND, found)
    assert np.abs(result.image.astype(int) - page("*")).max() <= 2


def test_the_command_counts_checks_and_shows_no_word(command, tmp_path):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Comment", "anna_lee@example.com")
    (tmp_path / "in/a.png").write_bytes(saved(page(), "PNG", pnginfo=notes))
    (tmp_path / "in/b.png").write_bytes(saved(page("*"), "PNG", pnginfo=notes))
    line = r"in -o out --redact email,phone --redact card --redact-pattern AB-\d+ --report r.json"
    status, said = command(line)
    assert (status, said) == (
        0,
        "out: 2 erased; secrets erased: 1 card, 1 email, 2 pattern, 1 phone\n",
    )
    (frame,) = json.loads((tmp_path / "r.json").read_text())["images"][0]["frames"]
    assert {box["secret"] for box in frame["erased"]} == {"card", "email", "pattern", "phone"}
    for file in (tmp_path / "r.json", *(tmp_path / "out").iterdir()):
        assert b"example" not in file.read_bytes()


def test_a_line_that_cannot_be_read_is_named_with_status_3(command, reading_eraser, tmp_path):
    (tmp_path / "in/a.png").write_bytes(saved(with_unknown_script(), "PNG"))
    for _ in ("done", "done before"):
        status, said = command("in -o out --redact email --report r.json")
        (frame,) = json.loads((tmp_path / "r.json").read_text())["images"][0]["frames"]
        (place,) = (Box.around(region["polygon"]) for region in frame["remaining"])
        assert (status, place.top < 87 < place.bottom) == (3, True)
        assert f"a.png: unreadable text at {','.join(map(str, place))}" in said
    with pytest.raises(RedactionInDoubt) as doubt:
        reading_eraser.erase(with_unknown_script(), Selection(redact="email"))
    assert np.array_equal(doubt.value.output, loaded((tmp_path / "out/a.png").read_bytes()))


def test_a_secret_that_survives_is_reported(command, tmp_path, monkeypatch):
    def nothing(image, *_):
        return image.copy(), np.zeros(image.shape[:2], np.uint8)

    monkeypatch.setattr("unletter.stills.covered", nothing)
    (tmp_path / "in/a.png").write_bytes(saved(page(rows=ROWS[:1]), "PNG"))
    status, said = command("in -o out --redact email")
    assert (status, "email still matches at" in said, "anna" in said) == (3, True, False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--redact email --method blur", "can be undone"),
        ("--redact email --detector builtin", "recogniser"),
        ("--redact e-mail", "choose from email, phone"),
        ("--redact email --only a", "whole lines"),
        ("--redact-pattern 할인", "Hangul"),
        ("--only Скидка", "Cyrillic"),
        ("--keep a{99999999999}", "regular expression"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(options, cause, command, tmp_path):
    (tmp_path / "in/a.png").write_bytes(saved(page(), "PNG"))
    status, said = command(f"in -o out {options}")
    assert (status, cause in said, (tmp_path / "out").exists()) == (2, True, False)


def test_maskout_shows_where_a_secret_was(ocr_models):
    result = Eraser(method="maskout").process(page(rows=ROWS[:1]), EVERY_KIND)
    assert np.unique(result.image[result.mask > 0]).tolist() == [128]
    with pytest.raises(UsageError, match="empty"):
        Selection(redact_patterns=[""])
