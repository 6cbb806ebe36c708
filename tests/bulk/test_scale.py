import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from pictures import command, gradient, lettered, saved
from unletter.cli.main import main

# Through a small process, because a child inherits its parent's peak.
PEAK_OF = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


@pytest.mark.parametrize(
    ("size", "name"), [((8660, 5774), "photo.jpg"), ((800, 30_000), "strip.png")]
)
def test_huge_images_lose_their_small_text_in_under_two_gigabytes(size, name, tmp_path):
    lines = [("Some small print 42", 16, (300, 200)), ("Last words", 90, (200, size[1] - 300))]
    picture = lettered(ground=gradient(0, size), lines=lines)
    Image.fromarray(picture.image).save(tmp_path / name, quality=95, compress_level=1)
    erase = command("erase", tmp_path / name, "-o", tmp_path / "out")
    assert int(subprocess.check_output([sys.executable, "-c", PEAK_OF, *erase])) < 2e9
    result = np.asarray(Image.open(tmp_path / "out" / name))
    for box in picture.boxes:
        assert np.abs(result[box.slices].astype(int) - picture.ground[box.slices]).max() < 40


def test_memory_does_not_grow_with_the_number_of_files(tmp_path):
    def peak(folders):
        images = tmp_path / f"in{folders}"
        for number in range(folders * 50):
            path = images / str(number // 50) / f"{number}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(saved(Image.new("L", (8, 8)), "PNG"))
        tracemalloc.start()
        arguments = ["-o", f"{images}-out", "--report", f"{images}.json", "--detector", "builtin"]
        assert main(["erase", str(images), *arguments]) == 0
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)  # loads the modules
    assert peak(14) < peak(2) + 600 * 300
