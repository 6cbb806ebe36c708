"""What training on unlabelled pictures of one look gains. Run it again to resume.

python -m experiments.adaptation PHOTOS OUT [--look NAME]... [OPTIONS OF TRAIN]
"""

import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

from experiments.ablations import table
from experiments.looks import HARD_LOOKS, shuffled_photos, write_looks
from experiments.scores import Case, cases, mean_psnr
from unletter import Eraser
from unletter.imaging.pixels import difference, distance_to

TRAINED_ON, TESTED_ON, NEAR = 80, 30, 6


def _near_ink(case: Case) -> Case:
    zone = distance_to(difference(case.image, case.label) > 8) <= NEAR
    return case._replace(counted=zone / zone.mean())


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--look", action="append", choices=HARD_LOOKS)
    given, passed_on = parser.parse_known_args()
    photos, shipped, rows = shuffled_photos(given.photos), Eraser(), {}
    for look in given.look or HARD_LOOKS:
        train, test, run = (given.output / f"{look}-{part}" for part in ("train", "test", "run"))
        for folder, grounds in ((train, photos[:TRAINED_ON]), (test, photos[-TESTED_ON:])):
            if not folder.exists():
                write_looks(grounds, folder, len(grounds), [look], (448, 384), defocus=True)
                (folder / "boxes.txt").unlink()  # the text has to be found, as a user's has
        command = sys.executable, "-m", "unletter", "train", train / "images", "-o", run
        subprocess.run([*command, *passed_on], check=True)
        unseen = [*map(_near_ink, cases(test, shipped))]
        erasers = {"shipped": shipped, "trained": Eraser(run / "model")}
        rows[look] = {name: mean_psnr(eraser, unseen) for name, eraser in erasers.items()}
    print(table(rows))


if __name__ == "__main__":
    main()
