"""Pages with made-up secrets, drawn by Pillow, and where each word's ink lies on them."""

import io
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import phonenumbers
from PIL import Image, ImageDraw, ImageFont, ImageOps

FONTS = (
    *("BaskervaldADFStd", "C059-Roman", "Cabin-Regular", "Cantarell-Regular", "Carlito-Regular"),
    *("Carlito-Italic", "ComicNeue-Bold", "Courier Prime", "DejaVuSansMono", "DejaVuSerif"),
    *("EBGaramond12-Regular", "GilliusADF-Regular", "Inter-Regular", "Inter-Bold", "Karla-Regular"),
    *("JetBrainsMono-Regular", "Lato-Regular", "LiberationSans-Regular", "LiberationSerif-Regular"),
    *("LiberationSerif-Italic", "Manrope-Regular", "PTN57F", "PTF55F", "RobotoSlab-Regular"),
)
SIZES = (9, 10, 11, 12, 13, 14, 16, 18, 22, 28)
REGIONS = "US GB DE FR ES IT NL SE PL CH BR MX IN CN JP KR AU ZA NG TR RU SG DK NO EG ID AR"
WORDS = (
    "please send the invoice before our next meeting and keep a copy for your records we have "
    "changed delivery terms thanks again about payment account support will reply within days "
    "Monday Berlin Anna Peter Order Total $1,240.50 2024-03-15 12/08/2023 14:30 19.99 #4821 3"
)
NAMES = "ada li omar jenny kowalski m singh yuki tom garcia o_neil pq ivan info billing"
DOMAINS = "example.com mail.example.org example.co.uk my-shop.example example.de uni.example.edu"
LABELS = "Contact Details From Reply Account Reference Billing Backup"
Colour = tuple[int, int, int]
THEMES: list[tuple[Colour, Colour, Colour, Colour]] = [  # ground, text, panel, link
    ((255, 255, 255), (20, 20, 20), (236, 239, 244), (20, 80, 200)),
    ((250, 246, 236), (60, 50, 40), (226, 240, 214), (150, 40, 30)),
    ((244, 245, 247), (105, 110, 120), (255, 255, 255), (50, 110, 220)),
    ((24, 26, 31), (222, 224, 228), (52, 58, 70), (120, 175, 255)),
]


def _digits(rng: random.Random, count: int) -> str:
    return "".join(rng.choices("0123456789", k=count))


def _grouped(text: str, separator: str) -> str:
    return separator.join(re.findall(".{1,4}", text))


def _email(rng: random.Random) -> str:
    name = rng.choice(".._-").join(rng.sample(NAMES.split(), rng.randint(1, 2)))
    return f"{name}{_digits(rng, rng.choice((0, 0, 2)))}@{rng.choice(DOMAINS.split())}"


def _phone(rng: random.Random) -> str:
    number = phonenumbers.example_number_for_type(rng.choice(REGIONS.split()), rng.randint(0, 1))
    assert number
    text = phonenumbers.format_number(number, rng.choice((0, 1, 1, 2, 2, 2)))
    text = text[:-5] + re.sub(r"\d", lambda _: _digits(rng, 1), text[-5:])
    return text.replace(" ", rng.choice("    .-")) if "(" not in text else text


def _card(rng: random.Random) -> str:
    if rng.random() < 0.15:
        return f"37{_digits(rng, 2)} {_digits(rng, 6)} {_digits(rng, 5)}"
    return _grouped(rng.choice("456") + _digits(rng, 15), rng.choice((" ", " ", "-", "")))


def _iban(rng: random.Random) -> str:
    country, bank, count = rng.choice((("DE", "", 18), ("GB", "NWBK", 14), ("NL", "ABNA", 10)))
    return _grouped(country + _digits(rng, 2) + bank + _digits(rng, count), rng.choice((" ", "")))


def _ip(rng: random.Random) -> str:
    if rng.random() < 0.25:
        return "2001:db8:" + "".join(f":{rng.randrange(65536):x}" for _ in range(3))
    return ".".join(str(rng.randrange(256)) for _ in range(4))


def _url(rng: random.Random) -> str:
    path = rng.choice(("", f"/{rng.choice(NAMES.split())}", f"/reset?id={rng.randrange(9**7):x}"))
    return rng.choice(("https://", "http://www.", "www.")) + rng.choice(DOMAINS.split()) + path


SECRETS: dict[str, Callable[[random.Random], str]] = {
    "email": _email,
    "phone": _phone,
    "card": _card,
    "iban": _iban,
    "ip": _ip,
    "url": _url,
}


class Word(NamedTuple):
    text: str
    kind: str | None
    """None unless it is a secret."""


class Sheet:
    """A page as it is being laid out."""

    def __init__(self, rng: random.Random, font: Path, size: int):
        self.rng, self.em, self.font = rng, size, ImageFont.truetype(font, size)
        self.paper, self.ink, self.panel, self.link = rng.choice(THEMES)
        self.ground = Image.new("RGB", (54 * size, 24 * size), self.paper)
        self.draw = ImageDraw.Draw(self.ground)
        self.leading = round(size * rng.uniform(1.15, 1.7))
        self.underlines = rng.random() < 0.5
        self.words: list[Word] = []
        self.pieces: list[tuple[int, str, tuple[float, float]]] = []
        """Each one's word, its text, and where its baseline starts."""

    def plain(self, count: int) -> list[Word]:
        return [Word(text, None) for text in self.rng.sample(WORDS.split(), count)]

    def secret(self) -> Word:
        kind = self.rng.choice([*SECRETS, "email", "phone", "phone", "card"])
        return Word(SECRETS[kind](self.rng), kind)

    def sentence(self) -> list[Word]:
        return [*self.plain(self.rng.randint(2, 6)), self.secret(), *self.plain(2)]

    def write(self, words: Sequence[Word], left: float, y: float, width: float = 1e9) -> float:
        """Breaks lines where a browser would, and after `@`. Gives the last baseline."""
        x = left
        for word in words:
            self.words.append(word)
            for piece in filter(None, re.split(r"(?<=[ @-])|(?<=\w/)", word.text)):
                if x > left and x + self.font.getlength(piece.strip()) > left + width:
                    x, y = left, y + self.leading
                self.pieces.append((len(self.words), piece, (x, y)))
                x += self.font.getlength(piece)
            x += self.font.getlength(" ")
        return y

    def lettered(self) -> tuple[Image.Image, np.ndarray]:
        """The page, and for each pixel of ink the number of its word, from 1."""
        image, owners = self.ground.copy(), np.zeros(self.ground.size[::-1], np.uint16)
        draw = ImageDraw.Draw(image)
        for number, text, (x, y) in self.pieces:
            is_link = self.underlines and self.words[number - 1].kind in ("email", "url")
            cover = Image.new("L", image.size)
            ImageDraw.Draw(cover).text((x, y), text, 255, self.font, "ls")
            image.paste(colour := self.link if is_link else self.ink, mask=cover)
            owners[np.asarray(cover) > 100] = number
            if is_link:
                below = y + max(1, self.em // 9)
                draw.line((x, below, x + self.font.getlength(text), below), colour)
        return image, owners


def _letter(sheet: Sheet) -> None:
    columns, em = sheet.rng.randint(1, 2), sheet.em
    for column in range(columns):
        y = 2.0 * em
        while y < 15 * em:
            words = [*sheet.sentence(), *sheet.sentence()]
            y = sheet.write(words, (2 + 26 * column) * em, y, (44, 23)[columns - 1] * em) + 2.4 * em


def _form(sheet: Sheet) -> None:
    em, is_boxed = sheet.em, sheet.rng.random() < 0.5
    for y in range(3 * em, 22 * em, round(2.7 * em)):
        sheet.write([Word(sheet.rng.choice(LABELS.split()) + ":", None)], 2 * em, y)
        if is_boxed:
            sheet.draw.rectangle((9.6 * em, y - 1.2 * em, 40 * em, y + 0.6 * em), None, sheet.ink)
        else:
            sheet.draw.line((9 * em, y + 0.3 * em, 44 * em, y + 0.3 * em), sheet.ink)
        sheet.write([sheet.secret()] if sheet.rng.random() < 0.75 else sheet.plain(3), 10 * em, y)


def _table(sheet: Sheet) -> None:
    em, rng = sheet.em, sheet.rng
    rows = [[sheet.plain(1), [sheet.secret()], sheet.plain(1), sheet.plain(1)] for _ in range(7)]
    pad, step = rng.uniform(0.4, 1.2) * em, round(rng.uniform(1.5, 2.6) * em)
    widths = [max(sheet.font.getlength(row[n][0].text) for row in rows) + 2 * pad for n in range(4)]
    edges, style = np.cumsum([em, *widths]).round().tolist(), rng.choice(("grid", "zebra", "bare"))
    for number, row in enumerate(rows):
        top = 2 * em + number * step
        for cell, left, right in zip(row, edges, edges[1:], strict=False):
            fill = sheet.panel if style == "zebra" and number % 2 else None
            if fill or style == "grid":
                rule = None if fill else (150, 150, 150)
                sheet.draw.rectangle((left, top, right, top + step), fill, rule)
            sheet.write(cell, left + pad, round(top + step / 2 + 0.35 * em))


def _chat(sheet: Sheet) -> None:
    em, y = sheet.em, 2.5 * sheet.em
    while y < 17 * em:
        left, first = sheet.rng.choice((2, 26)) * em, len(sheet.pieces)
        words = sheet.sentence() if sheet.rng.random() < 0.6 else [sheet.secret()]
        last = sheet.write(words, left, y, 21 * em)
        right = max(x + sheet.font.getlength(text) for _, text, (x, _) in sheet.pieces[first:])
        bubble = left - 0.8 * em, y - 1.3 * em, right + 0.8 * em, last + 0.7 * em
        sheet.draw.rounded_rectangle(bubble, 0.8 * em, sheet.panel)
        y = last + 2.6 * em


def _log(sheet: Sheet) -> None:
    for y in range(2 * sheet.em, 12 * sheet.em, sheet.leading):
        time = Word(f"{sheet.rng.randrange(24):02}:{sheet.rng.randrange(60):02}:07", None)
        middle = [sheet.secret()] if sheet.rng.random() < 0.7 else []
        sheet.write([time, *sheet.plain(1), *middle, *sheet.plain(1)], sheet.em, y)


def _poster(sheet: Sheet, photo: Path) -> None:
    picture = ImageOps.fit(Image.open(photo).convert("RGB"), sheet.ground.size)
    sheet.ground.paste(Image.blend(picture, sheet.ground, 0.65))
    for y in range(3 * sheet.em, 22 * sheet.em, 4 * sheet.em):
        sheet.write([*sheet.plain(1), sheet.secret()], sheet.rng.uniform(2, 16) * sheet.em, y)


class Page(NamedTuple):
    content: bytes
    suffix: str
    ground: np.ndarray
    owners: np.ndarray
    words: list[Word]
    notes: dict[str, object]


def _scanned(
    rng: random.Random, em: int, pictures: list[np.ndarray], owners: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    height, width = owners.shape
    size = width + 2 * em, height + 4 * em
    tilt = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-4, 4), 1)
    tilt[:, 2] += em, 2 * em
    softness = rng.uniform(0.3, 0.3 + em / 30)
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, rng.uniform(2, 9), size[::-1])

    def scan(picture: np.ndarray) -> np.ndarray:
        tilted = cv2.warpAffine(picture, tilt, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        noisy = cv2.GaussianBlur(tilted, (0, 0), softness) + noise[..., None]
        return noisy.clip(0, 255).astype(np.uint8)

    return [*map(scan, pictures)], cv2.warpAffine(owners, tilt, size, flags=cv2.INTER_NEAREST)


def page(seed: int, fonts: Sequence[Path], photos: Sequence[Path]) -> Page:
    """Two in five are scans, one in four is turned, and two in five are JPEG."""
    rng = random.Random(seed)
    sheet = Sheet(rng, font := rng.choice(fonts), rng.choice(SIZES))
    layouts = [_letter, _form, _table, _chat, _log, lambda s: _poster(s, rng.choice(photos))]
    layouts[seed % len(layouts)](sheet)
    image, owners = sheet.lettered()
    pictures = [np.array(image), np.array(sheet.ground)]
    if is_scan := rng.random() < 0.4:
        pictures, owners = _scanned(rng, sheet.em, pictures, owners)
    turns, quality = rng.choice([0] * 9 + [1, 2, 3]), rng.random() < 0.4 and rng.randint(70, 95)
    shown, ground, owners = (np.rot90(plane, turns) for plane in (*pictures, owners))
    file = io.BytesIO()
    Image.fromarray(shown).save(file, "JPEG" if quality else "PNG", quality=quality or None)
    notes = {"font": font.stem, "size": sheet.em, "scan": is_scan, "turns": turns, "jpeg": quality}
    return Page(file.getvalue(), ".jpg" if quality else ".png", ground, owners, sheet.words, notes)
