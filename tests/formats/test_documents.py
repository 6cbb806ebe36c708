"""What the code above `formats/` relies on, for every registered format."""

import io
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from edits import painting
from pictures import saved
from unletter.formats.frame import Frame, edited
from unletter.formats.metadata import Metadata
from unletter.formats.registry import FORMATS, open_document


@pytest.mark.parametrize("known", FORMATS)
def test_a_format_knows_its_own_files_from_a_path_or_a_stream(known, tmp_path):
    with (tmp_path / "nameless").open("wb") as file:
        known.create(iter([Frame.of_array(np.zeros((20, 30, 3), np.uint8))]), file, Metadata(False))
    with (tmp_path / "nameless").open("rb") as file:
        for document in map(open_document, (tmp_path / "nameless", file)):
            assert (type(document), document.extent) == (known, (30, 20, 1))
            assert not document.write(document.frames(), copy := io.BytesIO())
            assert copy.getvalue() == (tmp_path / "nameless").read_bytes()


@pytest.mark.parametrize("file_format", ["TIFF", "GIF", "PNG", "WEBP"])
def test_frames_can_be_held_while_later_ones_are_read(file_format):
    first, *rest = (Image.new("RGB", (16, 16), (level,) * 3) for level in (0, 60, 120, 180))
    for number, image in enumerate(rest):
        image.putpixel((15, 15), (60 * number + 120,) * 3)
    content = saved(first, file_format, save_all=True, append_images=rest, lossless=True)
    document, stream = open_document(content), io.BytesIO()

    def filled_from_the_next(frames):
        for frame, following in pairwise([*frames, None]):
            if frame.number == 2:
                edit = painting(np.s_[:4, :4], following.shown()[0, 0, 0])
                (frame,) = edited([frame], edit)
            yield frame

    assert document.write(filled_from_the_next(document.frames()), stream)
    shown = [frame.shown()[..., 0] for frame in open_document(stream.getvalue()).frames()]
    assert [(s[0, 0], s[8, 8]) for s in shown] == [(0, 0), (60, 60), (180, 120), (180, 180)]
