"""Redact generated pages with the command, and count what is left.

python -m experiments.redaction FONTS PHOTOS OUT --first 1000 --count 200

A secret is left if half a character's worth of its ink still shows, outside the boxes that were
replaced. It went unreported if no place in the report's `remaining` touches that ink. Another word
is harmed if as much of its ink is gone.
"""

import json
import subprocess
import sys
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from experiments.private_pages import FONTS, SECRETS, Page, page
from unletter.formats.images import read_rgb, walk_images
from unletter.imaging.pixels import difference
from unletter.imaging.regions import Box, Region, region_mask


def score(drawn: Page, record: dict[str, Any]) -> Counter[str]:
    """Prints each secret that is left."""
    before, after = read_rgb(drawn.content), read_rgb(Path(record["output"]))
    contrast = difference(before, np.ascontiguousarray(drawn.ground))
    boxed, reported = (
        region_mask((Region(np.array(r["polygon"])) for r in regions), Box.of(before)) > 0
        for regions in map(record["frames"][0].get, ("erased", "remaining"))
    )
    shows = (difference(before, after) <= contrast / 2) & ~boxed
    counts = Counter({"pages": 1, "pages with status 3": int(reported.any())})
    for number, word in enumerate(drawn.words, 1):
        ink = drawn.owners == number
        # Ink that hardly differs from its ground looks the same whether it is gone or not.
        ink &= contrast >= np.median(contrast[ink]) if ink.any() else False
        if not ink.any():
            continue
        half_a_character = 0.5 / len(word.text)
        counts["secrets" if word.kind else "other words"] += 1
        if not word.kind:
            counts["harmed"] += int(1 - shows[ink].mean() >= half_a_character)
        elif (share := shows[ink].mean()) >= half_a_character:
            is_reported = reported[ink & shows].any()
            counts.update(["left", *["left whole"] * int(share > 0.8)])
            counts["unreported"] += int(not is_reported)
            print(record["input"], word, f"{share:.0%}", f"reported={is_reported}", drawn.notes)
    return counts


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("fonts", "photos", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--first", type=int, default=1000, help="the first page's seed")
    parser.add_argument("--count", type=int, default=200)
    given = parser.parse_args()
    installed = {path.stem: path for path in given.fonts.rglob("*.[ot]tf")}
    if missing := set(FONTS) - installed.keys():
        parser.error(f"{given.fonts} lacks {', '.join(sorted(missing))}")
    if given.output.exists():
        parser.error(f"{given.output} exists already")
    fonts, photos = [installed[name] for name in FONTS], list(walk_images(given.photos))
    source, report = given.output / "pages", given.output / "report.json"
    source.mkdir(parents=True)
    pages = {}
    for seed in range(given.first, given.first + given.count):
        pages[str(seed)] = drawn = page(seed, fonts, photos)
        (source / f"{seed}{drawn.suffix}").write_bytes(drawn.content)
    options = "-o", given.output / "redacted", "--redact", ",".join(SECRETS), "--report", report
    subprocess.run([sys.executable, "-m", "unletter", "erase", source, *options], check=False)
    total = Counter[str]()
    for record in json.loads(report.read_bytes())["images"]:
        total.update(score(pages[Path(record["input"]).stem], record))
    print(json.dumps(total))


if __name__ == "__main__":
    main()
