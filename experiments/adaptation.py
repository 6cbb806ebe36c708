"""What training on one's own images gains over the shipped weights. Run it again to resume.

python -m experiments.adaptation DATA OUT [OPTIONS OF TRAIN]

DATA holds posters/train, photos, and eval/ with posters and scenes.
"""

import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

from experiments.ablations import table
from experiments.looks import shuffled_photos, write_looks
from experiments.scores import cases, mean_psnr
from unletter import Eraser

MINUTES = {"neon": 5, "posters": 15}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    given, passed_on = parser.parse_known_args()
    data, output, photos = given.data, given.output, shuffled_photos(given.data / "photos")
    for name, grounds in (("neon-train", photos[:100]), ("neon-test", photos[100:150])):
        if not (output / name).exists():
            write_looks(grounds, output / name, len(grounds), ["neon"], (448, 384), defocus=True)
            (output / name / "boxes.txt").unlink()  # the text has to be found, as a user's has

    shipped = Eraser()
    folders = {name: data / "eval" / name for name in ("posters", "scenes")}
    sets = {
        name: cases(f, shipped) for name, f in (folders | {"neon": output / "neon-test"}).items()
    }
    sets |= {"neon, sharp photos": sets["neon"][::2], "neon, defocused": sets["neon"][1::2]}
    erasers = {"shipped": shipped}
    for name, images in (
        ("neon", output / "neon-train/images"),
        ("posters", data / "posters/train"),
    ):
        train = [sys.executable, "-m", "unletter", "train", str(images), "-o", str(output / name)]
        subprocess.run([*train, "--minutes", str(MINUTES[name]), *passed_on], check=True)
        erasers[f"trained on {name}"] = Eraser(output / name / "model")
    print(table({n: {s: mean_psnr(e, sets[s]) for s in sets} for n, e in erasers.items()}))


if __name__ == "__main__":
    main()
